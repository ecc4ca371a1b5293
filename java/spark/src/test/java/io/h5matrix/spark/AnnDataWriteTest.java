package io.h5matrix.spark;

import static io.h5matrix.spark.Frames.SPARK;
import static io.h5matrix.spark.Frames.fails;
import static io.h5matrix.spark.Frames.hdf5;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.Libhdf5;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** anndata writes the inputs and judges the results, with warnings as errors. */
class AnnDataWriteTest {
  private static final String PRELUDE =
      """
      import os, anndata, pandas as pd, scipy.sparse as sp
      os.chdir(path)
      warnings.simplefilter("error")
      anndata.settings.allow_write_nullable_strings = True
      load = anndata.read_h5ad
      """;

  @TempDir Path folder;

  private String path(String name) {
    return folder.resolve(name).toString();
  }

  private static DataFrameWriter<Row> writer(Dataset<Row> frame) {
    return frame.write().format("hdf5");
  }

  private Dataset<Row> cells(String name) {
    return hdf5()
        .options(Map.of("obs", "*", "rowNames", "true", "elementType", "stored"))
        .load(path(name));
  }

  @Test
  @Tag("smoke")
  void aFilteredFrameEqualsTheSubsetThatAnndataMakes() throws IOException {
    String inputs =
        """
        n = np.arange(3000)
        counts = np.random.default_rng(1).poisson(0.4, (3000, 20))
        obs = pd.DataFrame({
            "kind": pd.Categorical.from_codes(n % 4 - 1, ["T", "B", "NK"], ordered=True),
            "batch": pd.Categorical(n % 3 + 7),
            "depth": (n % 200).astype("u1"),
            "score": np.where(n % 9, n / 7, np.nan).astype("f4"),
            "age": pd.array([None if i % 5 == 0 else i for i in n], "Int32"),
            "alive": pd.array([None if i % 7 == 0 else bool(i % 2) for i in n], "boolean"),
            "note": pd.array([None if i % 11 == 0 else f"é{i}" for i in n], "string"),
            "row": [f"r{i}" for i in n],
            "a.b `c`": n % 2 == 0,
        }, index=pd.Index([f"cell{i}" for i in n], name="barcode"))
        var = pd.DataFrame(index=pd.Index([f"gene{i}" for i in range(20)], name="symbol"))
        anndata.AnnData(sp.csr_matrix(counts, dtype="f4"), obs, var).write_h5ad("csr.h5ad")
        anndata.AnnData(counts.astype("u2"), obs, var).write_h5ad("dense.h5ad")
        """;
    Libhdf5.script(folder, PRELUDE + inputs);
    String kept = "not kind <=> 'B' and depth > 2";
    writer(cells("csr.h5ad").filter(kept)).option("compression", "gzip").save(path("csr2.h5ad"));
    writer(cells("dense.h5ad").filter(kept)).option("chunks", "64,20").save(path("dense2.h5ad"));
    writer(cells("csr.h5ad").filter("depth > 999")).save(path("none.h5ad"));
    var table = hdf5().options(Map.of("layout", "columns", "dataset", "/obs", "rowNames", "true"));
    writer(table.load(path("csr.h5ad"))).option("layout", "columns").save(path("obs.h5ad"));
    String judge =
        """
        def check(name, whole, mask):
            found, expected = load(name), whole[mask].copy()
            assert (type(found.X), found.X.dtype) == (type(expected.X), expected.X.dtype), name
            assert found.shape == expected.shape and (found.X != expected.X).sum() == 0, name
            pd.testing.assert_frame_equal(found.obs, expected.obs, check_categorical=mask.any())
            pd.testing.assert_index_equal(found.var_names, expected.var_names)
            return found.n_obs
        csr, dense = load("csr.h5ad"), load("dense.h5ad")
        kept = (csr.obs.kind != "B") & (csr.obs.depth > 2)
        pd.testing.assert_frame_equal(load("obs.h5ad").obs, csr.obs)
        print(check("csr2.h5ad", csr, kept), check("dense2.h5ad", dense, kept),
              check("none.h5ad", csr, kept & False), load("obs.h5ad").X,
              h5py.File("csr2.h5ad")["X/data"].compression)
        """;
    assertEquals("2220 2220 0 None gzip", Libhdf5.script(folder, PRELUDE + judge));
  }

  @Test
  void manyGenesAndLongAnnotationsAreKept() throws IOException {
    String input =
        """
        obs = pd.DataFrame({"note": [f"{i:>40000}" for i in range(12)]}, index=list("abcdefghijkl"))
        var = pd.DataFrame(index=pd.Index([f"peak{i}" for i in range(131_080)], name="peak"))
        anndata.AnnData(sp.eye(12, len(var), 2, format="csr"), obs, var).write_h5ad("wide.h5ad")
        """;
    Libhdf5.script(folder, PRELUDE + input);
    var options = Map.of("obs", "*", "rowNames", "true", "vector", "true", "columns", "2:131080");
    Dataset<Row> wide = hdf5().options(options).load(path("wide.h5ad"));
    assertTrue(wide.schema().json().length() < 2000);
    writer(wide).save(path("out.h5ad"));
    String judge =
        """
        found, expected = load("out.h5ad"), load("wide.h5ad")[:, 2:]
        pd.testing.assert_index_equal(found.var_names, expected.var_names)
        print(found.obs.equals(expected.obs), (found.X != expected.X).nnz)
        """;
    assertEquals("True 0", Libhdf5.script(folder, PRELUDE + judge));
  }

  @Test
  void thePathDecidesOnlyWhereTheFrameIsNoPlainMatrix() throws IOException {
    Dataset<Row> plain = SPARK.range(4).selectExpr("id as row", "array(int(id), 1) as values");
    writer(plain).save(path("folder.h5ad"));
    assertTrue(Files.isDirectory(folder.resolve("folder.h5ad")));
    writer(plain).option("singleFile", true).save(path("data.h5ad"));
    writer(plain).option("anndata", true).option("sparse", true).save(path("asked"));
    writer(plain.where("row > 1")).save(path("gaps.h5ad"));
    writer(plain.selectExpr("values", "nullif(row, 2) as n", "row * 10 as row_name"))
        .option("pack", true)
        .save(path("own.h5ad"));
    String judge =
        """
        asked, gaps, own = load("asked"), load("gaps.h5ad"), load("own.h5ad")
        print(list(h5py.File("data.h5ad")), asked.X.nnz, asked.X.dtype, list(asked.obs_names),
              gaps.X.tolist(), list(own.obs_names), own.obs.n.dtype, own.obs.n.isna().tolist())
        """;
    assertEquals(
        "['data'] 7 int32 ['0', '1', '2', '3'] [[2, 1], [3, 1]] ['0', '10', '20', '30'] Int64"
            + " [False, False, True, False]",
        Libhdf5.script(folder, PRELUDE + judge));

    String out = path("bad.h5ad");
    fails(() -> writer(plain.selectExpr("*", "current_date() as day")).save(out), "\"day\"");
    fails(() -> writer(plain.selectExpr("*", "string(null) as row_name")).save(out), "null");
    fails(() -> writer(plain.selectExpr("*", "1 as a")).mode("append").save(out), "append");
    fails(() -> writer(plain.selectExpr("*", "1 as a")).save(path("own.h5ad")), "already exists");
    assertTrue(Files.notExists(Path.of(out)));
  }
}
