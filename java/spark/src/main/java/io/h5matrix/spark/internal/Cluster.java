package io.h5matrix.spark.internal;

import java.io.IOException;
import java.util.function.UnaryOperator;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.sql.SparkSession;

/** The driver's view of Spark and Hadoop, with the settings that apply to one read or write. */
public record Cluster(
    JavaSparkContext context,
    Configuration hadoop,
    long maxPartitionBytes,
    SkippedFiles skippedFiles) {
  /**
   * Less data than this is not worth a task of its own. Opening a file is counted as the same cost.
   */
  public static final long TASK_COST_BYTES = 4 << 20;

  /** Roughly the driver's memory for one partition, including Spark's task for it. */
  private static final long PARTITION_COST_BYTES = 1 << 10;

  /** As with Spark's own file sources, options also set Hadoop's configuration. */
  public static Cluster of(SparkSession session, Options options) {
    return of(
        JavaSparkContext.fromSparkContext(session.sparkContext()),
        session.sessionState().newHadoopConf(),
        options,
        session.sessionState().conf().filesMaxPartitionBytes(),
        name -> session.sessionState().conf().getConfString(name));
  }

  public static Cluster of(JavaSparkContext context, Options options) {
    String bound = context.getConf().get("spark.sql.files.maxPartitionBytes", "128m");
    var hadoop = new Configuration(context.hadoopConfiguration());
    return of(
        context,
        hadoop,
        options,
        JavaUtils.byteStringAsBytes(bound),
        name -> context.getConf().get(name, "false"));
  }

  private static Cluster of(
      JavaSparkContext context,
      Configuration hadoop,
      Options options,
      long maxPartitionBytes,
      UnaryOperator<String> settings) {
    options.all().forEach(hadoop::set);
    return new Cluster(
        context, hadoop, Math.max(1, maxPartitionBytes), SkippedFiles.of(options, settings));
  }

  public Cluster withPartitionsOfAtMost(long bytes) {
    return new Cluster(context, hadoop, Math.min(maxPartitionBytes, bytes), skippedFiles);
  }

  /** A partition size that stays within the limit and gives every core some of the work. */
  public long partitionBytes(double totalBytes) {
    double share = Math.ceil(totalBytes / context.defaultParallelism());
    return Math.min(maxPartitionBytes, Math.max(TASK_COST_BYTES, (long) share));
  }

  /** A small file may declare any shape, and a plan for it must not fill the driver's heap. */
  public static void requireRoomFor(double partitions, String subject) throws IOException {
    if (partitions > Runtime.getRuntime().maxMemory() / PARTITION_COST_BYTES) {
      throw new IOException(
          ("%s: %.0f partitions do not fit the driver's heap; raise it or"
                  + " spark.sql.files.maxPartitionBytes, or read less")
              .formatted(subject, Math.ceil(partitions)));
    }
  }

  public HadoopSettings broadcastHadoop() {
    return HadoopSettings.broadcast(context, hadoop);
  }
}
