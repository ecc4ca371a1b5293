package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** CSR, CSC and selections, from dense and sparse storage that libhdf5 and SciPy wrote. */
class SparseTest {
  private static final int ROWS = 300;
  private static final int COLS = 70;
  private static final List<String> STORAGES = List.of("dense", "csr", "csc", "untidy");

  @TempDir static Path folder;
  private static Cells cells;
  private static H5File file;

  @BeforeAll
  static void writeFile() throws IOException {
    Random random = new Random(5);
    double[] values = new double[ROWS * COLS];
    Arrays.setAll(values, cell -> random.nextInt(10) == 0 ? 1 + random.nextInt(90) : 0);
    values[3] = Double.NaN;
    cells = new Cells(ROWS, COLS, values);
    Path path = folder.resolve("sparse.h5");
    new Libhdf5(folder).add(path, "dense", "<f4", cells, Libhdf5.gzipChunks(32, 16)).write();
    Libhdf5.script(
        path,
        """
        from scipy import sparse
        file = h5py.File(path, "a")
        def group(name, form, shape, data, indices, indptr):
            for key, array in dict(data=data, indices=indices, indptr=indptr).items():
                file[f"{name}/{key}"] = array
            file[name].attrs.update({"encoding-type": form + "_matrix", "shape": shape})
        for x in sparse.csc_array(file["dense"][...]), sparse.csr_array(file["dense"][...]):
            group(x.format, x.format, x.shape, x.data, x.indices, x.indptr)
        # Each row backwards, and each entry as two halves and a zero.
        order = np.concatenate([np.arange(a, b)[::-1] for a, b in zip(x.indptr, x.indptr[1:])])
        halves = np.stack([x.data[order] / 2, np.zeros(x.nnz), x.data[order] / 2], 1).ravel()
        group("untidy", "csr", x.shape, halves, x.indices[order].repeat(3), 3 * x.indptr)
        group("outside", "csr", (2, 3), [1, 1], [0, 3], [0, 1, 2])
        n = 5_000_000
        group("bands", "csr", (n // 5, 9), np.arange(1, n + 1, dtype="f4"), np.arange(n, dtype="i4") % 5, np.arange(0, n + 1, 5))
        file.create_dataset("unwritten", (2**20, 2**30), "f4", chunks=(32, 2**15), compression=1)[5, 2**30 - 1] = 4
        tall = file.create_dataset("tall", (2 * 10**9, 3), "i4", chunks=(1000, 2), compression=1)
        tall[7, 2], tall[1_999_995_000:] = -1, np.arange(15_000).reshape(5000, 3) % 7
        file.create_dataset("filled", (2**20, 2**20), "f8", chunks=(8, 8), fillvalue=1)
        file.create_dataset("too_wide", (1, 2**31), "f8", chunks=(1, 8))
        file["full"], file["no_rows"] = np.ones((50, 50)), np.ones((0, 4))
        # The guess looks at the middle rows.
        middle = np.zeros((2000, 100))
        middle[1000:1400] = 1
        file["seems_dense"], file["seems_sparse"] = middle, 1 - middle
        file.close()
        """);
    file = H5File.open(path, OpenOptions.defaults().maxExpansion(Long.MAX_VALUE));
  }

  @AfterAll
  static void close() throws IOException {
    file.close();
  }

  private static void expectLines(Cells expected, int[] pointers, int[] indices, double[] values) {
    int[] places =
        IntStream.range(0, expected.values().length)
            .filter(at -> expected.values()[at] != 0)
            .toArray();
    assertArrayEquals(Arrays.stream(places).map(at -> at % expected.cols()).toArray(), indices);
    assertArrayEquals(
        Arrays.stream(places).mapToDouble(at -> expected.values()[at]).toArray(), values);
    assertArrayEquals(
        IntStream.rangeClosed(0, expected.rows())
            .map(row -> (int) expected.slice(0, row, 0, expected.cols()).nonZeros())
            .toArray(),
        pointers);
  }

