package io.h5matrix.systemds.internal;

import io.h5matrix.H5Exception;
import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.hadoop.internal.HadoopSource;
import io.h5matrix.hadoop.internal.Locations;
import io.h5matrix.hadoop.internal.PartFolder;
import io.h5matrix.hadoop.internal.RowStack;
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
  private final List<H5File> files = new ArrayList<>();

  /** The matrices from top to bottom, without the blank ones, and their shape together. */
  record Stacked(List<H5Matrix> matrices, long rows, long cols) {}

  InputFiles(String dataset) {
    this.dataset = dataset;
  }

  /** Adds a file, or the files of a folder. */
  void add(FileSystem fs, Path path) throws IOException {
    FileStatus status = fs.getFileStatus(path);
    List<FileStatus> found =
        status.isDirectory() ? new PartFolder(fs, path).parts() : List.of(status);
    String name = Locations.name(fs, path);
    if (areSegmentsOfOneFile(fs, name, found)) {
      files.add(H5File.open(name, HadoopSource.of(fs, found)));
      return;
    }
    for (FileStatus file : found) {
      files.add(HadoopSource.open(fs, file));
    }
  }

  void add(String name, InputStream stream) throws IOException {
    files.add(H5File.open(name, stream));
  }

  /** SystemDS's parallel writer cuts one file into numbered segments, with one HDF5 header. */
  private static boolean areSegmentsOfOneFile(FileSystem fs, String name, List<FileStatus> found)
      throws IOException {
    if (found.size() < 2
        || !found.stream().allMatch(file -> file.getPath().getName().matches("0-m-\\d{5}"))
        || isHdf5(fs, found.get(1))) {
      return false;
    }
    for (int index = 0; index < found.size(); index++) {
      if (Integer.parseInt(found.get(index).getPath().getName().substring(4)) != index) {
        throw new IOException(name + ": part " + index + " is missing");
      }
    }
    return true;
  }

  private static boolean isHdf5(FileSystem fs, FileStatus file) throws IOException {
    try {
      HadoopSource.open(fs, file).close();
      return true;
    } catch (H5Exception e) {
      if (e.kind() != H5Exception.Kind.NOT_HDF5) {
        throw e;
      }
      return false;
    }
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
      if (e.kind() != H5Exception.Kind.NOT_FOUND || !dataset.equals(Engine.DEFAULT_DATASET)) {
        throw e;
      }
      return file.matrix();
    }
  }

  @Override
  public void close() throws IOException {
    for (H5File file : files) {
      file.close();
    }
  }
}
