package io.h5matrix;

/**
 * A matrix of doubles or floats on the Java heap, as compressed sparse rows. The arrays are
 * exposed, never copied. In one that was read, the indices rise within each row, no value is zero,
 * and the arrays have no spare room.
 */
public final class CsrArray implements DenseOrCsr {
  final Lines lines;
  private final int length;

  CsrArray(Lines lines, long cols) {
    this.lines = lines;
    length = (int) cols;
  }

  /**
   * Makes a matrix of three arrays, without copying or changing them. Indices may be unsorted and
   * repeated, and values zero; repeats add up. The indices and values may have spare room at their
   * end.
   *
   * @param rows the number of rows
   * @param cols the number of columns
   * @param pointers where the entries of each row start, from 0, and then their count
   * @param indices the column of each entry
   * @param values the value of each entry
   * @return the matrix
   * @throws IllegalArgumentException if the arrays contradict each other or the shape
   */
  public static CsrArray wrap(
      long rows, long cols, int[] pointers, int[] indices, double[] values) {
    DenseView.cells(rows, cols);
    return new CsrArray(Lines.wrap(rows, cols, pointers, indices, values), cols);
  }

  /**
   * As {@link #wrap(long, long, int[], int[], double[])}, with floats. They are written as float32.
   *
   * @param rows the number of rows
   * @param cols the number of columns
   * @param pointers where the entries of each row start, from 0, and then their count
   * @param indices the column of each entry
   * @param values the value of each entry
   * @return the matrix
   * @throws IllegalArgumentException if the arrays contradict each other or the shape
   */
  public static CsrArray wrap(long rows, long cols, int[] pointers, int[] indices, float[] values) {
    DenseView.cells(rows, cols);
    return new CsrArray(Lines.wrap(rows, cols, pointers, indices, values), cols);
  }

  @Override
  public long rows() {
    return lines.count();
  }

  @Override
  public long cols() {
    return length;
  }

  @Override
  public double get(long row, long col) {
    DenseArray.checkCell(row, col, rows(), cols());
    return lines.get((int) row, (int) col);
  }

  @Override
  public long nonZeros() {
    return lines.nonZeros();
  }

  /** {@return where the entries of each row start, and then their count} */
  public int[] pointers() {
    return lines.pointers;
  }

  /** {@return the column of each entry} */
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