  private static void expectEveryRead(Cells expected, H5Matrix matrix) throws H5Exception {
    Expect.matrix(expected, matrix.readDense());
    CsrArray csr = matrix.readCsr();
    CscArray csc = matrix.readCsc();
    expectLines(expected, csr.pointers(), csr.indices(), csr.values());
    expectLines(expected.transposed(), csc.pointers(), csc.indices(), csc.values());
    assertArrayEquals(
        new long[] {expected.rows(), expected.cols(), expected.nonZeros()},
        new long[] {csr.rows(), csr.cols(), csr.nonZeros()});
    assertArrayEquals(
        new long[] {expected.rows(), expected.cols(), expected.nonZeros()},
        new long[] {csc.rows(), csc.cols(), csc.nonZeros()});
    for (int row = 0; row < expected.rows(); row++) {
      for (int col = 0; col < expected.cols(); col++) {
        assertEquals(expected.get(row, col), csr.get(row, col));
        assertEquals(expected.get(row, col), csc.get(row, col));
      }
    }
    try (RowBlocks blocks = matrix.rowBlocks(7)) {
      while (blocks.next()) {
        int first = (int) blocks.firstRow();
        Cells block = expected.slice(first, first + (int) blocks.rows(), 0, expected.cols());
        CsrArray rows = blocks.readCsr();
        expectLines(block, rows.pointers(), rows.indices(), rows.values());
        Expect.matrix(block, blocks.readDense());
      }
    }
  }

  private static Cells rowsOf(Cells source, long[] rows) {
    double[][] all = source.toRows();
    return new Cells(
        rows.length,
        source.cols(),
        Arrays.stream(rows)
            .boxed()
            .flatMapToDouble(row -> Arrays.stream(all[row.intValue()]))
            .toArray());
  }

  @Test
  void everyStorageReadsInEveryForm() throws IOException {
    Random random = new Random(6);
    for (String storage : STORAGES) {
      H5Matrix x = file.matrix(storage);
      assertEquals(!storage.equals("dense"), x.isSparse());
      expectEveryRead(cells, x);
      expectEveryRead(cells.transposed(), x.transposed().threads(1));
      expectEveryRead(cells.slice(10, 200, 0, COLS), x.slice(10, 200, 0, COLS));
      expectEveryRead(cells.slice(10, 200, 5, 33), x.slice(10, 200, 5, 33));
      expectEveryRead(cells.slice(7, 7, 0, COLS), x.selectRows(new long[0]));
      long[] rows = random.longs(90, 0, ROWS).toArray();
      long[] cols = random.longs(90, 0, COLS).toArray();
      expectEveryRead(rowsOf(cells, rows), x.selectRows(rows));
      expectEveryRead(
          rowsOf(rowsOf(cells, rows).transposed(), cols).transposed(),
          x.selectRows(rows).selectCols(cols));
    }
    expectEveryRead(new Cells(0, 4, new double[0]), file.matrix("no_rows"));
  }

  @Test
  void severalBandsAndBlocksJoinUp() throws IOException {
    CsrArray whole = file.matrix("bands").readCsr();
    assertArrayEquals(
        IntStream.rangeClosed(1, 5_000_000).asDoubleStream().toArray(), whole.values());
    assertArrayEquals(
        IntStream.rangeClosed(0, 1_000_000).map(row -> 5 * row).toArray(), whole.pointers());
    assertArrayEquals(IntStream.range(0, 5_000_000).map(at -> at % 5).toArray(), whole.indices());
    long entries = 0;
    try (RowBlocks blocks = file.matrix("bands").csrBlocks()) {
      while (blocks.next()) {
        CsrArray block = blocks.readCsr();
        assertTrue(block.rows() < whole.rows());
        assertEquals(whole.get(blocks.firstRow(), 4), block.get(0, 4));
        entries += block.nonZeros();
      }
    }
    assertEquals(whole.nonZeros(), entries);
  }

  @Test
  void theAutomaticReadGivesTheSmallerForm() throws IOException {
    for (String storage : STORAGES) {
      var csr = (CsrArray) file.matrix(storage).readAuto();
      expectLines(cells, csr.pointers(), csr.indices(), csr.values());
    }
    assertEquals(2500, ((DenseArray) file.matrix("full").readAuto()).nonZeros());

    H5Matrix seemsDense = file.matrix("seems_dense");
    assertEquals(200_000, seemsDense.estimateNonZeros());
    var converted = (CsrArray) seemsDense.readAuto();
    expectLines(
        Cells.of(seemsDense.readDense()),
        converted.pointers(),
        converted.indices(),
        converted.values());
    assertEquals(0, file.matrix("seems_sparse").estimateNonZeros());
    assertEquals(160_000, ((DenseArray) file.matrix("seems_sparse").readAuto()).nonZeros());

    DenseOrCsr unwritten = file.matrix("unwritten").readAuto();
    assertEquals(1, unwritten.nonZeros());
    assertEquals(4, unwritten.get(5, (1 << 30) - 1));
  }

