package io.h5matrix.spark;

import static io.h5matrix.spark.Frames.CONTEXT;
import static io.h5matrix.spark.Frames.fails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.Cells;
import io.h5matrix.Expect;
import io.h5matrix.Libhdf5;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.rdd.RDD;
import org.apache.sysds.api.mlcontext.MLContext;
import org.apache.sysds.api.mlcontext.Matrix;
import org.apache.sysds.api.mlcontext.MatrixMetadata;
import org.apache.sysds.api.mlcontext.ScriptFactory;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;
import org.apache.sysds.runtime.matrix.data.MatrixIndexes;
import org.apache.sysds.runtime.util.DataConverter;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import scala.Tuple2;

/** Files as SystemDS's tiles, and back. */
class TilesTest {
  /** Its first 1000 rows are dense, the next sparse, and the last zero. */
  private static final Cells CELLS = cells();

  private static final Map<String, String> DENSE = Map.of("dataset", "/dense");

  @TempDir static Path inputs;
  @TempDir Path folder;

  private static Cells cells() {
    double[] values = new double[2100 * 1200];
    Arrays.setAll(
        values, at -> at < 1_200_000 || (at < 2_400_000 && at % 97 == 0) ? at % 1009 + 1 : 0);
    return new Cells(2100, 1200, values);
  }

  @BeforeAll
  static void author() throws IOException {
    Libhdf5.script(
        inputs,
        """
        import os, anndata, scipy.sparse as sp
        os.chdir(path)
        at = np.arange(2100 * 1200).reshape(2100, 1200)
        x = np.where((at < 1200000) | ((at < 2400000) & (at % 97 == 0)), at % 1009 + 1.0, 0)
        with h5py.File("in.h5", "w") as file:
            file.create_dataset("dense", data=x, chunks=(128, 1200), compression="lzf")
            anndata.io.write_elem(file, "csr", sp.csr_matrix(x))
            anndata.io.write_elem(file, "csc", sp.csc_matrix(x))
        with h5py.File("spread.h5", "w") as file:
            tall = file.create_dataset("x", data=np.ones((5000, 20)), chunks=(500, 20))
            offsets = [tall.id.get_chunk_info(at).byte_offset for at in range(1, 10, 2)]
        open("offsets", "w").write(" ".join(map(str, offsets)))
        os.mkdir("parts")
        for name, rows in {"a": x[:700], "b": x[700:1500], "c": x[1500:]}.items():
            with h5py.File(f"parts/{name}.h5", "w") as file:
                file["x"] = rows
        """);
  }

  private static JavaPairRDD<MatrixIndexes, MatrixBlock> read(Map<String, String> options)
      throws IOException {
    return SystemdsTiles.read(CONTEXT, inputs + "/in.h5", options);
  }

  private static void expect(Cells expected, JavaPairRDD<MatrixIndexes, MatrixBlock> tiles) {
    var places = new TreeSet<MatrixIndexes>();
    for (Tuple2<MatrixIndexes, MatrixBlock> pair : tiles.collect()) {
      int top = (int) (pair._1().getRowIndex() - 1) * 1000;
      int left = (int) (pair._1().getColumnIndex() - 1) * 1000;
      Cells own =
          expected.slice(
              top,
              Math.min(expected.rows(), top + 1000),
              left,
              Math.min(expected.cols(), left + 1000));
      MatrixBlock tile = pair._2();
      assertEquals(own.cols(), tile.getNumColumns());
      assertArrayEquals(own.values(), DataConverter.convertToDoubleVector(tile));
      assertEquals(own.nonZeros(), tile.getNonZeros());
      assertTrue(places.add(pair._1()));
    }
    assertEquals(6, places.size());
  }

  @Test
  void everyStorageGivesTilesNumberedFromOne() throws IOException {
    for (String dataset : List.of("/dense", "/csr", "/csc")) {
      expect(CELLS, read(Map.of("dataset", dataset)));
    }
    expect(CELLS.transposed(), read(Map.of("dataset", "/dense", "transpose", "true")));
    expect(CELLS, SystemdsTiles.read(CONTEXT, inputs + "/parts", Map.of()));
    MatrixMetadata described = SystemdsTiles.metadata(CONTEXT, inputs + "/parts", Map.of());
    assertEquals(
        "2100 x 1200 in 1000",
        described.getNumRows()
            + " x "
            + described.getNumColumns()
            + " in "
            + described.getBlocksize());
  }

  @Test
  @Tag("smoke")
  void tilesInAnyOrderBecomeOneFile() throws IOException {
    Path out = Files.writeString(folder.resolve("out.h5"), "replaced");
    var some = read(DENSE).filter(tile -> tile._2().getNonZeros() > 0).repartition(5);
    SystemdsTiles.write(some, 2100, 1200, out.toString(), Map.of("compression", "gzip:1"));
    Expect.files(folder, "out.h5");
    new Libhdf5(inputs).add(out, "/data", "<f8", CELLS, Libhdf5.gzipChunks(125, 1000)).judge();
  }

