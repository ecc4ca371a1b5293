package io.h5matrix.systemds.internal;

import io.h5matrix.spark.internal.tiles.BlockReader;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.sysds.hops.OptimizerUtils;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;

/** Reads one dataset from files, folders and streams. A size below zero is unknown. */
public record MatrixInput(String dataset, int threads) {
  private static final String STREAM = "input stream";

  public MatrixBlock read(String file, long rows, long cols) throws IOException {
    Path path = new Path(file);
    try (var input = new InputFiles(dataset)) {
      input.add(Engine.fileSystem(path), path);
      return read(file, input.stack(), rows, cols);
    }
  }

  /** Closes the stream, as SystemDS's readers do. */
  public MatrixBlock read(InputStream stream, long rows, long cols) throws IOException {
    try (stream;
        var input = new InputFiles(dataset)) {
      input.add(STREAM, stream);
      return read(STREAM, input.stack(), rows, cols);
    }
  }

  /** The rows and columns of files that are stacked by rows. */
  public long[] shape(FileSystem fs, List<Path> files) throws IOException {
    try (var input = new InputFiles(dataset)) {
      for (Path file : files) {
        input.add(fs, file);
      }
      InputFiles.Stacked stacked = input.stack();
      return new long[] {stacked.rows(), stacked.cols()};
    }
  }

  /** The rows and columns of a file or a folder, which must be those that are expected. */
  long[] shape(String file, long rows, long cols) throws IOException {
    Path path = new Path(file);
    long[] shape = shape(Engine.fileSystem(path), List.of(path));
    requireShape(file, shape[0], shape[1], rows, cols);
    return shape;
  }

  void requireShape(String name, long foundRows, long foundCols, long rows, long cols)
      throws IOException {
    if ((rows >= 0 && rows != foundRows) || (cols >= 0 && cols != foundCols)) {
      throw new IOException(
          "%s, but the script or the .mtd file says %s x %s"
              .formatted(
                  subject(name, foundRows, foundCols),
                  rows < 0 ? "?" : rows,
                  cols < 0 ? "?" : cols));
    }
  }

  private String subject(String name, long rows, long cols) {
    return "%s: %s: the matrix is %d x %d".formatted(name, dataset, rows, cols);
  }

  private MatrixBlock read(String name, InputFiles.Stacked input, long rows, long cols)
      throws IOException {
    requireShape(name, input.rows(), input.cols(), rows, cols);
    String subject = subject(name, input.rows(), input.cols());
    if (!OptimizerUtils.isValidCPDimensions(input.rows(), input.cols())) {
      throw new IOException(subject + ", more than SystemDS holds in one MatrixBlock");
    }
    try {
      return BlockReader.read(input.matrices(), threads);
    } catch (OutOfMemoryError e) {
      throw new IOException(subject + ", too large for the heap", e);
    } catch (IllegalArgumentException e) {
      // Beyond 2^31 cells, SystemDS leaves its last array empty if the rows fill all of them.
      throw new IOException(subject + ", and SystemDS allocates too little for that shape", e);
    }
  }
}
