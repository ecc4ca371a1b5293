package org.apache.sysds.runtime.io;

import io.h5matrix.systemds.internal.Engine;
import io.h5matrix.systemds.internal.MatrixInput;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;

/**
 * Replaces SystemDS's class of this name. It has no inner classes, since the agent would miss them.
 */
public class ReaderHDF5 extends MatrixReader {
  private final String dataset;

  public ReaderHDF5(FileFormatPropertiesHDF5 properties) {
    dataset = Engine.dataset(properties);
  }

  int threads() {
    return 1;
  }

  @Override
  public MatrixBlock readMatrixFromHDFS(String file, long rows, long cols, int side, long nonZeros)
      throws IOException {
    return new MatrixInput(dataset, threads()).read(file, rows, cols);
  }

  @Override
  public MatrixBlock readMatrixFromInputStream(
      InputStream stream, long rows, long cols, int side, long nonZeros) throws IOException {
    return new MatrixInput(dataset, threads()).read(stream, rows, cols);
  }

  /** Allocates a block of zeros with the shape of the files, stacked by rows. */
  public static MatrixBlock computeHDF5Size(
      List<Path> files, FileSystem fs, String dataset, long nonZeros) throws IOException {
    long[] shape =
        new MatrixInput(Engine.dataset(new FileFormatPropertiesHDF5(dataset)), 1).shape(fs, files);
    long estimate = nonZeros < 0 ? shape[0] * shape[1] : nonZeros;
    return createOutputMatrixBlock(shape[0], shape[1], (int) shape[0], estimate, true, true);
  }
}
