package io.h5matrix.spark.internal.shuffle;

import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.output.OutputOptions;
import org.apache.spark.Partitioner;
import org.apache.spark.api.java.JavaPairRDD;
import scala.reflect.ClassTag$;

/** Divides the rows of the output into parts, one for each task. */
public final class RowPartitioner extends Partitioner {
  private static final long serialVersionUID = 1;

  /**
   * A task buffers this much before it calls the library, or one row of chunks if that is larger.
   */
  static final int BAND_BYTES = 4 << 20;

  public final long rows;
  public final int cols;
  private final long alignment;
  private final long height;

  /** The height of a part is a multiple of {@code alignment}. */
  public RowPartitioner(long rows, int cols, long alignment, double rowBytes, Cluster cluster) {
    this.rows = rows;
    this.cols = cols;
    this.alignment = alignment;
    double alignedBytes = alignment * rowBytes;
    double share = Math.ceil(cluster.partitionBytes(rows * rowBytes) / alignedBytes);
    double allowed = Math.floor(cluster.maxPartitionBytes() / alignedBytes);
    height = (long) Math.max(1, Math.min(share, allowed)) * alignment;
  }

  /** An empty matrix has one part, which holds its shape. */
  @Override
  public int numPartitions() {
    return Math.toIntExact(Math.max(1, (rows + height - 1) / height));
  }

  @Override
  public int getPartition(Object row) {
    return (int) ((Long) row / height);
  }

  /** Sends each run to its part, and sorts them there. */
  JavaPairRDD<Long, byte[]> shuffle(JavaPairRDD<Long, byte[]> runs) {
    // Spark shuffles with Kryo, whatever its settings, where the class tags are primitive.
    return JavaPairRDD.<Long, byte[]>fromRDD(
            runs.rdd(), ClassTag$.MODULE$.apply(long.class), ClassTag$.MODULE$.apply(byte[].class))
        .repartitionAndSortWithinPartitions(this);
  }

  void requireRow(long row, OutputOptions output) {
    if (row < 0 || row >= rows) {
      throw output.invalid(
          "there is a row %d, but the frame had %d rows when it was first evaluated; cache it first",
          row, rows);
    }
  }

  boolean startsAt(long row) {
    return row % height == 0;
  }

  public long start(int part) {
    return part * height;
  }

  public long end(int part) {
    return Math.min(rows, start(part) + height);
  }

  /** The number of rows in a dense band. */
  long bandHeight() {
    return Math.min(
        height, Math.max(1, BAND_BYTES / 8 / Math.max(1, cols) / alignment) * alignment);
  }
}
