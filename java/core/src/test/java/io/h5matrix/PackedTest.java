package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Packed arrays of matrices that libhdf5 wrote. */
class PackedTest {
  @TempDir static Path folder;
  private static Cells cells;

  @BeforeAll
  static void writeFile() throws IOException {
    cells = Cells.random(new Random(7), 3000, 41);
    new Libhdf5(folder)
        .add(folder.resolve("in.h5"), "x", "<f8", cells, Libhdf5.gzipChunks(500, 41))
        .write();
  }

  /** The file is closed before the array is used. */
  private static PackedArray pack(PackOptions options) throws H5Exception {
    try (H5File file = H5File.open(folder.resolve("in.h5"))) {
      return file.matrix().readPacked(options);
    }
  }

  private static double[] product(Cells matrix, double[] x) {
    return Arrays.stream(matrix.toRows())
        .mapToDouble(
            row -> IntStream.range(0, x.length).mapToDouble(col -> row[col] * x[col]).sum())
        .toArray();
  }

  @Test
  void cellsColumnsAndTilesComeBack() throws IOException {
    try (PackedArray packed = pack(PackOptions.defaults());
        PackedArray lowBlocks =
            pack(PackOptions.defaults().maxBlockRows(16).scratchBytes(1 << 16))) {
      assertTrue(packed.byteSize() < 2L * cells.values().length, "one byte holds each value");
      assertTrue(lowBlocks.byteSize() > packed.byteSize());
      for (PackedArray x : List.of(packed, lowBlocks)) {
        assertArrayEquals(
            new long[] {3000, 41, cells.nonZeros()}, new long[] {x.rows(), x.cols(), x.nonZeros()});
        assertEquals(cells.get(2999, 40), x.get(2999, 40));
        assertArrayEquals(cells.transposed().toRows()[17], x.column(17));
        Cells tile = cells.slice(100, 2100, 3, 30);
        for (Memory memory : Memory.everyForm(new Random(8), 2000, 27)) {
          if (memory.view().type() == ElementType.FLOAT64) {
            assertEquals(tile.nonZeros(), x.tileInto(100, 3, memory.view()));
            assertArrayEquals(memory.expected(tile), memory.contents(), memory.name());
          } else {
            Expect.illegal(() -> x.tileInto(100, 3, memory.view()), "doubles");
          }
        }
      }
    }
  }

  @Test
  void productsAreThoseOfTheDenseMatrix() throws IOException {
    Random random = new Random(9);
    double[] perCol = random.ints(41, -9, 9).asDoubleStream().toArray();
    double[] perRow = random.ints(3000, -9, 9).asDoubleStream().toArray();
    try (PackedArray a = pack(PackOptions.defaults())) {
      assertArrayEquals(product(cells, perCol), a.mulVec(perCol), 0);
      assertArrayEquals(product(cells.transposed(), perRow), a.vecMul(perRow), 0);
      a.mulVec(perCol, perRow);
      assertArrayEquals(product(cells, perCol), perRow, 0);
      a.vecMul(perRow, perCol);
      assertArrayEquals(product(cells.transposed(), perRow), perCol, 0);
    }
  }

  @Test
  void badCallsAreRefused() throws IOException {
    PackedArray a = pack(PackOptions.defaults());
    assertThrows(IndexOutOfBoundsException.class, () -> a.get(-1, 0));
    assertThrows(IndexOutOfBoundsException.class, () -> a.column(41));
    assertThrows(
        IndexOutOfBoundsException.class,
        () -> a.tileInto(2999, 0, DenseView.of(2, 1, new double[2])));
    Expect.illegal(() -> a.mulVec(new double[3]), "3 entries", "41 columns");
    Expect.illegal(() -> a.vecMul(new double[3000], new double[3]), "result");
    var readOnly =
        ByteBuffer.allocateDirect(8)
            .order(ByteOrder.nativeOrder())
            .asDoubleBuffer()
            .asReadOnlyBuffer();
    Expect.illegal(() -> a.tileInto(0, 0, DenseView.of(1, 1, readOnly)), "read-only");
    Expect.illegal(() -> PackOptions.defaults().scratchBytes(0), "positive");
    a.close();
    a.close();
    Expect.unchecked(Kind.CLOSED, () -> a.get(0, 0), "in.h5: the packed array is closed");
    Expect.unchecked(Kind.CLOSED, () -> a.mulVec(new double[41]));
    try (H5File file = H5File.open(folder.resolve("in.h5"))) {
      Expect.failure(
          Kind.CANCELLED, file.matrix().progress((done, total) -> false)::readPacked, "/x");
    }
  }
}
