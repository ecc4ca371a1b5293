package io.h5matrix;

import java.util.Objects;

/**
 * A matrix that is kept compressed, without loss, outside the Java heap. It is immutable, may be
 * shared among threads, and stays usable after its file is closed.
 *
 * <pre>{@code
 * try (PackedArray a = file.matrix("/data").readPacked()) {
 *   double[] gradient = a.vecMul(residuals);
 * }
 * }</pre>
 *
 * <p>It uses off-heap memory, so close it. Otherwise the memory is freed only when the garbage
 * collector happens to find the array unreachable. No call does I/O, so none has a checked
 * exception. After the close, those that need the cells throw an {@link H5RuntimeException} of the
 * kind {@code CLOSED}.
 */
public final class PackedArray implements AutoCloseable {
  private final Handle handle;
  private final long rows;
  private final long cols;
  private final long nonZeros;
  private final long byteSize;

  PackedArray(String file, Wire.OpenedPacked packed) {
    handle = new Handle(packed.id(), file, "packed array");
    rows = packed.rows();
    cols = packed.cols();
    nonZeros = packed.nonZeros();
    byteSize = packed.byteSize();
  }

  /** {@return the number of rows} */
  public long rows() {
    return rows;
  }

  /** {@return the number of columns} */
  public long cols() {
    return cols;
  }

  /** {@return the number of cells that are not zero; NaN counts, and -0.0 does not} */
  public long nonZeros() {
    return nonZeros;
  }

  /** {@return all the memory that it holds, in bytes, with headers and tables} */
  public long byteSize() {
    return byteSize;
  }

  /**
   * Gives one cell. For many, columns and tiles are far faster.
   *
   * @param row the row, from 0
   * @param col the column, from 0
   * @return the value
   * @throws IndexOutOfBoundsException if the cell lies outside the matrix
   */
  public double get(long row, long col) {
    DenseArray.checkCell(row, col, rows, cols);
    return unchecked(() -> Native.packedCell(handle, row, col));
  }

  /**
   * Unpacks one column.
   *
   * @param col the column, from 0
   * @return its cells
   * @throws IndexOutOfBoundsException if there is no such column
   */
  public double[] column(long col) {
    Objects.checkIndex(col, cols);
    double[] cells = vector(rows);
    tileInto(0, col, DenseView.of(rows, 1, cells));
    return cells;
  }

  /**
   * Unpacks a rectangle into your own array or buffer, in parallel.
   *
   * @param row the first row
   * @param col the first column
   * @param target a view of doubles, which has the rectangle's shape
   * @return the number of its cells that are not zero
   * @throws IndexOutOfBoundsException if the rectangle does not lie within the matrix
   * @throws IllegalArgumentException if the view is read-only, or of another type
   */
  public long tileInto(long row, long col, DenseView target) {
    Objects.checkFromIndexSize(row, target.rows(), rows);
    Objects.checkFromIndexSize(col, target.cols(), cols);
    if (target.type() != ElementType.FLOAT64 || target.isReadOnly()) {
      throw new IllegalArgumentException("a tile needs a view of doubles that is not read-only");
    }
    return unchecked(() -> Native.packedTile(handle, row, col, target));
  }

  /**
   * Computes {@code A x} in parallel, without unpacking. The result is that of the dense product up
   * to rounding, and does not depend on the number of threads.
   *
   * @param x one number for each column
   * @return one number for each row
   * @throws IllegalArgumentException if the vector has another length
   */
  public double[] mulVec(double[] x) {
    return multiply(x, vector(rows), false);
  }

  /**
   * As {@link #mulVec(double[])}, into your own array.
   *
   * @param x one number for each column
   * @param out is set to one number for each row; it may be {@code x}
   * @throws IllegalArgumentException if an array has another length
   */
  public void mulVec(double[] x, double[] out) {
    multiply(x, out, false);
  }

  /**
   * Computes {@code x A}, as {@link #mulVec(double[])} does {@code A x}.
   *
   * @param x one number for each row
   * @return one number for each column
   * @throws IllegalArgumentException if the vector has another length
   */
  public double[] vecMul(double[] x) {
    return multiply(x, vector(cols), true);
  }

  /**
   * As {@link #vecMul(double[])}, into your own array.
   *
   * @param x one number for each row
   * @param out is set to one number for each column; it may be {@code x}
   * @throws IllegalArgumentException if an array has another length
   */
  public void vecMul(double[] x, double[] out) {
    multiply(x, out, true);
  }

  /** Frees the memory. Calls that are running finish, and a second close does nothing. */
  @Override
  public void close() {
    handle.close();
  }

  private double[] multiply(double[] x, double[] out, boolean fromLeft) {
    checkLength("vector", x, fromLeft);
    checkLength("result", out, !fromLeft);
    return unchecked(
        () -> {
          Native.packedProduct(handle, x, out, fromLeft);
          return out;
        });
  }

  private void checkLength(String name, double[] array, boolean perRow) {
    if (array.length != (perRow ? rows : cols)) {
      throw new IllegalArgumentException(
          "the %s has %d entries, but the matrix has %s"
              .formatted(name, array.length, perRow ? rows + " rows" : cols + " columns"));
    }
  }

  private double[] vector(long length) {
    if (length > DenseArray.LONGEST_ARRAY || !Heap.holds(length, Double.BYTES)) {
      String cause = handle.file() + ": " + length + " numbers exceed a Java array or the heap";
      throw new H5RuntimeException(new H5Exception(H5Exception.Kind.TOO_LARGE, cause));
    }
    return new double[(int) length];
  }

  private static <T> T unchecked(Reading.Call<T> call) {
    try {
      return call.run();
    } catch (H5Exception e) {
      throw new H5RuntimeException(e);
    }
  }
}
