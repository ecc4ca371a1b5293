package org.apache.sysds.runtime.io;

import io.h5matrix.systemds.internal.Engine;
import io.h5matrix.systemds.internal.MatrixOutput;
import io.h5matrix.systemds.internal.TileStreamOutput;
import java.io.IOException;
import org.apache.sysds.runtime.instructions.ooc.OOCStream;
import org.apache.sysds.runtime.instructions.spark.data.IndexedMatrixValue;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;

/**
 * Replaces SystemDS's class of this name. It has no inner classes, since the agent would miss them.
 */
public class WriterHDF5 extends MatrixWriter {
  private final String dataset;

  public WriterHDF5(FileFormatPropertiesHDF5 properties) {
    dataset = Engine.dataset(properties);
    // This method of SystemDS makes a writer itself only where it then forgets to use it.
    if (StackWalker.getInstance()
        .walk(
            frames ->
                frames
                    .skip(1)
                    .limit(1)
                    .anyMatch(caller -> caller.getMethodName().equals("writeHDF5File")))) {
      Engine.warn(
          dataset
              + " is not written: SystemDS skips a matrix that it has read from HDF5 and not changed, unless h5matrix runs as a -javaagent");
    }
  }

  int threads() {
    return 1;
  }

  @Override
  public void writeMatrixToHDFS(
      MatrixBlock block,
      String file,
      long rows,
      long cols,
      int side,
      long nonZeros,
      boolean diagonal)
      throws IOException {
    new MatrixOutput(dataset, threads()).write(block, file, rows, cols);
  }

  @Override
  public void writeEmptyMatrixToHDFS(String file, long rows, long cols, int side)
      throws IOException {
    new MatrixOutput(dataset, threads()).writeZeros(file, rows, cols);
  }

  @Override
  public long writeMatrixFromStream(
      String file, OOCStream<IndexedMatrixValue> stream, long rows, long cols, int side)
      throws IOException {
    return new TileStreamOutput(file, dataset, stream, rows, cols, side).write(threads());
  }
}
