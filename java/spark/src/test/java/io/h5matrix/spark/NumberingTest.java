package io.h5matrix.spark;

import static io.h5matrix.spark.Frames.SPARK;
import static io.h5matrix.spark.Frames.fails;
import static io.h5matrix.spark.Frames.hdf5;
import static io.h5matrix.spark.Frames.single;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.udf;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.H5File;
import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.output.OutputOptions;
import io.h5matrix.spark.internal.shuffle.NumberedFrame;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF0;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Frames with gaps in {@code row}, or without it. The one value of each row tells which it is. */
class NumberingTest {
  private static final AtomicLong CALLS = new AtomicLong();

  private final Set<Integer> cachedBefore = cached();

  @TempDir Path folder;

  private static Set<Integer> cached() {
    return Set.copyOf(Frames.CONTEXT.getPersistentRDDs().keySet());
  }

  private static Dataset<Row> ids(long count) {
    return SPARK.range(0, count, 1, 3).toDF();
  }

  /** Each evaluation of a row gives a number that no other has had. */
  private static Dataset<Row> fickle(long count) {
    UDF0<Long> next = () -> CALLS.getAndIncrement();
    return ids(count).select(udf(next, DataTypes.LongType).apply().as("values"));
  }

  private String path(String name) {
    return folder.resolve(name).toString();
  }

  private long[] written(String name) throws IOException {
    try (H5File file = H5File.open(folder.resolve(name))) {
      return file.dataset("/data").readLongs();
    }
  }

  @Test
  @Tag("smoke")
  void gapsAreClosedInTheOrderOfRow() throws IOException {
    Dataset<Row> kept = ids(30_000).where("id % 3 = 1").selectExpr("id as values", "id as row");
    long[] expected = LongStream.range(0, 10_000).map(row -> 3 * row + 1).toArray();
    single(kept).save(path("sorted.h5"));
    assertArrayEquals(expected, written("sorted.h5"));
    single(kept.repartition(3)).save(path("shuffled.h5"));
    assertArrayEquals(expected, written("shuffled.h5"));

    kept.write().format("hdf5").option("layout", "columns").save(path("table"));
    Dataset<Row> table = hdf5().option("layout", "columns").load(path("table"));
    assertEquals(10_000, table.where("values = 3 * row + 1").count());
    assertTrue(cachedBefore.containsAll(cached()));
  }

  @Test
  void aFrameWithoutRowKeepsItsOwnOrder() throws IOException {
    single(ids(20_000).orderBy(col("id").desc()).selectExpr("id as values")).save(path("down.h5"));
    assertArrayEquals(
        LongStream.range(0, 20_000).map(row -> 19_999 - row).toArray(), written("down.h5"));
  }

  @Test
  void aFrameThatDiffersEachTimeIsEvaluatedOnce() throws IOException {
    CALLS.set(0);
    single(fickle(5000)).save(path("calls.h5"));
    assertArrayEquals(
        LongStream.range(0, 5000).toArray(), LongStream.of(written("calls.h5")).sorted().toArray());

    Dataset<Row> all = ids(5000).selectExpr("id as row", "id as values");
    single(all.repartition(3).sample(0.5, 1).where("rand(2) < 0.5")).save(path("sample.h5"));
    long[] sample = written("sample.h5");
    assertArrayEquals(LongStream.of(sample).sorted().distinct().toArray(), sample);
    assertTrue(sample.length > 900 && sample.length < 1600);
  }

  @Test
  void aLostPartitionMustComeBackTheSame() {
    var output = new OutputOptions("out", new Options(Map.of()));
    try (var steady = NumberedFrame.of(ids(9), output);
        var changing = NumberedFrame.of(fickle(9), output)) {
      Frames.CONTEXT.getPersistentRDDs().values().forEach(blocks -> blocks.unpersist(true));
      assertEquals(9, steady.frame().where("row = id").count());
      fails(() -> changing.frame().collect(), "out: a partition was lost");
    }
  }

  @Test
  void repeatsAreRefusedAndSoAreGapsOnRequest() {
    Dataset<Row> gaps = ids(50).selectExpr("2 * id as row", "id as values");
    fails(() -> single(gaps.union(gaps.where("row = 40"))).save(path("x")), "row 40 is repeated");
    fails(
        () -> single(gaps).option("closeGaps", false).save(path("x")),
        "run from 0 to 98, so some are missing");
    fails(() -> single(gaps.selectExpr("*", "row")).save(path("x")), "row, values, row");
    assertTrue(Files.notExists(folder.resolve("x")));
    assertTrue(cachedBefore.containsAll(cached()));
  }
}
