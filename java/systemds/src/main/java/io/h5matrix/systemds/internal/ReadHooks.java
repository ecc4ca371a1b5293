package io.h5matrix.systemds.internal;

import java.io.IOException;
import org.apache.sysds.common.Types.FileFormat;
import org.apache.sysds.runtime.DMLRuntimeException;
import org.apache.sysds.runtime.controlprogram.caching.CacheableData;
import org.apache.sysds.runtime.controlprogram.caching.MatrixObject;
import org.apache.sysds.runtime.controlprogram.context.ExecutionContext;
import org.apache.sysds.runtime.controlprogram.context.SparkExecutionContext;
import org.apache.sysds.runtime.instructions.spark.ReblockSPInstruction;
import org.apache.sysds.runtime.meta.DataCharacteristics;
import org.apache.sysds.runtime.meta.MetaDataFormat;

/** What the agent adds to the reblock, the instruction that follows each read in Spark's modes. */
public final class ReadHooks {
  private ReadHooks() {}

  /** Whether the variable stands for an HDF5 file. */
  static boolean isHdf5(CacheableData<?> variable) {
    return variable.getMetaData() instanceof MetaDataFormat described
        && described.getFileFormat() == FileFormat.HDF5;
  }

  /**
   * Gives a matrix of unknown size its shape. SystemDS would judge by the file's length whether it
   * fits the driver, and a compressed matrix is far larger than its file.
   */
  public static boolean describe(ReblockSPInstruction reblock, ExecutionContext context) {
    if (context.getVariable(reblock.input1.getName()) instanceof MatrixObject matrix
        && isHdf5(matrix)
        && !matrix.getDataCharacteristics().dimsKnown()) {
      DataCharacteristics size = matrix.getDataCharacteristics();
      try {
        long[] shape =
            new MatrixInput(Engine.dataset(matrix), 1)
                .shape(matrix.getFileName(), size.getRows(), size.getCols());
        size.setDimension(shape[0], shape[1]);
      } catch (IOException e) {
        throw new DMLRuntimeException(e.getMessage(), e);
      }
    }
    return false;
  }

  /** SystemDS gets here unless it has read the matrix into the driver's memory. */
  public static boolean reblock(
      ReblockSPInstruction reblock, SparkExecutionContext context, FileFormat format) {
    if (format != FileFormat.HDF5) {
      return false;
    }
    try {
      RddInput.read(
          context.getMatrixObject(reblock.input1.getName()),
          context.getMatrixObject(reblock.output.getName()),
          reblock.getOutputEmptyBlocks());
    } catch (IOException e) {
      throw new DMLRuntimeException(e.getMessage(), e);
    }
    return true;
  }
}