  @Test
  void tilesInAnyOrderBecomeCsr() throws IOException {
    var some = read(DENSE).filter(tile -> tile._2().getNonZeros() > 0).repartition(5);
    SystemdsTiles.write(some, 2100, 1200, folder + "/out.h5", Map.of("sparse", "true"));
    var none = some.filter(tile -> false);
    SystemdsTiles.write(none, 70_000, 9, folder + "/zeros.h5", Map.of("sparse", "true"));
    Expect.files(folder, "out.h5", "zeros.h5");
    String judge =
        """
        import anndata
        found, zeros = (anndata.io.read_elem(h5py.File(f"{path}/{n}.h5")["data"]) for n in ("out", "zeros"))
        expected = anndata.io.read_elem(h5py.File("%s/in.h5")["csr"])
        for name in ("shape", "indptr", "indices", "data"):
            assert np.array_equal(getattr(found, name), getattr(expected, name)), name
        print(zeros.shape, zeros.nnz)
        """;
    assertEquals("(70000, 9) 0", Libhdf5.script(folder, judge.formatted(inputs)));
  }

  @Test
  @Tag("smoke")
  void aPartitionPrefersTheMachineWithItsMiddleRow() throws IOException {
    String[] offsets = Files.readString(inputs.resolve("offsets")).split(" ");
    var tiles = SystemdsTiles.read(CONTEXT, Watched.path(inputs.resolve("spread.h5")), Map.of());
    assertEquals(offsets.length, tiles.getNumPartitions());
    for (int at = 0; at < offsets.length; at++) {
      // The list's type differs between the versions of Scala, so its text is compared.
      Object hosts = preferredLocations(tiles, at);
      String host = "" + Long.parseLong(offsets[at]) / Watched.BLOCK_BYTES;
      assertTrue(hosts.toString().endsWith("(" + host + ")"), hosts + " lacks " + host);
    }
  }

  private static Object preferredLocations(JavaPairRDD<?, ?> tiles, int partition) {
    return assertDoesNotThrow(
        () ->
            SparkContext.class
                .getMethod("getPreferredLocs", RDD.class, int.class)
                .invoke(CONTEXT.sc(), tiles.rdd(), partition));
  }

  @Test
  void tilesThatDoNotMakeTheMatrixAreRefused() throws IOException {
    String out = folder + "/out.h5";
    var one = read(Map.of("dataset", "/dense", "columns", "0:3"));
    fails(
        () -> SystemdsTiles.write(one.union(one), 2100, 3, out, Map.of()),
        out,
        "tile (1, 1) is repeated");
    fails(() -> SystemdsTiles.write(one, 2000, 3, out, Map.of()), "tile (3, 1) is 100 x 3");
    fails(() -> SystemdsTiles.write(one, 2100, 3, out, Map.of("chunks", "128,3")), "divisors");
    Map<String, String> sparse = Map.of("sparse", "true");
    fails(() -> SystemdsTiles.write(one.union(one), 2100, 3, out, sparse), ", 1) is repeated");
    fails(() -> SystemdsTiles.write(one, 2000, 3, out, sparse), "tile (3, 1) is 100 x 3");
    Expect.files(folder);
  }

  @Test
  @Tag("spark3")
  void mlContextTakesAndGivesTiles() throws IOException {
    var x = new Matrix(read(DENSE), SystemdsTiles.metadata(CONTEXT, inputs + "/in.h5", DENSE));
    var engine = new MLContext(Frames.SPARK);
    engine.setExecutionType(MLContext.ExecutionType.SPARK);
    engine.setConfigProperty("sysds.scratch", folder.resolve("scratch").toString());
    Matrix y = engine.execute(ScriptFactory.dml("Y = t(X)").in("X", x).out("Y")).getMatrix("Y");
    Path out = folder.resolve("out.h5");
    MatrixMetadata shape = y.getMatrixMetadata();
    SystemdsTiles.write(
        y.toBinaryBlocks(), shape.getNumRows(), shape.getNumColumns(), out.toString(), Map.of());
    new Libhdf5(inputs).add(out, "/data", "<f8", CELLS.transposed(), "{}").judge();
  }

  @Test
  void tilesThatTheDriverCannotListAreRefused() throws IOException {
    Path vast = folder.resolve("vast.h5");
    Libhdf5.script(
        vast, "h5py.File(path, 'w').create_dataset('X', (2**30, 2**30), 'f8', chunks=True)");
    fails(() -> SystemdsTiles.read(CONTEXT, vast.toString(), Map.of()), "vast.h5", "driver's heap");
  }
}
