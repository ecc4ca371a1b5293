package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** anndata judges what is written from arrays and from matrices. */
class AnnDataTest {
  private static final WriteOptions PLAIN = WriteOptions.defaults();

  @TempDir Path folder;

  private void python(String code) throws IOException {
    String start =
        """
        import anndata, os, pandas as pd, scipy.sparse
        sys.path.insert(0, %s)
        from h5ad import *
        os.chdir(path)
        """;
    String scripts = "r'" + System.getProperty("test.scripts") + "'";
    Libhdf5.script(folder, start.formatted(scripts) + code);
  }

  @Test
  void aSubsetTakesAllPartsAlong() throws IOException {
    python("save(example(sparse(CELLS, GENES)), 'in.h5ad')");
    try (H5File file = H5File.open(folder.resolve("in.h5ad"));
        H5Writer out = H5Writer.create(folder.resolve("out.h5ad"))) {
      H5Matrix cells =
          file.matrix("*").selectRows(new long[] {9, 2, 2}).selectCols(new long[] {7, 0});
      out.writeAnnData("/", cells, PLAIN.gzip(1));
      out.annData("/").write("layers/again", cells, PLAIN);
      Expect.failure(Kind.INVALID_ARGUMENT, () -> out.delete("/X/indptr"), "csr_matrix");
      out.commitWithoutSync();
    }
    python(
        """
        expected = load('in.h5ad')[[9, 2, 2], [7, 0]].copy()
        expected.layers['again'] = expected.X
        assert_same(load('out.h5ad'), expected)
        """);
  }

  @Test
  void aFileWithoutXIsSubsetAndGainsRawAndAFrame() throws IOException {
    python("save(anndata.AnnData(None, frame('c', 4), frame('g', 3)), 'in.h5ad')");
    TableBlock ranks = TableBlock.empty().with("rank", Column.of(new int[] {2, 1}));
    try (H5File file = H5File.open(folder.resolve("in.h5ad"));
        H5Writer out = H5Writer.create(folder.resolve("out.h5ad"))) {
      out.writeAnnData("/", file.matrix("/").selectRows(new long[] {3, 0}), PLAIN);
      AnnDataWriter cells = out.annData("/");
      Expect.failure(
          Kind.INVALID_ARGUMENT, () -> cells.writeTable("obsm/t", ranks, PLAIN), "names of obs");
      cells.writeTable("obsm/t", ranks.withIndex("_index", Column.of(List.of("c3", "c0"))), PLAIN);
      cells.write("raw/X", DenseView.of(2, 1, new float[] {5, 6}), PLAIN);
      out.commitWithoutSync();
    }
    python(
        """
        expected = load('in.h5ad')[[3, 0]].copy()
        expected.obsm['t'] = pd.DataFrame({'rank': np.int32([2, 1])}, expected.obs_names)
        expected.raw = anndata.AnnData(np.float32([[5], [6]]))
        assert_same(load('out.h5ad'), expected)
        """);
  }

  @Test
  void arraysBecomeAnAnnDataThatCanGrow() throws IOException {
    TableBlock obs = TableBlock.empty().with("depth", Column.of(new int[] {4, 9}));
    DenseView row = DenseView.of(1, 3, new float[] {0, 0, 8});
    try (H5Writer out = H5Writer.create(folder.resolve("out.h5ad"))) {
      Expect.failure(Kind.WRONG_KIND, () -> out.annData("/"), "not an AnnData");
      AnnDataWriter cells = out.createAnnData("/", 2, 3, obs, null, PLAIN);
      cells.write("X", DenseView.of(2, 3, new float[] {1, 0, 0, 0, 2, 0}), PLAIN.sparse());
      int[] pointers = {0, 1, 2, 2};
      cells.write(
          "varp/rows", CsrArray.wrap(3, 3, pointers, new int[] {2, 0}, new double[] {5, 6}), PLAIN);
      cells.write(
          "varp/cols", CscArray.wrap(3, 3, pointers, new int[] {2, 0}, new double[] {5, 6}), PLAIN);
      cells.write("uns/fit/seed", new long[0], DenseView.of(1, 1, new int[] {7}), PLAIN);
      cells.writeText("uns/fit/name", "größe", PLAIN);
      cells.writeStrings("uns/tags", List.of("a", "b"), PLAIN);
      Expect.failure(
          Kind.INVALID_ARGUMENT,
          () -> cells.write("obsm/short", row, PLAIN),
          "/obsm/short",
          "obs has 2 rows");

      out.extend("/X").append(row);
      Expect.failure(Kind.INVALID_ARGUMENT, out::commit, "/X", "obs has 2 rows");
      TableBlock longer = TableBlock.empty().with("depth", Column.of(new int[] {4, 9, 1}));
      Column numbers = Column.of(new int[] {0, 1, 2});
      cells.writeTable("obs", longer.withIndex("_index", numbers), PLAIN.replace());
      out.commitWithoutSync();
    }
    python(
        """
        x = scipy.sparse.csr_matrix(np.diag(np.float32([1, 2, 8])))
        graph = scipy.sparse.csr_matrix([[0, 0, 5.0], [6, 0, 0], [0, 0, 0]])
        uns = {'fit': {'seed': 7, 'name': 'größe'}, 'tags': np.array(['a', 'b'])}
        expected = anndata.AnnData(x, {'depth': np.int32([4, 9, 1])}, varp={'rows': graph, 'cols': graph.T}, uns=uns)
        assert_same(load('out.h5ad'), expected)
        """);
  }
}