  @Test
  void theColumnsOfATallDatasetNeedNoPointerForEachRow() throws IOException {
    H5Matrix tall = file.matrix("tall");
    CscArray csc = tall.readCsc();
    CsrArray picked = tall.selectCols(new long[] {2, 0}).transposed().readCsr();
    assertArrayEquals(new int[] {0, 4285, 8571, 12_858}, csc.pointers());
    assertArrayEquals(new int[] {0, 4287, 8572}, picked.pointers());
    assertEquals(-1, csc.get(7, 2));
    for (int cell = 0; cell < 15_000; cell++) {
      long row = 1_999_995_000L + cell / 3;
      assertEquals(cell % 7, csc.get(row, cell % 3));
      assertEquals(csc.get(row, 2), picked.get(0, row));
    }
  }

  @Test
  void moreNonZerosThanAnArrayHoldsAskForRowBlocks() throws IOException {
    int count = (int) cells.nonZeros();
    for (String storage : STORAGES) {
      H5Matrix x = file.matrix(storage);
      assertEquals(count, new SparseReader(x, count).readCsr().nonZeros());
      assertEquals(count, new SparseReader(x, count).readCsc().nonZeros());
      Expect.failure(
          Kind.TOO_LARGE,
          new SparseReader(x, count - 1)::readCsr,
          "sparse.h5: /" + storage,
          "more than " + (count - 1) + " non-zeros",
          "row blocks");
      Expect.failure(Kind.TOO_LARGE, new SparseReader(x, count - 1)::readCsc, "row blocks");
    }
    Expect.failure(
        Kind.TOO_LARGE, new SparseReader(file.matrix("seems_sparse"), 1000)::readCsr, "row blocks");
    Expect.failure(Kind.TOO_LARGE, file.matrix("filled")::readCsr, "/filled", "-Xmx", "row blocks");
    Expect.failure(
        Kind.TOO_LARGE, file.matrix("too_wide")::readCsr, "/too_wide", "int pointers and indices");
    Expect.failure(Kind.TOO_LARGE, file.matrix("unwritten")::readCsc, "/unwritten", "-Xmx");
  }

  @Test
  void badInputIsRefused() throws IOException {
    H5Matrix x = file.matrix("csr");
    Expect.failure(Kind.OUT_OF_RANGE, () -> x.selectRows(new long[] {ROWS}), "/csr", "row 300");
    Expect.failure(Kind.OUT_OF_RANGE, () -> x.selectCols(new long[] {-1}), "negative");
    assertThrows(NullPointerException.class, () -> x.selectRows(null));
    Expect.failure(
        Kind.CORRUPT, file.matrix("outside")::readCsr, "/outside/indices", "index 1 is 3");
    Expect.failure(Kind.CANCELLED, x.progress((done, total) -> false)::readCsr, "/csr");
    assertThrows(
        UnsupportedOperationException.class,
        x.progress(
                (done, total) -> {
                  throw new UnsupportedOperationException();
                })
            ::readCsr);
    assertThrows(IndexOutOfBoundsException.class, () -> x.readCsr().get(0, COLS));
  }

  @Test
  void wrappingCopiesAndChangesNothing() {
    int[] pointers = {0, 3, 5};
    int[] indices = {2, 0, 2, 1, 1, 99};
    double[] values = {1, 0, 2, 4, -4, 99};
    CsrArray csr = CsrArray.wrap(2, 3, pointers, indices, values);
    assertSame(pointers, csr.pointers());
    assertSame(indices, csr.indices());
    assertSame(values, csr.values());
    assertArrayEquals(new int[] {2, 0, 2, 1, 1, 99}, indices);
    assertEquals(3, csr.get(0, 2));
    assertEquals(1, csr.nonZeros());
    assertEquals(3, CscArray.wrap(3, 2, pointers, indices, values).get(2, 0));
    assertEquals(
        1, CsrArray.wrap(1, 2, new int[] {0, 2}, new int[] {0, 1}, new double[] {0, 5}).nonZeros());

    Expect.illegal(() -> CsrArray.wrap(3, 3, pointers, indices, values), "3 pointers instead of 4");
    Expect.illegal(() -> CsrArray.wrap(2, 2, pointers, indices, values), "index 0 is 2");
    Expect.illegal(() -> CsrArray.wrap(2, 3, new int[] {0, 3, 2}, indices, values), "pointer 2");
    Expect.illegal(() -> CsrArray.wrap(2, 3, new int[] {1, 3, 5}, indices, values), "pointer 0");
    Expect.illegal(() -> CsrArray.wrap(2, 3, pointers, indices, new double[4]), "4 values");
    Expect.illegal(() -> CsrArray.wrap(2, 1L << 31, pointers, indices, values), "int indices");
    Expect.illegal(() -> CsrArray.wrap(-1, 3, new int[0], indices, values), "shape");
  }
}
