package io.h5matrix.spark;

import static org.apache.spark.sql.functions.rand;

import java.io.IOException;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** What {@link SubmitTest} submits, with a folder on HDFS and a local one that has in.h5. */
public final class ClusterJob {
  private ClusterJob() {}

  /** Fails the first attempt at part 1 of every write, after its file is complete. */
  public static final class FailsOnce extends DistributedFileSystem {
    /** Called by Hadoop. */
    public FailsOnce() {}

    @Override
    public boolean rename(Path from, Path to) throws IOException {
      boolean renamed = super.rename(from, to);
      TaskContext task = TaskContext.get();
      if (task != null && task.partitionId() == 1 && task.attemptNumber() == 0) {
        throw new IOException("planned failure on executor " + SparkEnv.get().executorId());
      }
      return renamed;
    }
  }

  public static void main(String[] args) throws Exception {
    SparkSession spark = SparkSession.builder().getOrCreate();
    var failures = new AtomicInteger();
    spark
        .sparkContext()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onTaskEnd(SparkListenerTaskEnd end) {
                if (end.reason().toString().matches("(?s).*planned failure on executor \\d.*")) {
                  failures.incrementAndGet();
                }
              }
            });
    Path remote = new Path(args[0]);
    FileSystem fs = remote.getFileSystem(spark.sparkContext().hadoopConfiguration());
    fs.copyFromLocalFile(new Path(args[1], "in.h5"), new Path(remote, "in.h5"));

    Dataset<Row> shuffled =
        spark
            .read()
            .format("hdf5")
            .load(remote + "/in.h5")
            .repartition(3)
            .sortWithinPartitions(rand(1));
    shuffled.write().format("hdf5").option("chunks", "100,50").save(remote + "/folder");
    spark
        .read()
        .format("hdf5")
        .load(remote + "/folder")
        .repartition(3)
        .write()
        .format("hdf5")
        .option("singleFile", true)
        .option("compression", "gzip")
        .option("chunks", "100,32")
        .save(remote + "/single.h5");
    Row sum =
        spark
            .read()
            .format("hdf5")
            .load(remote + "/single.h5")
            .selectExpr("sum(row * values[49])")
            .head();

    fs.copyToLocalFile(false, new Path(remote, "single.h5"), new Path(args[1], "single.h5"), true);
    fs.copyToLocalFile(false, new Path(remote, "folder"), new Path(args[1], "folder"), true);
    var names = Arrays.stream(fs.listStatus(remote)).map(file -> file.getPath().getName()).toList();
    spark.stop();
    System.out.println("failures " + failures + ", sum " + (long) sum.getDouble(0) + ", " + names);
  }
}
