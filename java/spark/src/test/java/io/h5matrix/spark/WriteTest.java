package io.h5matrix.spark;

import static io.h5matrix.spark.Frames.SPARK;
import static io.h5matrix.spark.Frames.expect;
import static io.h5matrix.spark.Frames.fails;
import static io.h5matrix.spark.Frames.hdf5;
import static io.h5matrix.spark.Frames.list;
import static io.h5matrix.spark.Frames.shuffled;
import static io.h5matrix.spark.Frames.single;
import static io.h5matrix.spark.Frames.writer;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.Cells;
import io.h5matrix.ElementType;
import io.h5matrix.Expect;
import io.h5matrix.Libhdf5;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** libhdf5 judges what frames are written as. Partitions are at most 64 KiB here. */
class WriteTest {
  private static final Cells CELLS = Cells.random(new Random(3), 700, 30);
  private static final Cells OLD = Cells.random(new Random(4), 5, 30);

  @TempDir Path folder;
  @TempDir Path judging;

  @AfterEach
  void allowRenames() {
    Watched.allowsRename = target -> true;
  }

  private String path(String name) {
    return folder.resolve(name).toString();
  }

  @Test
  void aShuffledFrameBecomesAFolderOfCompleteFiles() throws IOException {
    writer(shuffled(CELLS))
        .option("compression", "gzip")
        .option("dataset", "/a/x")
        .save(path("out"));
    List<Path> files = list(folder.resolve("out"));
    assertEquals(3, files.size());
    var judge = new Libhdf5(judging);
    for (int part = 0; part < 3; part++) {
      Cells own = CELLS.slice(256 * part, Math.min(700, 256 * part + 256), 0, 30);
      judge.add(files.get(part), "/a/x", "<f8", own, Libhdf5.gzipChunks(64, 16));
    }
    judge.judge();
    expect(CELLS, hdf5().load(path("out")));
    Expect.files(folder, "out");
  }

  @Test
  void oneFileTakesEveryStorageOption() throws IOException {
    Dataset<Row> frame = shuffled(CELLS);
    single(frame).option("sync", true).save(path("plain.h5"));
    single(frame)
        .options(
            Map.of(
                "compression", "gzip:1", "shuffle", "true", "fletcher32", "true", "type", "int32"))
        .save(Watched.path(folder.resolve("gzip.h5")));
    single(frame).option("compression", "zstd").option("threads", 2).save(path("zstd.h5"));
    frame
        .write()
        .format("hdf5")
        .option("singleFile", true)
        .option("pack", true)
        .save(path("pack.h5"));
    String all =
        "{\"compression\": \"gzip\", \"compression_opts\": 1, \"shuffle\": true, \"fletcher32\": true}";
    new Libhdf5(judging)
        .add(
            folder.resolve("plain.h5"),
            "/data",
            "<f8",
            CELLS,
            "{\"chunks\": [64, 16], \"compression\": null}")
        .add(
            folder.resolve("gzip.h5"), "/data", ElementType.INT32, new long[] {700, 30}, CELLS, all)
        .add(folder.resolve("zstd.h5"), "/data", "<f8", CELLS, "{}")
        .add(folder.resolve("pack.h5"), "/data", "<f8", CELLS, Libhdf5.gzipChunks(700, 30))
        .judge();
    Expect.files(folder, "gzip.h5", "pack.h5", "plain.h5", "zstd.h5");
  }

