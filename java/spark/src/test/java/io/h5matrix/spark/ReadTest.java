package io.h5matrix.spark;

import static io.h5matrix.spark.Frames.SPARK;
import static io.h5matrix.spark.Frames.expect;
import static io.h5matrix.spark.Frames.fails;
import static io.h5matrix.spark.Frames.hdf5;
import static io.h5matrix.spark.Frames.load;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.Cells;
import io.h5matrix.Libhdf5;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.LongPredicate;
import java.util.stream.LongStream;
import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.ml.linalg.SparseVector;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Reads what libhdf5 and AnnData wrote. Partitions are at most 64 KiB here. */
class ReadTest {
  private static final Cells DENSE = numbered(1000, 40, 1);
  private static final Cells SPARSE = numbered(1000, 40, 7);

  @TempDir static Path folder;
  private static Path file;

  /** Every {@code step}th cell holds its position plus one, as {@code numbered} does in Python. */
  private static Cells numbered(int rows, int cols, int step) {
    double[] values = new double[rows * cols];
    Arrays.setAll(values, cell -> cell % step == 0 ? cell + 1 : 0);
    return new Cells(rows, cols, values);
  }

  @BeforeAll
  static void author() throws IOException {
    file = folder.resolve("in.h5");
    Libhdf5.script(
        folder,
        """
        import os, anndata, netCDF4, pandas as pd, scipy.sparse as sp
        os.chdir(path)
        def numbered(rows, cols, step):
            cells = np.arange(rows * cols)
            return np.where(cells % step == 0, cells + 1.0, 0).reshape(rows, cols)
        dense, sparse = numbered(1000, 40, 1), numbered(1000, 40, 7)
        with h5py.File("in.h5", "w") as file:
            file.create_dataset("plain", data=dense, dtype=">i4")
            file.create_dataset("gzip", data=dense, chunks=(48, 16), compression="gzip")
            file.create_dataset("wide", (100, 40000), "f4", chunks=(4, 40000), fillvalue=2)
            file.create_dataset("endless", (10**10, 8), "f8", chunks=(1000, 8))
            file["no_rows"], file["no_cols"] = np.zeros((0, 3)), np.zeros((3, 0))
            anndata.io.write_elem(file, "csr", sp.csr_matrix(sparse))
            anndata.io.write_elem(file, "csc", sp.csc_matrix(sparse))
            skewed = np.zeros((4000, 400)); skewed[:100] = 1
            anndata.io.write_elem(file, "skewed", sp.csr_matrix(skewed))
        for name in ("big.h5", "spread.h5"):
            with h5py.File(name, "w") as file:
                data = file.create_dataset("data", data=numbered(20000, 40, 1), chunks=(50, 40))
                offsets = [data.id.get_chunk_info(at).byte_offset for at in range(400)]
        open("offsets", "w").write(" ".join(map(str, offsets)))

        def cells(top, bottom, genes=[f"g{at}" for at in range(40)], **changed):
            at = np.arange(top, bottom)
            obs = pd.DataFrame({
                "kind": pd.Categorical.from_codes(at % 3 - 1, ["T", "Bé"]),
                "age": pd.array([None if n % 5 == 0 else n for n in at], "Int64"),
                "mass": at / 2, "alive": at % 2 == 0, "row": at, **changed,
            }, index=[f"c{n}" for n in at])
            x = sp.csr_matrix(sparse[top:bottom, :len(genes)])
            return anndata.AnnData(x, obs, pd.DataFrame(index=genes))
        os.makedirs("stack")
        for name, top, bottom in [("b", 300, 301), ("a", 0, 300), ("c", 301, 1000)]:
            cells(top, bottom).write_h5ad(f"stack/{name}.h5ad")
        open("stack/_SUCCESS", "w").close()
        cells(0, 5, ["g0"]).write_h5ad("narrow.h5ad")
        cells(0, 5, [f"g{at}" for at in range(39)] + ["other"]).write_h5ad("renamed.h5ad")
        cells(0, 5, mass=list("abcde")).write_h5ad("retyped.h5ad")
        with netCDF4.Dataset("odd [name].nc", "w") as file:
            file.createDimension("x", 3)
            packed = file.createVariable("t", "i2", ("x",), fill_value=-1)
            packed.scale_factor = 0.5
            packed[:] = np.ma.array([1, 2, 3], mask=[0, 1, 0])
        """);
  }

  private static Dataset<Row> vectors(String dataset) {
    return hdf5().option("dataset", dataset).option("vector", true).load(file.toString());
  }

