package io.h5matrix.systemds.internal;

import java.io.IOException;
import org.apache.sysds.common.Types.DataType;
import org.apache.sysds.common.Types.FileFormat;
import org.apache.sysds.common.Types.OpOpData;
import org.apache.sysds.common.Types.ValueType;
import org.apache.sysds.hops.DataOp;
import org.apache.sysds.hops.Hop;
import org.apache.sysds.hops.OptimizerUtils;
import org.apache.sysds.hops.rewrite.RewriteBlockSizeAndReblock;
import org.apache.sysds.runtime.DMLRuntimeException;
import org.apache.sysds.runtime.controlprogram.caching.FrameObject;
import org.apache.sysds.runtime.controlprogram.context.ExecutionContext;
import org.apache.sysds.runtime.frame.data.FrameBlock;
import org.apache.sysds.runtime.instructions.cp.VariableCPInstruction;
import org.apache.sysds.runtime.io.FileFormatPropertiesHDF5;

/** Reads and writes frames on the driver. SystemDS itself has no HDF5 code for them. */
public final class FrameHooks {
  /** The schema of a read that gives none. */
  static final String ANY_SCHEMA = "*";

  private FrameHooks() {}

  /** The dataset that a frame comes from, or null if that is not in HDF5. */
  static String dataset(FrameObject frame) {
    return ReadHooks.isHdf5(frame) ? Engine.dataset(frame) : null;
  }

  /** Spark's instructions take frames only as binary blocks, which a reblock makes. */
  public static boolean planReblock(RewriteBlockSizeAndReblock rewrite, Hop hop, int side) {
    if (hop instanceof DataOp read
        && read.getOp() == OpOpData.PERSISTENTREAD
        && read.getDataType() == DataType.FRAME
        && read.getFileFormat() == FileFormat.HDF5
        && OptimizerUtils.isSparkExecutionMode()) {
      read.setRequiresReblock(true);
      read.setBlocksize(side);
    }
    return false;
  }

  /** Gives a new variable the table's shape, and its types unless the script has a schema. */
  public static boolean describe(FrameObject frame, String schema) {
    if (dataset(frame) == null) {
      return false;
    }
    try {
      var table = new FrameInput(frame.getFileName(), dataset(frame));
      ValueType[] types =
          schema.equals(ANY_SCHEMA) ? table.types() : FrameObject.parseSchema(schema);
      table.requireShape(frame.getNumRows(), frame.getNumColumns(), types);
      frame.getDataCharacteristics().setDimension(table.rows(), types.length);
      frame.setSchema(types);
      return true;
    } catch (IOException e) {
      throw new DMLRuntimeException(e.getMessage(), e);
    }
  }

  public static FrameBlock read(FrameObject frame, String file, long[] shape) throws IOException {
    if (dataset(frame) == null) {
      return null;
    }
    var table = new FrameInput(file, dataset(frame));
    table.requireShape(shape[0], shape[1], frame.getSchema());
    return table.read(frame.getSchema());
  }

  public static boolean write(VariableCPInstruction instruction, ExecutionContext context) {
    if (instruction.getInput1().getDataType() != DataType.FRAME
        || !(instruction.getFormatProperties() instanceof FileFormatPropertiesHDF5 properties)) {
      return false;
    }
    write(
        context,
        instruction.getInput1().getName(),
        context.getScalarInput(instruction.getInput2()).getStringValue(),
        Engine.dataset(properties));
    return true;
  }

  static void write(ExecutionContext context, String variable, String file, String dataset) {
    OverwrittenInput.keep(context, file, dataset);
    try {
      FrameOutput.write(context.getFrameObject(variable), file, dataset);
    } catch (IOException e) {
      throw new DMLRuntimeException(e.getMessage(), e);
    }
  }
}
