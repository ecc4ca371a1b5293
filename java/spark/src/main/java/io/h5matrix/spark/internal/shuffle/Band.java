package io.h5matrix.spark.internal.shuffle;

import io.h5matrix.CsrArray;
import io.h5matrix.DenseArray;
import io.h5matrix.DenseOrCsr;
import io.h5matrix.DenseView;

/**
 * Consecutive rows that a task gives to the library in one call.
 *
 * @param pointers the CSR row pointers, or null if the rows are dense
 * @param indices the CSR column indices, or null if the rows are dense
 */
public record Band(int rows, int cols, int[] pointers, int[] indices, Numbers numbers) {
  /** The number of entries in sparse rows. */
  public int entries() {
    return pointers[rows];
  }

  /** The values of dense rows. */
  public DenseView view() {
    return numbers.view(rows, cols);
  }

  /** The library's form of rows that hold doubles. */
  public DenseOrCsr asDoubles() {
    double[] values = ((Numbers.Doubles) numbers).array();
    return pointers == null
        ? DenseArray.wrap(rows, cols, values)
        : CsrArray.wrap(rows, cols, pointers, indices, values);
  }
}
