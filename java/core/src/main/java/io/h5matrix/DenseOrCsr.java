package io.h5matrix;

/** The result of {@link H5Matrix#readAuto}: a {@link DenseArray} or a {@link CsrArray}. */
public sealed interface DenseOrCsr permits DenseArray, CsrArray {
  /** {@return the number of rows} */
  long rows();

  /** {@return the number of columns} */
  long cols();

  /**
   * Gives one cell.
   *
   * @param row the row, from 0
   * @param col the column, from 0
   * @return the value
   * @throws IndexOutOfBoundsException if the cell lies outside the matrix
   */
  double get(long row, long col);

  /** {@return the number of cells that are not zero; NaN counts, and -0.0 does not} */
  long nonZeros();
}