  @Test
  @Tag("smoke")
  void everyStorageGivesArrays() {
    assertEquals(
        "struct<row:bigint,values:array<double>>", load(file, "/plain").schema().catalogString());
    expect(DENSE, load(file, "/plain"));
    expect(DENSE, load(Watched.path(file), "/gzip"));
    expect(SPARSE, load(file, "/csr"));
    expect(SPARSE, load(file, "/csc"));
    expect(new Cells(0, 3, new double[0]), load(file, "/no_rows"));
    expect(new Cells(3, 0, new double[0]), load(file, "/no_cols"));
  }

  @Test
  @Tag("smoke")
  void vectorsAreSparseForSparseStorage() {
    expect(DENSE, vectors("/gzip"));
    expect(SPARSE, vectors("/csr"));
    expect(SPARSE, vectors("/csc"));
    assertInstanceOf(DenseVector.class, vectors("/gzip").head().get(1));
    assertEquals(
        6, assertInstanceOf(SparseVector.class, vectors("/csc").head().get(1)).numActives());
  }

  @Test
  @Tag("smoke")
  void batchesAlsoServeWithoutGeneratedCodeAndInTheCache() {
    SPARK.conf().set("spark.sql.codegen.wholeStage", false);
    try {
      expect(SPARSE, vectors("/csr"));
      Dataset<Row> cached = vectors("/gzip").cache();
      expect(DENSE, cached);
      cached.unpersist();
    } finally {
      SPARK.conf().unset("spark.sql.codegen.wholeStage");
    }
  }

  @Test
  void conventionsApplyUnlessRaw() {
    String path = folder.resolve("odd [name].nc").toString();
    expect(new Cells(3, 1, new double[] {1, Double.NaN, 3}), load(path, "t"));
    expect(
        new Cells(3, 1, new double[] {2, -1, 6}),
        hdf5().option("dataset", "t").option("raw", true).load(path));
  }

  @Test
  void columnsAreSelectedAfterTheTransposition() {
    Map.of("/gzip", DENSE, "/csr", SPARSE, "/csc", SPARSE)
        .forEach(
            (name, cells) -> {
              var reader = hdf5().option("dataset", name).option("TRANSPOSE", true);
              expect(
                  cells.transposed().slice(0, 40, 99, 700),
                  reader.option("columns", "99, 100:700").load(file.toString()));
            });
    expect(
        SPARSE.slice(0, 1000, 7, 9),
        hdf5().option("columnNames", "g7,g8").option("vector", true).load(folder + "/stack"));
  }

  @Test
  @Tag("smoke")
  void filesStackInNameOrderWithTheirLabels() {
    var reader = hdf5().option("rowNames", true).option("obs", "kind,age,mass,alive");
    Dataset<Row> cells = reader.option("batchBytes", "2k").load(folder + "/stack");
    expect(SPARSE, cells);
    List<Row> rows = cells.drop("values").collectAsList();
    for (int at = 0; at < 1000; at++) {
      String kind = new String[] {"null", "T", "Bé"}[at % 3];
      assertEquals(
          "[%d,c%d,%s,%s,%s,%s]"
              .formatted(at, at, kind, at % 5 == 0 ? "null" : at, at / 2.0, at % 2 == 0),
          rows.get(at).toString());
    }
    assertEquals(
        "[[c7,T], [c300,null], [c998,Bé]]",
        cells.where("row in (998, 7, 300)").select("row_name", "kind").collectAsList().toString());
    expect(SPARSE.slice(300, 1000, 0, 40), hdf5().load(folder + "/st*/[bc].h5ad"));
    expect(
        SPARSE.slice(0, 301, 0, 40),
        hdf5().load(folder + "/stack/a.h5ad", folder + "/stack/b.h5ad"));
  }

  @Test
  void filesThatDoNotStackAreNamed() {
    String first = folder + "/stack/a.h5ad";
    fails(() -> hdf5().load(first, folder + "/narrow.h5ad"), "narrow.h5ad: there are 1", "has 40");
    fails(
        () -> hdf5().load(first, folder + "/renamed.h5ad"),
        "renamed.h5ad: column 39 is named \"other\"",
        "a.h5ad it is \"g39\"");
    fails(
        () -> hdf5().option("obs", "mass").load(first, folder + "/retyped.h5ad"),
        "retyped.h5ad: \"mass\" has the type");
  }

