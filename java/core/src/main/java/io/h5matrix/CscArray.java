package io.h5matrix;

/**
 * A matrix of doubles or floats on the Java heap, as compressed sparse columns. The arrays are
 * exposed, never copied. In one that was read, the indices rise within each column, no value is
 * zero, and the arrays have no spare room.
 */
public final class CscArray {
  final Lines lines;
  private final int length;

  CscArray(Lines lines, long rows) {
    this.lines = lines;
    length = (int) rows;
  }

  /**
   * Makes a matrix of three arrays, without copying or changing them. Indices may be unsorted and
   * repeated, and values zero; repeats add up. The indices and values may have spare room at their
   * end.
   *
   * @param rows the number of rows
   * @param cols the number of columns
   * @param pointers where the entries of each column start, from 0, and then their count
   * @param indices the row of each entry
   * @param values the value of each entry
   * @return the matrix
   * @throws IllegalArgumentException if the arrays contradict each other or the shape
   */
  public static CscArray wrap(
      long rows, long cols, int[] pointers, int[] indices, double[] values) {
    DenseView.cells(rows, cols);
    return new CscArray(Lines.wrap(cols, rows, pointers, indices, values), rows);
  }

  /**
   * As {@link #wrap(long, long, int[], int[], double[])}, with floats. They are written as float32.
   *
   * @param rows the number of rows
   * @param cols the number of columns
   * @param pointers where the entries of each column start, from 0, and then their count
   * @param indices the row of each entry
   * @param values the value of each entry
   * @return the matrix
   * @throws IllegalArgumentException if the arrays contradict each other or the shape
   */
  public static CscArray wrap(long rows, long cols, int[] pointers, int[] indices, float[] values) {
    DenseView.cells(rows, cols);
    return new CscArray(Lines.wrap(cols, rows, pointers, indices, values), rows);
  }

  /** {@return the number of rows} */
  public long rows() {
    return length;
  }

  /** {@return the number of columns} */
  public long cols() {
    return lines.count();
  }

  /**
   * Gives one cell.
   *
   * @param row the row, from 0
   * @param col the column, from 0
   * @return the value
   * @throws IndexOutOfBoundsException if the cell lies outside the matrix
   */
  public double get(long row, long col) {
    DenseArray.checkCell(row, col, rows(), cols());
    return lines.get((int) col, (int) row);
  }

  /** {@return the number of cells that are not zero; NaN counts} */
  public long nonZeros() {
    return lines.nonZeros();
  }

  /** {@return where the entries of each column start, and then their count} */
  public int[] pointers() {
    return lines.pointers;
  }

  /** {@return the row of each entry} */
  public int[] indices() {
    return lines.indices;
  }

  /** {@return the type of the values: {@code FLOAT64}, unless floats were given or asked for} */
  public ElementType type() {
    return lines.type();
  }

  /**
   * Gives the value of each entry.
   *
   * @return the doubles
   * @throws IllegalStateException if the {@linkplain #type values are floats}
   */
  public double[] values() {
    return lines.doubles();
  }

  /**
   * Gives the value of each entry.
   *
   * @return the floats
   * @throws IllegalStateException if the {@linkplain #type values are doubles}
   */
  public float[] floatValues() {
    return lines.floats();
  }
}
