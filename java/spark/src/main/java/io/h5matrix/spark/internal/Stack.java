package io.h5matrix.spark.internal;

import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.hadoop.internal.HadoopSource;
import io.h5matrix.hadoop.internal.RowStack;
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
record Stack(List<StoredFile> files, Selection selection, long rows, int cols, List<Label> labels) {
  /** A row must fit a Java array. */
  private static final int MOST_COLS = Integer.MAX_VALUE - 16;

  /** Opens every file, but reads no values. */
  static Stack open(List<String> paths, Options options, Cluster cluster) throws IOException {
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
    private List<Label> labels;

    Loader(List<Path> paths, Options options, Cluster cluster) {
      this.paths = paths;
      this.options = options;
      this.cluster = cluster;
      selection = Selection.of(options);
      stack = new RowStack(selection.dataset(), paths.size() > 1);
    }

    Stack load() throws IOException {
      List<Optional<StoredFile>> found = new ArrayList<>();
      while (labels == null && found.size() < paths.size()) {
        found.add(tryDescribe(found.size()));
      }
      int done = found.size();
      found.addAll(Concurrently.map(paths.size() - done, index -> tryDescribe(done + index)));
      List<StoredFile> readable = found.stream().flatMap(Optional::stream).toList();
      if (readable.isEmpty()) {
        throw new IOException(
            paths.get(0) + ": this file and all others were skipped as missing or corrupt");
      }
      if (labels == null) {
        try (H5File blank = readable.get(0).open(cluster.hadoop())) {
          takeSchemaFrom(blank.name(), selection.open(blank));
        }
      }
      List<StoredFile> files = new ArrayList<>();
      long rows = 0;
      for (StoredFile file : readable) {
        if (file.rows() > 0) {
          files.add(file.startingAt(rows));
          rows += file.rows();
        }
      }
      long cols = selection.columns() == null ? stack.cols() : selection.columns().length;
      if (cols > MOST_COLS) {
        throw new IOException(
            "%s: %d columns do not fit one row of Spark; transpose, or select some"
                .formatted(selection.subject(firstFile), cols));
      }
      return new Stack(files, selection, rows, (int) cols, labels);
    }

    private Optional<StoredFile> tryDescribe(int index) throws IOException {
      return cluster
          .skippedFiles()
          .tryRead(() -> Optional.of(describe(paths.get(index))), Optional.empty());
    }

    private StoredFile describe(Path path) throws IOException {
      FileSystem fs = path.getFileSystem(cluster.hadoop());
      FileStatus status = fs.getFileStatus(path);
      try (H5File file = HadoopSource.open(fs, status)) {
        H5Matrix matrix = selection.open(file);
        stack.add(file.name(), matrix);
        if (!RowStack.isBlank(matrix) && labels == null) {
          takeSchemaFrom(file.name(), matrix);
        } else if (!RowStack.isBlank(matrix)) {
          requireSameLabels(selection.subject(file.name()), matrix);
        }
        return new StoredFile(
            path.toUri(),
            StoredFile.Version.of(status),
            0,
            matrix.rows(),
            matrix.cols(),
            matrix.rowsPerChunk(),
            matrix.isSparse());
      }
    }

    private void takeSchemaFrom(String file, H5Matrix matrix) throws IOException {
      List<Label> found = Label.all(options, selection.subject(file), matrix);
      selection = selection.withColumns(options, file, matrix);
      firstFile = file;
      labels = found;
    }

    private void requireSameLabels(String subject, H5Matrix matrix) throws IOException {
      List<Label> found = Label.all(options, subject, matrix);
      for (int at = 0; at < labels.size(); at++) {
        Label label = found.get(at);
        if (!label.equals(labels.get(at))) {
          throw new IOException(
              "%s: \"%s\" has the type %s, but in %s it has %s"
                  .formatted(
                      subject, label.column(), label.type(), firstFile, labels.get(at).type()));
        }
      }
    }
  }
}