  @Test
  void badRequestsSayWhatIsWrong() {
    String cells = folder + "/stack/a.h5ad";
    fails(() -> hdf5().load(), "needs a path");
    fails(() -> hdf5().load(folder + "/absent*"), "absent*: no such file");
    fails(() -> hdf5().load(folder + "/offsets"), "offsets", "HDF5");
    fails(() -> hdf5().load(file.toString()), "in.h5", "/gzip");
    fails(() -> load(file, "/nothing"), "in.h5", "nothing");
    fails(() -> hdf5().option("columns", "38:41").load(cells), "a.h5ad", "38:41", "40 columns");
    fails(() -> hdf5().option("columns", "1-3").load(cells), "columns is \"1-3\"");
    fails(() -> hdf5().option("columnNames", "g1,x").load(cells), "no column is named \"x\"");
    fails(() -> hdf5().option("obs", "colour").load(cells), "a.h5ad", "colour", "kind");
    fails(() -> hdf5().option("obs", "row").load(cells), "second column named \"row\"");
    fails(() -> hdf5().option("vector", "yes").load(cells), "vector is \"yes\"");
    fails(() -> hdf5().option("threads", 0).load(cells), "threads is \"0\"");
    fails(() -> hdf5().option("rowNames", true).load(folder + "/big.h5"), "rows have no names");
    fails(() -> hdf5().schema("row long").load(cells).collect(), "the schema is struct<row");
    fails(
        () -> hdf5().option("dataset", "/endless").option("transpose", true).load(file.toString()),
        "10000000000 columns do not fit");
  }

  @Test
  void aFileThatChangedAfterTheLoadIsRefused(@TempDir Path own) throws IOException {
    Path copy = Files.copy(file, own.resolve("copy.h5"));
    Dataset<Row> frame = load(copy, "/gzip");
    Files.write(copy, new byte[8], StandardOpenOption.APPEND);
    fails(frame::collect, "copy.h5: the file has changed");
  }

  @Test
  void aRowThatNoExecutorHoldsIsRefused(@TempDir Path own) throws IOException {
    Path wide = own.resolve("wide.h5");
    Libhdf5.script(wide, "h5py.File(path, 'w').create_dataset('X', (1, 10**9), 'f8', chunks=True)");
    fails(load(wide, "/X")::collect, "wide.h5: /X: a row of 1000000000 columns", "heap");
  }

  @Test
  void aPlanThatTheDriverCannotHoldIsRefused(@TempDir Path own) throws IOException {
    Path tall = own.resolve("tall.h5");
    Libhdf5.script(
        tall, "h5py.File(path, 'w').create_dataset('X', (2**50, 4), 'f8', chunks=(8, 4))");
    fails(load(tall, "/X")::collect, "tall.h5: /X: ", "partitions do not fit the driver's heap");
    assertEquals(2, load(tall, "/X").where("row in (7, 1000000000000000)").collectAsList().size());
  }

  @Test
  void filtersOnRowAreExact() {
    Map<String, LongPredicate> filters =
        Map.of(
            "row >= 47 and row < 600", row -> row >= 47 && row < 600,
            "row in (999, 3, 4, 500, -1, 5000, 3)",
                row -> List.of(3L, 4L, 500L, 999L).contains(row),
            "row <= 2 or row > 990 or row <=> 77", row -> row <= 2 || row > 990 || row == 77,
            "row != 192 and not (row between 300 and 900)",
                row -> row != 192 && (row < 300 || row > 900),
            "row <= 9223372036854775807 and row > -5", row -> true,
            "row > 999", row -> false,
            "row not in (1, null)", row -> false,
            "row % 100 = 0 and row < 500.5", row -> row % 100 == 0 && row <= 500);
    Dataset<Row> dense = load(file, "/gzip");
    Dataset<Row> stacked = hdf5().option("vector", true).load(folder + "/stack");
    filters.forEach(
        (filter, passes) -> {
          long[] rows = LongStream.range(0, 1000).filter(passes).toArray();
          expect(DENSE, rows, dense.where(filter));
          expect(SPARSE, rows, stacked.where(filter));
        });
    expect(SPARSE, new long[] {3, 900}, load(file, "/csc").where("row in (3, 900)"));
  }

  private static long bytesReadBy(Runnable query) {
    Watched.BYTES_READ.set(0);
    query.run();
    return Watched.BYTES_READ.get();
  }

