package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Shuffled batches, from dense and sparse storage that libhdf5 and SciPy wrote. */
class BatchesTest {
  private static final int ROWS = 3000;
  private static final int COLS = 24;
  private static final BatchOptions SMALL = BatchOptions.defaults().memoryBytes(100_000);

  @TempDir static Path folder;
  private static Path path;

  @BeforeAll
  static void writeFile() throws IOException {
    path = folder.resolve("batches.h5");
    Libhdf5.script(
        path,
        """
        from scipy import sparse
        cells = np.arange(3000 * 24).reshape(3000, 24)
        x = sparse.csr_array(np.where(cells % 7 == 0, cells, 0))
        with h5py.File(path, "w") as file:
            file.create_dataset("dense", data=x.toarray(), dtype="f4", chunks=(10, 7), compression=1)
            file["csr/data"], file["csr/indices"], file["csr/indptr"] = x.data, x.indices, x.indptr
            file["csr"].attrs.update({"encoding-type": "csr_matrix", "shape": x.shape})
            file["large"] = 2**62 + np.arange(100)
        """);
  }

  private static Cells expected(long[] rows) {
    double[] cells =
        Arrays.stream(rows)
            .flatMap(row -> LongStream.range(row * COLS, (row + 1) * COLS))
            .mapToDouble(cell -> cell % 7 == 0 ? cell : 0)
            .toArray();
    return new Cells(rows.length, COLS, cells);
  }

  @Test
  void everyRowComesOnceAndReadsInEveryForm() throws IOException {
    for (String name : List.of("dense", "csr")) {
      LongStream.Builder seen = LongStream.builder();
      try (H5File file = H5File.open(path);
          RowBatches batches = file.matrix(name).rowBatches(SMALL.batchSize(128).seed(-3))) {
        for (int left = ROWS; batches.next(); left -= 128) {
          Cells cells = expected(batches.rowIndices());
          assertEquals(Math.min(128, left), batches.rows());
          Expect.matrix(cells, batches.readDense());
          CsrArray csr = batches.readCsr();
          var floats = new float[cells.values().length];
          Arrays.fill(floats, -1);
          assertEquals(cells.nonZeros(), csr.values().length);
          assertEquals(
              cells.nonZeros(),
              batches.readInto(DenseView.of(cells.rows(), COLS, floats).columnOrder()));
          for (int cell = 0; cell < floats.length; cell++) {
            assertEquals(cells.values()[cell], csr.get(cell / COLS, cell % COLS));
            assertEquals(cells.get(cell % cells.rows(), cell / cells.rows()), floats[cell]);
          }
          Arrays.stream(batches.rowIndices()).forEach(seen);
        }
        assertFalse(batches.next());
      }
      assertArrayEquals(LongStream.range(0, ROWS).toArray(), seen.build().sorted().toArray());
    }
  }

  @Test
  void theOrderIsThatOfRustAndBatchesCanBeSkipped() throws IOException {
    try (H5File file = H5File.open(path);
        RowBatches batches = file.matrix("dense").rowBatches(SMALL.seed(1).batchSize(5))) {
      assertTrue(batches.next());
      assertArrayEquals(new long[] {1022, 1830, 2737, 2203, 1025}, batches.rowIndices());
      for (int number = 0; batches.next(); number++) {
        if (number % 170 == 0) {
          Expect.matrix(expected(batches.rowIndices()), batches.readDense());
        }
      }
    }
  }

  @Test
  void largeIntegersStayExactAfterAReadAsDoubles() throws IOException {
    try (H5File file = H5File.open(path);
        RowBatches batches = file.matrix("large").rowBatches(SMALL)) {
      assertTrue(batches.next());
      assertEquals(0x1p62, batches.readDense().get(0, 0));
      var values = new long[64];
      batches.readInto(DenseView.of(64, 1, values));
      assertArrayEquals(
          batches.rowIndices(), Arrays.stream(values).map(value -> value - (1L << 62)).toArray());
    }
  }

  @Test
  void misuseIsRefusedAndAnInterruptLosesNoBatch() throws IOException {
    Expect.illegal(() -> SMALL.batchSize(0), "size of a batch");
    Expect.illegal(() -> SMALL.memoryBytes(0), "memory");
    RowBatches abandoned;
    try (H5File file = H5File.open(path)) {
      H5Matrix x = file.matrix("dense");
      Expect.failure(
          Kind.TOO_LARGE,
          x.rowBatches(SMALL.memoryBytes(9))::next,
          "batches.h5",
          "/dense",
          "memory bound");
      RowBatches batches = x.rowBatches(SMALL);
      assertThrows(IllegalStateException.class, batches::readDense);
      assertTrue(batches.next());
      Expect.failure(
          Kind.INVALID_ARGUMENT, () -> batches.readInto(DenseView.of(1, COLS, new double[COLS])));
      Thread.currentThread().interrupt();
      Expect.failure(Kind.CANCELLED, batches::readDense);
      Expect.failure(Kind.CANCELLED, batches::next);
      assertTrue(Thread.interrupted());
      Expect.matrix(expected(batches.rowIndices()), batches.readDense());
      batches.close();
      Expect.failure(Kind.CLOSED, batches::next, "batch reader");
      abandoned = x.rowBatches(SMALL);
      assertTrue(abandoned.next());
      assertEquals(64, abandoned.readCsr().rows());
    }
    Expect.failure(Kind.CLOSED, abandoned::readCsr, "file");
  }
}
