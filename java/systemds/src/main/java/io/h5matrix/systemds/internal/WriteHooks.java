package io.h5matrix.systemds.internal;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.sysds.common.Types.FileFormat;
import org.apache.sysds.hops.OptimizerUtils;
import org.apache.sysds.lops.Lop;
import org.apache.sysds.runtime.DMLRuntimeException;
import org.apache.sysds.runtime.controlprogram.caching.MatrixObject;
import org.apache.sysds.runtime.controlprogram.context.ExecutionContext;
import org.apache.sysds.runtime.controlprogram.context.SparkExecutionContext;
import org.apache.sysds.runtime.instructions.cp.CPOperand;
import org.apache.sysds.runtime.instructions.cp.VariableCPInstruction;
import org.apache.sysds.runtime.instructions.spark.WriteSPInstruction;
import org.apache.sysds.runtime.io.FileFormatPropertiesHDF5;
import org.apache.sysds.runtime.io.MatrixWriterFactory;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;
import org.apache.sysds.runtime.meta.DataCharacteristics;
import org.apache.sysds.runtime.util.HDFSTool;

/** What the agent adds to SystemDS's two write instructions, for Spark and for the driver. */
public final class WriteHooks {
  // The compiler gives a Spark write of HDF5 these fields:
  // SPARK, write, variable, file, format, dataset, a flag, description, block size.
  private static final int FORMAT = 4;
  private static final int DATASET = 5;
  private static final int FLAG = 6;
  private static final int FIELDS = 9;

  private WriteHooks() {}

  private static List<String> fields(String instruction) {
    return new ArrayList<>(List.of(instruction.split(Lop.OPERAND_DELIMITOR, -1)));
  }

  /**
   * SystemDS's parser takes two fields fewer, and skips the one that holds the dataset. So the
   * dataset stays in the text, from which SystemDS makes its copies of an instruction.
   */
  public static WriteSPInstruction parse(String instruction) {
    List<String> fields = fields(instruction);
    if (fields.size() != FIELDS
        || !ReadStatement.isHdf5(new CPOperand(fields.get(FORMAT)).getName())) {
      return null;
    }
    fields.remove(FIELDS - 1);
    fields.remove(FLAG);
    return WriteSPInstruction.parseInstruction(String.join(Lop.OPERAND_DELIMITOR, fields));
  }

  static String dataset(WriteSPInstruction write) {
    return dataset(fields(write.getInstructionString()).get(DATASET));
  }

  /** If the script computes the format, the compiler leaves the description in this field. */
  private static String dataset(String field) {
    return field.contains(Lop.DATATYPE_PREFIX + "SCALAR") ? Engine.DEFAULT_DATASET : field;
  }

  /** SystemDS would delete the file first, and then refuse the format. */
  public static boolean write(WriteSPInstruction write, ExecutionContext context) {
    if (!ReadStatement.isHdf5(context.getScalarInput(write.getInput3()).getStringValue())
        || !(context.getVariable(write.getInput1().getName()) instanceof MatrixObject matrix)) {
      return false;
    }
    String file = context.getScalarInput(write.getInput2()).getStringValue();
    export(context, matrix, file, dataset(write), isDistributed(matrix));
    return true;
  }

  /**
   * Takes over where SystemDS would fail: it gathers an RDD of any size, and for a matrix that was
   * read from HDF5 it copies the whole file or writes nothing.
   */
  public static boolean write(VariableCPInstruction write, ExecutionContext context, String file) {
    String dataset = dataset(Engine.dataset(write.getFormatProperties()));
    MatrixObject matrix = context.getMatrixObject(write.getInput1().getName());
    boolean hasRdd = matrix.getRDDHandle() != null;
    if (!hasRdd && !matrix.isDirty() && !ReadHooks.isHdf5(matrix)) {
      // This may be an out-of-core stream, which only SystemDS can hand to the writer.
      OverwrittenInput.keep(context, file, dataset);
      return false;
    }
    DataCharacteristics size = matrix.getDataCharacteristics();
    boolean isTooLarge =
        hasRdd
            && isDistributed(matrix)
            && !(size.dimsKnown() && OptimizerUtils.checkSparkCollectMemoryBudget(size, 0));
    export(context, matrix, file, dataset, isTooLarge);
    return true;
  }

  /** Whether the matrix is in an RDD or in SystemDS's binary files, and not on the driver. */
  private static boolean isDistributed(MatrixObject matrix) {
    return !matrix.isDirty()
        && !matrix.isCached(true)
        && !matrix.isFederated()
        && !ReadHooks.isHdf5(matrix);
  }

  private static void export(
      ExecutionContext context,
      MatrixObject matrix,
      String file,
      String dataset,
      boolean fromExecutors) {
    var properties = new FileFormatPropertiesHDF5(dataset);
    try {
      OverwrittenInput.keep(context, file, dataset);
      DataCharacteristics size;
      if (fromExecutors) {
        RddOutput.write((SparkExecutionContext) context, matrix, file, dataset);
        size = matrix.getDataCharacteristics();
      } else {
        size = writeBlock(matrix, file, properties);
      }
      if (!OutputFile.appends()) {
        HDFSTool.writeMetaDataFile(
            file + ".mtd", matrix.getValueType(), size, FileFormat.HDF5, properties);
      }
    } catch (IOException e) {
      throw new DMLRuntimeException(e.getMessage(), e);
    }
  }

  private static DataCharacteristics writeBlock(
      MatrixObject matrix, String file, FileFormatPropertiesHDF5 properties) throws IOException {
    MatrixBlock block = matrix.acquireRead();
    try {
      MatrixWriterFactory.createMatrixWriter(FileFormat.HDF5, -1, properties)
          .writeMatrixToHDFS(
              block, file, block.getNumRows(), block.getNumColumns(), -1, block.getNonZeros());
      return block.getDataCharacteristics();
    } finally {
      matrix.release();
    }
  }
}