  @Test
  @Tag("smoke")
  void sparseVectorsGoToAnnDataGroupsOrToDenseDatasets() throws IOException {
    // Parts of this size have chunks of their own, and share others with their neighbours.
    Cells cells = Frames.sparse(3000, 300, 0.2);
    Files.write(judging.resolve("expected"), cells.littleEndian(ElementType.FLOAT64));
    SPARK.conf().set(Frames.PARTITION_BYTES, "700k");
    try {
      writer(shuffled(cells)).option("sparse", true).option("pack", true).save(path("parts"));
      Dataset<Row> vectors = hdf5().option("vector", true).load(path("parts"));
      single(vectors).option("sparse", true).option("compression", "gzip").save(path("csr.h5"));
      single(vectors).save(path("dense.h5"));
    } finally {
      SPARK.conf().set(Frames.PARTITION_BYTES, "64k");
    }
    single(shuffled(CELLS)).option("sparse", true).save(path("small.h5"));
    expect(CELLS, hdf5().load(path("small.h5")));
    single(shuffled(Frames.sparse(9, 4, 0))).option("sparse", true).save(path("zeros.h5"));
    String code =
        """
        import glob, anndata, scipy.sparse as sp
        expected = np.fromfile("%s").reshape(3000, 300)
        load = lambda name: anndata.io.read_elem(h5py.File(name)["data"])
        parts = [load(name) for name in sorted(glob.glob(path + "/parts/*"))]
        csr, zeros = load(path + "/csr.h5"), load(path + "/zeros.h5")
        assert (sp.vstack(parts).toarray() == expected).all() and (csr.toarray() == expected).all()
        assert csr.nnz == np.count_nonzero(expected)
        assert (h5py.File(path + "/dense.h5")["data"][...] == expected).all()
        print(len(parts), parts[0].dtype, csr.indptr.dtype, zeros.shape, zeros.nnz)
        """;
    assertEquals(
        "4 int8 int32 (9, 4) 0",
        Libhdf5.script(folder, code.formatted(judging.resolve("expected"))));
  }

  @Test
  void anyNumbersAndEmptyFramesAreWritten() throws IOException {
    Dataset<Row> ids = SPARK.range(3).toDF();
    single(ids.selectExpr("array(1, int(id)) as VALUES", "int(id) as Row")).save(path("ints.h5"));
    single(ids.selectExpr("id as row", "id / 2 as values")).save(path("column.h5"));
    Dataset<Row> noCols = ids.selectExpr("id as row", "cast(array() as array<double>) as values");
    single(noCols).save(path("no_cols.h5"));
    single(noCols.where("row < 0")).save(path("empty.h5"));
    // An empty part takes rows of any width below it, even if its frame knew one.
    var known = Frames.hdf5().option("elementType", "stored").load(path("ints.h5"));
    writer(known.where("row < 0")).save(path("blank"));
    writer(Frames.hdf5().load(path("column.h5"))).mode("append").save(path("blank"));
    assertEquals(3, Frames.hdf5().load(path("blank")).count());
    new Libhdf5(judging)
        .add(
            folder.resolve("ints.h5"),
            "/data",
            "<f8",
            new Cells(3, 2, new double[] {1, 0, 1, 1, 1, 2}),
            "{}")
        .add(
            folder.resolve("column.h5"),
            "/data",
            "<f8",
            new Cells(3, 1, new double[] {0, 0.5, 1}),
            "{}")
        .add(folder.resolve("no_cols.h5"), "/data", "<f8", new Cells(3, 0, new double[0]), "{}")
        .add(folder.resolve("empty.h5"), "/data", "<f8", new Cells(0, 0, new double[0]), "{}")
        .judge();

    writer(noCols.where("row < 0")).save(path("grows"));
    assertEquals(0, hdf5().load(path("grows")).count());
    writer(shuffled(OLD)).mode("append").save(path("grows"));
    expect(OLD, hdf5().load(path("grows")));
  }

  @Test
  @Tag("smoke")
  void saveModesKeepTheirMeaning() throws IOException {
    String out = path("deep/out");
    writer(shuffled(OLD)).save(out);
    fails(() -> writer(shuffled(CELLS)).save(out), out, "already exists");
    writer(shuffled(CELLS)).mode("ignore").save(out);
    expect(OLD, hdf5().load(out));

    writer(shuffled(CELLS.slice(0, 400, 0, 30))).mode("overwrite").save(out);
    writer(shuffled(CELLS.slice(400, 700, 0, 30))).mode("append").save(out);
    expect(CELLS, hdf5().load(out));
    fails(
        () -> writer(shuffled(OLD.slice(0, 5, 0, 9))).mode("append").save(out),
        "has 9 columns",
        "has 30");
    fails(() -> single(shuffled(OLD)).mode("append").save(out), "singleFile cannot append");

    // A job may replace its own input, and a file may replace a folder.
    single(hdf5().load(out)).mode("overwrite").save(out);
    assertTrue(Files.isRegularFile(Path.of(out)));
    expect(CELLS, hdf5().load(out));
    fails(() -> writer(shuffled(OLD)).mode("append").save(out), "only to a folder");
    Expect.files(folder.resolve("deep"), "out");

    Files.move(Path.of(out), folder.resolve("deep/z.h5"));
    fails(() -> writer(shuffled(OLD)).mode("append").save(path("deep")), "read before z.h5");
  }

