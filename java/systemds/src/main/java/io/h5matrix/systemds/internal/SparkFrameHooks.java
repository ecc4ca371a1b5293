package io.h5matrix.systemds.internal;

import io.h5matrix.H5File;
import io.h5matrix.TableBlock;
import io.h5matrix.hadoop.HadoopFiles;
import io.h5matrix.hadoop.internal.ReadSettings;
import io.h5matrix.hadoop.internal.RowStack;
import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.HadoopSettings;
import io.h5matrix.spark.internal.Options;
import java.io.IOException;
import java.io.Serializable;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.sysds.common.Types.DataType;
import org.apache.sysds.common.Types.FileFormat;
import org.apache.sysds.common.Types.ValueType;
import org.apache.sysds.runtime.DMLRuntimeException;
import org.apache.sysds.runtime.controlprogram.caching.FrameObject;
import org.apache.sysds.runtime.controlprogram.context.ExecutionContext;
import org.apache.sysds.runtime.controlprogram.context.SparkExecutionContext;
import org.apache.sysds.runtime.frame.data.FrameBlock;
import org.apache.sysds.runtime.instructions.spark.ReblockSPInstruction;
import org.apache.sysds.runtime.instructions.spark.WriteSPInstruction;
import scala.Tuple2;

/** Reads and writes frames for SystemDS's Spark instructions. */
public final class SparkFrameHooks {
  private SparkFrameHooks() {}

  /**
   * The rows of a file that become one block.
   *
   * @param key the number of its first row in the frame, from 1
   */
  private record Slice(URI file, long start, long end, long key) implements Serializable {
    Tuple2<Long, FrameBlock> read(
        String dataset, ValueType[] schema, ReadSettings settings, HadoopSettings hadoop)
        throws IOException {
      Path path = new Path(file);
      FileSystem fs = path.getFileSystem(hadoop.toConfiguration());
      try (H5File opened = HadoopFiles.open(fs, path, settings.options())) {
        TableBlock rows = FrameInput.tableOf(opened, dataset).slice(start, end).threads(1).read();
        String subject = RowStack.subject(opened.name(), dataset);
        return new Tuple2<>(key, FrameInput.toFrame(rows, schema, subject));
      }
    }
  }

  public static boolean reblock(
      ReblockSPInstruction instruction, SparkExecutionContext context, FileFormat format) {
    if (format != FileFormat.HDF5) {
      return false;
    }
    FrameObject frame = context.getFrameObject(instruction.input1.getName());
    String output = instruction.output.getName();
    try {
      Cluster cluster = Cluster.of(context.getSparkContext(), new Options(Map.of()));
      context.setRDDHandleForVariable(output, blocks(frame, cluster));
    } catch (IOException e) {
      throw new DMLRuntimeException(e.getMessage(), e);
    }
    context.getFrameObject(output).setSchema(frame.getSchema());
    return true;
  }

  @SuppressWarnings("serial") // javac takes any subpackage of "internal" for one of the JDK's.
  private static JavaPairRDD<Long, FrameBlock> blocks(FrameObject frame, Cluster cluster)
      throws IOException {
    String dataset = FrameHooks.dataset(frame);
    ValueType[] schema = frame.getSchema();
    var table = new FrameInput(frame.getFileName(), dataset);
    table.requireShape(frame.getNumRows(), frame.getNumColumns(), schema);
    int height = table.blockHeight();
    Cluster.requireRoomFor((double) table.rows() / height, frame.getFileName());

    List<Slice> slices = new ArrayList<>();
    long above = 0;
    for (FrameInput.Part part : table.parts()) {
      for (long start = 0; start < part.rows(); start += height) {
        long end = Math.min(part.rows(), start + height);
        slices.add(new Slice(part.file().toUri(), start, end, above + start + 1));
      }
      above += part.rows();
    }
    if (slices.isEmpty()) {
      // SystemDS takes the names of the columns from the first block.
      slices.add(new Slice(table.parts().get(0).file().toUri(), 0, 0, 1));
    }
    double bytes = (double) table.rows() * schema.length * Double.BYTES;
    double partitions = Math.ceil(bytes / cluster.partitionBytes(bytes));
    ReadSettings settings = Engine.readSettings();
    HadoopSettings hadoop = cluster.broadcastHadoop();
    return cluster
        .context()
        .parallelize(slices, (int) Math.max(1, Math.min(slices.size(), partitions)))
        .mapToPair(slice -> slice.read(dataset, schema, settings, hadoop))
        .setName(OverwrittenInput.rddName(Engine.qualified(frame.getFileName())));
  }

  public static boolean write(WriteSPInstruction instruction, ExecutionContext context) {
    if (instruction.getInput1().getDataType() != DataType.FRAME
        || !ReadStatement.isHdf5(
            context.getScalarInput(instruction.getInput3()).getStringValue())) {
      return false;
    }
    FrameHooks.write(
        context,
        instruction.getInput1().getName(),
        context.getScalarInput(instruction.getInput2()).getStringValue(),
        WriteHooks.dataset(instruction));
    return true;
  }
}