  @Test
  @Tag("smoke")
  void filtersAndPruningSkipInput() {
    SPARK.conf().set(Frames.PARTITION_BYTES, "4m");
    try {
      Dataset<Row> big = hdf5().load(Watched.path(folder.resolve("big.h5")));
      assertEquals(0, bytesReadBy(() -> assertEquals(20_000, big.count())));
      assertEquals(
          0, bytesReadBy(() -> assertEquals(19_999, big.selectExpr("max(row)").head().getLong(0))));
      long all = bytesReadBy(() -> big.selectExpr("sum(values[0])").head());
      long some = bytesReadBy(() -> big.where("row in (5, 19000)").collect());
      assertTrue(all >= 6_400_000 && some > 0 && some < all / 10, some + " of " + all);
    } finally {
      SPARK.conf().set(Frames.PARTITION_BYTES, "64k");
    }
  }

  @Test
  void rowsBeyondAnIntAreReached() {
    Dataset<Row> last = load(file, "/endless").where("row >= 9999999998");
    assertEquals(
        "[[9999999998,8], [9999999999,8]]",
        last.selectExpr("row", "size(values)").collectAsList().toString());
  }

  @Test
  void partitionsAreWholeChunksWithinTheBound() throws IOException {
    // 64 KiB are 204 rows of 40 doubles, and a chunk has 48.
    assertEquals(List.of(192, 192, 192, 192, 192, 40), Plans.heights(load(file, "/gzip")));
    assertEquals(
        List.of(188, 112), Plans.heights(load(file, "/gzip").where("row between 100 and 399")));
    assertEquals(Collections.nCopies(25, 4), Plans.heights(load(file, "/wide")));

    // The first 100 rows take 4808 bytes each, and the others 8.
    List<Integer> heights = Plans.heights(vectors("/skewed"));
    assertEquals(4000, heights.stream().mapToInt(n -> n).sum());
    for (int at = 0, row = 0; at < heights.size(); row += heights.get(at++)) {
      int heavy = Math.max(0, Math.min(100 - row, heights.get(at)));
      assertTrue(4800 * heavy + 8 * heights.get(at) <= 65_536, heights.toString());
    }
  }

  @Test
  void batchesOfWideRowsAreBounded() throws IOException {
    SPARK.conf().set(Frames.PARTITION_BYTES, "128m");
    try {
      // 4 MiB are 13 rows of 40,000 doubles, and a chunk has 4.
      assertEquals(
          List.of(List.of(12, 12, 12, 12, 4), List.of(12, 12, 12, 12)),
          Plans.batches(load(file, "/wide")));
      var small =
          hdf5().option("dataset", "/skewed").option("vector", true).option("batchBytes", "10k");
      assertEquals(List.of(2, 2), Plans.batches(small.load(file.toString())).get(0).subList(0, 2));
    } finally {
      SPARK.conf().set(Frames.PARTITION_BYTES, "64k");
    }
  }

  @Test
  void aPartitionPrefersTheMachineWithItsMiddleChunk() throws IOException {
    String[] offsets = Files.readString(folder.resolve("offsets")).split(" ");
    var partitions = Plans.partitions(hdf5().load(Watched.path(folder.resolve("spread.h5"))));
    assertEquals(100, partitions.size());
    for (int at = 0; at < partitions.size(); at++) {
      long block = Long.parseLong(offsets[4 * at + 2]) / Watched.BLOCK_BYTES;
      assertEquals(List.of("" + block), List.of(partitions.get(at).preferredLocations()));
    }
  }

  @Test
  @Tag("smoke")
  void sqlReadsATableOfTheCatalog() {
    String options = "path '%s/stack', obs 'kind', vector 'true'".formatted(folder);
    SPARK.sql("create table cells using hdf5 options (" + options + ")");
    expect(SPARSE, SPARK.table("cells"));
    expect(
        SPARSE,
        new long[] {2, 998},
        SPARK.sql("select * from cells where row in (2, 4, 998) and kind != 'T'"));
    assertEquals(699, SPARK.sql("select count(*) from cells where row > 300").head().getLong(0));
    SPARK.sql("drop table cells");
    assertTrue(Files.exists(folder.resolve("stack/a.h5ad")));
  }

  @Test
  @Tag("smoke")
  void sqlReadsAView() {
    SPARK.sql(
        "create temporary view m using hdf5 options (path '%s', dataset '/gzip')".formatted(file));
    String join =
        "select a.values[1] + b.values[0] from m a join m b on a.row = b.row + 1 where a.row = 2";
    assertEquals(DENSE.get(2, 1) + DENSE.get(1, 0), SPARK.sql(join).head().getDouble(0));
  }
}