  @Test
  void badFramesAreRefusedAndTheOldOutputStays() throws IOException {
    String out = path("out");
    writer(shuffled(OLD)).save(out);
    String values = "array_repeat(double(id), 30)";
    Map<List<String>, String> faults =
        Map.of(
            List.of("nullif(id, 7)", values), "a row number is null",
            List.of("id - 1", values), "there is a row -1",
            List.of("id % 300 * 2 % 599", values), "so some are repeated",
            List.of("if(id = 9, 8, id)", values), "row 8 is repeated",
            List.of("if(id = 600, 603, id)", values), "repeated",
            List.of("id", "if(id = 650, null, " + values + ")"), "the values of row 650 are null",
            List.of("id", "array(1.0, nullif(id, 650))"), "row 650 has a null in column 1",
            List.of("id", "array_repeat(1, if(id = 650, 3, 4))"),
                "row 650 has 3 values, but row 0 has 4",
            List.of("double(id)", values), "row must be an integer, but is double",
            List.of("id", "array('a')"), "but is array<string>");
    faults.forEach(
        (columns, cause) -> {
          Dataset<Row> frame =
              SPARK
                  .range(700)
                  .selectExpr(columns.get(0) + " as row", columns.get(1) + " as values");
          boolean single = cause.contains("repeated");
          fails(
              () -> writer(frame).option("singleFile", single).mode("overwrite").save(out),
              out,
              cause);
        });
    Dataset<Row> good = shuffled(CELLS);
    fails(() -> writer(good.selectExpr("*", "1 as y")).save(path("new")), "has row, values, y");
    fails(
        () -> writer(good).option("compression", "zip").save(path("new")),
        "compression is \"zip\"");
    fails(() -> writer(good).option("type", "half").save(path("new")), "type is \"half\"", "uint8");
    fails(() -> writer(good).option("chunks", "9").save(path("new")), "chunks is \"9\"");
    fails(() -> writer(good).option("dataset", "/").save(path("new")), path("new"));
    fails(() -> writer(good).partitionBy("row").save(path("new")), "partitionBy");
    fails(() -> single(good).option("type", "uint8").mode("overwrite").save(out), out, "/data");
    expect(OLD, hdf5().load(out));
    Expect.files(folder, "out");
  }

  @Test
  void aFailedCommitLeavesTheOldOutputWhole() throws IOException {
    String out = Watched.path(folder.resolve("out"));
    writer(shuffled(OLD)).save(out);
    List<Path> before = list(folder.resolve("out"));

    Watched.allowsRename =
        target -> !target.getName().endsWith("0001.h5") || TaskContext.get() != null;
    fails(() -> writer(shuffled(CELLS)).mode("overwrite").save(out), "cannot be renamed");
    fails(() -> writer(shuffled(CELLS)).mode("append").save(out), "cannot be renamed");
    var once = new AtomicBoolean(true);
    Watched.allowsRename =
        target -> {
          if (target.getName().equals("out") && once.getAndSet(false)) {
            throw new IllegalStateException("the name node is away");
          }
          return true;
        };
    fails(() -> single(shuffled(CELLS)).mode("overwrite").save(out), "the name node is away");

    assertEquals(before, list(folder.resolve("out")));
    expect(OLD, hdf5().load(out));
    Expect.files(folder, "out");
  }

  @Test
  void anAttemptThatOutlivesItsJobLeavesNothing() throws Exception {
    var jobEnded = new Semaphore(0);
    var isHeld = new CountDownLatch(1);
    Watched.beforeCreate =
        created -> {
          // The first task waits just before it would make the job's folder again.
          TaskContext task = TaskContext.get();
          if (task != null && task.partitionId() == 0 && isHeld.getCount() > 0) {
            isHeld.countDown();
            jobEnded.acquireUninterruptibly();
          } else if (task != null && task.partitionId() > 0) {
            Frames.await(isHeld);
            throw new IllegalStateException("the disk is full");
          }
        };
    try {
      String out = Watched.path(folder.resolve("out"));
      var thrown = assertThrows(Exception.class, () -> writer(shuffled(CELLS)).save(out));
      Expect.mentions(thrown.getMessage(), "the disk is full");
      Expect.files(folder);
    } finally {
      Watched.beforeCreate = created -> {};
      jobEnded.release();
    }
    Frames.awaitTasks();
    Expect.files(folder);
  }
}
