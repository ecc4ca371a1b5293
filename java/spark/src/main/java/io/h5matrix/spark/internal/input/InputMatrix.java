package io.h5matrix.spark.internal.input;

import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.hadoop.internal.RowStack;
import io.h5matrix.hadoop.internal.Segments;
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
 * The matrix that a load finds: the matrices of its files, one below the other.
 *
 * @param cols the number of columns that are selected
 */
public record InputMatrix(
    List<InputFile> files,
    Selection selection,
    long rows,
    int cols,
    List<ExtraColumn> extraColumns) {
  /** A row must fit a Java array. */
  private static final int MAX_COLS = Integer.MAX_VALUE - 16;

  /** Opens every file, but reads no values. */
  public static InputMatrix open(List<String> paths, Options options, Cluster cluster)
      throws IOException {
    List<Path> files = InputPaths.files(paths, options, cluster.hadoop());
    return new Loader(files, options, cluster).load();
  }

  private static final class Loader {
    private final List<Path> paths;
    private final Options options;
    private final Cluster cluster;
    private final RowStack stack;

    // The first file that is not blank sets these, before the others are opened in parallel.
    private Selection selection;
    private String firstFile;
    private List<ExtraColumn> extraColumns;

    Loader(List<Path> paths, Options options, Cluster cluster) {
      this.paths = paths;
      this.options = options;
      this.cluster = cluster;
      selection = Selection.of(options);
      stack = new RowStack(selection.dataset(), paths.size() > 1);
    }

    InputMatrix load() throws IOException {
      List<Optional<InputFile>> found = new ArrayList<>();
      while (extraColumns == null && found.size() < paths.size()) {
        found.add(tryDescribe(found.size()));
      }
      int done = found.size();
      found.addAll(Concurrently.map(paths.size() - done, index -> tryDescribe(done + index)));
      List<InputFile> readable = found.stream().flatMap(Optional::stream).toList();
      if (readable.isEmpty()) {
        throw new IOException(
            paths.get(0) + ": this file and all others were skipped as missing or corrupt");
      }
      if (extraColumns == null) {
        try (H5File blank = readable.get(0).open(cluster.hadoop())) {
          takeSchemaFrom(blank.name(), selection.open(blank));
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
      long cols = selection.columns() == null ? stack.cols() : selection.columns().length;
      if (cols > MAX_COLS) {
        throw new IOException(
            "%s: %d columns do not fit one row of Spark; use the option transpose or columns"
                .formatted(selection.subject(firstFile), cols));
      }
      return new InputMatrix(files, selection, rows, (int) cols, extraColumns);
    }

    private Optional<InputFile> tryDescribe(int index) throws IOException {
      return cluster
          .skippedFiles()
          .tryRead(() -> Optional.of(describe(paths.get(index))), Optional.empty());
    }

    private InputFile describe(Path path) throws IOException {
      FileSystem fs = path.getFileSystem(cluster.hadoop());
      FileStatus status = fs.getFileStatus(path);
      try (H5File file = Segments.open(fs, status)) {
        H5Matrix matrix = selection.open(file);
        stack.add(file.name(), matrix);
        if (!RowStack.isBlank(matrix) && extraColumns == null) {
          takeSchemaFrom(file.name(), matrix);
        } else if (!RowStack.isBlank(matrix)) {
          requireSameExtraColumns(selection.subject(file.name()), matrix);
        }
        return new InputFile(
            path.toUri(),
            InputFile.Version.of(status),
            0,
            matrix.rows(),
            matrix.cols(),
            matrix.rowsPerChunk(),
            matrix.isSparse());
      }
    }

    private void takeSchemaFrom(String file, H5Matrix matrix) throws IOException {
      List<ExtraColumn> found = ExtraColumn.all(options, selection.subject(file), matrix);
      selection = selection.withColumns(options, file, matrix);
      firstFile = file;
      extraColumns = found;
    }

    private void requireSameExtraColumns(String subject, H5Matrix matrix) throws IOException {
      List<ExtraColumn> found = ExtraColumn.all(options, subject, matrix);
      for (int at = 0; at < extraColumns.size(); at++) {
        ExtraColumn extraColumn = found.get(at);
        if (!extraColumn.equals(extraColumns.get(at))) {
          throw new IOException(
              "%s: \"%s\" has the type %s, but in %s it has %s"
                  .formatted(
                      subject,
                      extraColumn.column(),
                      extraColumn.type(),
                      firstFile,
                      extraColumns.get(at).type()));
        }
      }
    }
  }
}
