package io.h5matrix.spark;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.Cells;
import io.h5matrix.Expect;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.function.Executable;

/** The one session of the tests that run in this JVM, and frames to compare with {@link Cells}. */
final class Frames {
  static final String PARTITION_BYTES = "spark.sql.files.maxPartitionBytes";

  /** Kryo is the stricter serializer, and the cluster test has the default one. */
  static final SparkSession SPARK =
      SparkSession.builder()
          .master("local[2]")
          .config("spark.ui.enabled", false)
          .config("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
          .config("spark.sql.shuffle.partitions", 2)
          .config("spark.sql.warehouse.dir", temporaryFolder())
          .config("spark.hadoop.fs.watched.impl", Watched.class.getName())
          .config(PARTITION_BYTES, "64k")
          .getOrCreate();

  static final JavaSparkContext CONTEXT = JavaSparkContext.fromSparkContext(SPARK.sparkContext());

  private static volatile CountDownLatch bothRunning;

  private Frames() {}

  private static String temporaryFolder() {
    try {
      Path folder = Files.createTempDirectory("warehouse");
      folder.toFile().deleteOnExit();
      return folder.toString();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static DataFrameReader hdf5() {
    return SPARK.read().format("hdf5");
  }

  static Dataset<Row> load(Object path, String dataset) {
    return hdf5().option("dataset", dataset).load(path.toString());
  }

  static DataFrameWriter<Row> writer(Dataset<Row> frame) {
    return frame.write().format("hdf5").option("chunks", "64,16");
  }

  static DataFrameWriter<Row> single(Dataset<Row> frame) {
    return writer(frame).option("singleFile", true);
  }

  static List<Path> list(Path folder) throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      return files.sorted().toList();
    }
  }

  /** The rows in a random order, in three partitions. */
  static Dataset<Row> shuffled(Cells cells) {
    List<Row> rows = new ArrayList<>();
    for (double[] values : cells.toRows()) {
      rows.add(RowFactory.create((long) rows.size(), values));
    }
    Collections.shuffle(rows, new Random(1));
    return SPARK.createDataFrame(
        CONTEXT.parallelize(rows, 3), StructType.fromDDL("row long, values array<double>"));
  }

  static double[] values(Row row) {
    int at = row.fieldIndex("values");
    return row.get(at) instanceof Vector vector
        ? vector.toArray()
        : row.<Double>getList(at).stream().mapToDouble(Double::doubleValue).toArray();
  }

  /** Fails unless the frame has all rows, in order. */
  static void expect(Cells expected, Dataset<Row> frame) {
    expect(expected, LongStream.range(0, expected.rows()).toArray(), frame);
  }

  static void expect(Cells all, long[] wanted, Dataset<Row> frame) {
    List<Row> rows = frame.collectAsList();
    assertArrayEquals(wanted, rows.stream().mapToLong(row -> row.<Long>getAs("row")).toArray());
    double[][] expected = all.toRows();
    for (int at = 0; at < wanted.length; at++) {
      assertArrayEquals(expected[(int) wanted[at]], values(rows.get(at)), "row " + wanted[at]);
    }
  }

  /**
   * Spark wraps what a task throws, and quotes its message. This returns it only when the job's
   * other tasks have ended, since they would disturb the files and counters of whatever follows.
   */
  static String fails(Executable call, String... mentions) {
    String message = assertThrows(Exception.class, call).getMessage();
    awaitTasks();
    Expect.mentions(message, mentions);
    return message;
  }

  static void await(CountDownLatch latch) {
    try {
      assertTrue(latch.await(5, TimeUnit.MINUTES), "a task hangs");
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
  }

  /**
   * Killed tasks may outlive their job. None is left once both cores have run a new one at once.
   */
  static void awaitTasks() {
    bothRunning = new CountDownLatch(2);
    CONTEXT
        .parallelize(List.of(0, 1), 2)
        .foreach(
            task -> {
              bothRunning.countDown();
              await(bothRunning);
            });
  }

  /** Like {@link Cells#random}, with only this share of the cells filled. */
  static Cells sparse(int rows, int cols, double share) {
    var random = new Random(rows);
    double[] values = new double[rows * cols];
    for (int cell = 0; cell < values.length; cell++) {
      values[cell] = random.nextDouble() < share ? 1 + random.nextInt(100) : 0;
    }
    return new Cells(rows, cols, values);
  }
}
