package io.h5matrix.systemds.internal;

import io.h5matrix.H5Exception;
import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.OpenOptions;
import io.h5matrix.hadoop.internal.RowStack;
import io.h5matrix.hadoop.internal.Segments;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** The open files whose matrices are stacked by rows to form one matrix. */
final class InputFiles implements Closeable {
  private final String dataset;
  private final OpenOptions options = Engine.readSettings().options();
  private final List<H5File> files = new ArrayList<>();

  /** The matrices from top to bottom, without the blank ones, and their shape together. */
  record Stacked(List<H5Matrix> matrices, long rows, long cols) {}

  InputFiles(String dataset) {
    this.dataset = dataset;
  }

  /** Adds a file, or the files of a folder. */
  void add(FileSystem fs, Path path) throws IOException {
    FileStatus status = fs.getFileStatus(path);
    for (FileStatus file : status.isDirectory() ? Segments.files(fs, status) : List.of(status)) {
      files.add(Segments.open(fs, file, options));
    }
  }

  void add(String name, InputStream stream) throws IOException {
    files.add(H5File.open(name, stream, options));
  }

  Stacked stack() throws IOException {
    var stack = new RowStack(dataset, files.size() > 1);
    List<H5Matrix> matrices = new ArrayList<>();
    for (H5File file : files) {
      H5Matrix matrix = matrixOf(file);
      stack.add(file.name(), matrix);
      if (!RowStack.isBlank(matrix)) {
        matrices.add(matrix);
      }
    }
    return new Stacked(matrices, stack.rows(), stack.cols());
  }

  private H5Matrix matrixOf(H5File file) throws H5Exception {
    try {
      return file.matrix(dataset);
    } catch (H5Exception e) {
      if (!meansMainMatrix(dataset, e)) {
        throw e;
      }
      return file.matrix();
    }
  }

  /** A script that names no dataset gets SystemDS's default name, which few files have. */
  static boolean meansMainMatrix(String dataset, H5Exception failure) {
    return failure.kind() == H5Exception.Kind.NOT_FOUND && dataset.equals(Engine.DEFAULT_DATASET);
  }

  @Override
  public void close() throws IOException {
    for (H5File file : files) {
      file.close();
    }
  }
}
