package io.h5matrix.spark.internal.input;

import io.h5matrix.H5File;
import io.h5matrix.hadoop.internal.ReadSettings;
import io.h5matrix.hadoop.internal.RowStack;
import io.h5matrix.hadoop.internal.Segments;
import io.h5matrix.internal.Distributed;
import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.Concurrently;
import io.h5matrix.spark.internal.Options;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * The matrix that a load finds: the matrices or tables of its files, one below the other.
 *
 * @param cols the number of columns that are selected
 */
public record InputMatrix(List<InputFile> files, Selection selection, long rows, int cols) {
  /** A row must fit a Java array. */
  private static final int MAX_COLS = Integer.MAX_VALUE - 16;

  /**
   * Opens what is read of each file, and learns what else its reader needs. Both kinds of adding
   * return the places of a table's columns that can be read.
   */
  interface Contents {
    default StoredRows open(H5File file, Selection selection) throws IOException {
      return StoredRows.ofMatrix(file, selection);
    }

    /** Takes the file that sets the columns. */
    default long[] addFirst(StoredRows stored, Selection selection, boolean isAlone)
        throws IOException {
      return new long[0];
    }

    /** Takes each later file, on several threads. */
    default long[] add(int place, StoredRows stored, Selection selection) throws IOException {
      return new long[0];
    }
  }

  /** Opens the matrix of every file, but reads no values. */
  public static InputMatrix open(List<String> paths, Options options, Cluster cluster)
      throws IOException {
    return open(paths, options, cluster, new Contents() {});
  }

  static InputMatrix open(List<String> paths, Options options, Cluster cluster, Contents contents)
      throws IOException {
    List<Path> files = InputPaths.files(paths, options, cluster.hadoop());
    return new Loader(files, options, cluster, contents).load();
  }

  private static final class Loader {
    private final List<Path> paths;
    private final Options options;
    private final ReadSettings settings;
    private final Cluster cluster;
    private final Contents contents;
    private final RowStack stack;

    // The first file that is not blank sets these, before the others are opened in parallel.
    private Selection selection;
    private String firstFile;
    private long storedCols;

    Loader(List<Path> paths, Options options, Cluster cluster, Contents contents) {
      this.paths = paths;
      this.options = options;
      this.cluster = cluster;
      this.contents = contents;
      settings = options.readSettings();
      selection = Selection.of(options);
      stack = new RowStack(selection.dataset(), paths.size() > 1);
    }

    InputMatrix load() throws IOException {
      List<Optional<InputFile>> found = new ArrayList<>();
      while (firstFile == null && found.size() < paths.size()) {
        found.add(tryDescribe(found.size()));
      }
      int done = found.size();
      found.addAll(Concurrently.map(paths.size() - done, index -> tryDescribe(done + index)));
      List<InputFile> readable = found.stream().flatMap(Optional::stream).toList();
      if (readable.isEmpty()) {
        throw new IOException(
            paths.get(0) + ": this file and all others were skipped as missing or corrupt");
      }
      if (firstFile == null) {
        try (H5File blank = readable.get(0).open(cluster.hadoop())) {
          takeColumnsFrom(contents.open(blank, selection));
        }
      }
      List<InputFile> files = new ArrayList<>();
      long rows = 0;
      for (InputFile file : readable) {
        if (file.rows() > 0) {
          files.add(file.startingAt(rows));
          rows += file.rows();
        }
      }
      long cols = selection.columns() == null ? storedCols : selection.columns().length;
      if (cols > MAX_COLS) {
        throw new IOException(
            "%s: %d columns do not fit one row of Spark; use the option transpose or columns"
                .formatted(selection.subject(firstFile), cols));
      }
      return new InputMatrix(files, selection, rows, (int) cols);
    }

    private Optional<InputFile> tryDescribe(int index) throws IOException {
      return cluster.skippedFiles().tryRead(() -> Optional.of(describe(index)), Optional.empty());
    }

    private InputFile describe(int index) throws IOException {
      Path path = paths.get(index);
      FileSystem fs = path.getFileSystem(cluster.hadoop());
      FileStatus status = fs.getFileStatus(path);
      try (H5File file = Segments.open(fs, status, settings.options())) {
        StoredRows stored = contents.open(file, selection);
        long cols = stored.cols();
        long rowsPerChunk = 1;
        // A table without rows is blank too, since pandas does not keep the types of one.
        if (stored.isTable() ? stored.rows() > 0 : !RowStack.isBlank(stored.matrix())) {
          if (stored.isTable()) {
            stack.add(file.name(), stored.table());
          } else {
            stack.add(file.name(), stored.matrix());
          }
          long[] readable =
              firstFile == null ? takeColumnsFrom(stored) : contents.add(index, stored, selection);
          rowsPerChunk =
              stored.isTable()
                  ? Distributed.calls().rowsPerChunk(stored.members(readable))
                  : stored.matrix().rowsPerChunk();
        }
        return new InputFile(
            path.toUri(),
            InputFile.Version.of(status),
            settings,
            0,
            stored.rows(),
            cols,
            rowsPerChunk,
            !stored.isTable() && stored.matrix().isSparse());
      }
    }

    private long[] takeColumnsFrom(StoredRows stored) throws IOException {
      Selection narrowed = selection.withColumns(options, stored);
      long[] readable = contents.addFirst(stored, narrowed, paths.size() == 1);
      selection = narrowed;
      storedCols = stored.cols();
      firstFile = stored.file().name();
      return readable;
    }
  }
}
