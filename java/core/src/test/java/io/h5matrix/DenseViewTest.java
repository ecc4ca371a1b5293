package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import org.junit.jupiter.api.Test;

class DenseViewTest {
  @Test
  void aViewMustFitItsArray() {
    Expect.illegal(() -> DenseView.of(3, 4, new double[11]), "3 x 4", "12", "11");
    Expect.illegal(() -> DenseView.of(-1, 4, new float[11]), "-1 x 4");
    Expect.illegal(() -> DenseView.of(1L << 32, 1L << 32, new int[1]), "4294967296");

    DenseView view = DenseView.of(3, 4, new long[15]);
    assertEquals(3, view.rowOrder(1, 5).rows());
    Expect.illegal(() -> view.rowOrder(2, 5), "needs 16 cells", "15");
    Expect.illegal(() -> view.rowOrder(-1, 4), "offset -1");
    Expect.illegal(() -> view.rowOrder(0, 3), "leading dimension 3", "row");
    Expect.illegal(() -> view.rowOrder(Integer.MAX_VALUE, Integer.MAX_VALUE), "needs 6442450945");
    assertEquals(4, view.columnOrder(0, 4).cols());
    Expect.illegal(() -> view.columnOrder(1, 4), "needs 16 cells");
    Expect.illegal(() -> view.columnOrder(0, 2), "leading dimension 2", "column");
  }

  @Test
  void everyRowMustBeThereAndLongEnough() {
    double[] row = new double[2];
    Expect.illegal(() -> DenseView.of(2, 2, new double[][] {row}), "2 rows", "given 1");
    Expect.illegal(() -> DenseView.of(2, 2, new double[][] {row, null}), "row 1 is null");
    Expect.illegal(() -> DenseView.of(2, 2, new double[][] {row, {1}}), "row 1 has 1 cells");
    Expect.illegal(() -> DenseView.ofColumns(3, 1, new double[][] {row}), "column 0 has 2 cells");
    Expect.illegal(() -> DenseView.ofBlocks(2, 2, new double[][] {row, row}, 3), "block 0");
    Expect.illegal(() -> DenseView.ofBlocks(2, 2, new double[][] {row, row}, 0), "0 cells");
    Expect.illegal(() -> DenseView.of(1, 2, new double[][] {row}).columnOrder(), "several arrays");
  }

  @Test
  void aBufferMustBeDirectTypedAndInNativeOrder() {
    ByteBuffer bytes = ByteBuffer.allocateDirect(32).order(ByteOrder.nativeOrder());
    Expect.illegal(() -> DenseView.of(2, 2, bytes.asCharBuffer()), "shorts or bytes");
    Expect.illegal(() -> DenseView.of(2, 2, DoubleBuffer.allocate(4)), "not direct");
    Expect.illegal(() -> DenseView.of(2, 2, bytes.asDoubleBuffer().position(1)), "has 3");
    Expect.illegal(() -> DenseView.of(2, 2, bytes.asDoubleBuffer().limit(2)), "has 2");
    boolean big = ByteOrder.nativeOrder() == ByteOrder.BIG_ENDIAN;
    bytes.order(big ? ByteOrder.LITTLE_ENDIAN : ByteOrder.BIG_ENDIAN);
    Expect.illegal(() -> DenseView.of(2, 2, bytes.asIntBuffer()), "byte order", "nativeOrder()");
    Expect.illegal(() -> DenseView.of(2, 2, bytes.asShortBuffer()), "byte order");
    assertEquals(ElementType.UINT8, DenseView.of(4, 8, bytes).unsigned().type());
    Expect.illegal(() -> DenseView.of(1, 1, new float[1]).unsigned(), "FLOAT32");
  }

  @Test
  void aWrappedArrayIsSharedAndCounted() {
    double[] values = {0, -0.0, Double.NaN, 4, 0, 6};
    DenseArray matrix = DenseArray.wrap(2, 3, values);
    assertSame(values, matrix.arrays()[0]);
    assertEquals(4, matrix.get(1, 0));
    assertEquals(3, matrix.nonZeros());
    values[0] = 1;
    assertEquals(4, matrix.nonZeros());
    assertThrows(IndexOutOfBoundsException.class, () -> matrix.get(0, 3));
    assertThrows(IndexOutOfBoundsException.class, () -> matrix.get(1, -1));
    Expect.illegal(() -> DenseArray.wrap(2, 2, values), "2 x 2", "6");
  }
}
