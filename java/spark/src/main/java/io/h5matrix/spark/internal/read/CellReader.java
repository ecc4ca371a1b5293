package io.h5matrix.spark.internal.read;

import java.io.IOException;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;

/** Fills the columns that come from a matrix, from one file slice, batch after batch. */
interface CellReader extends AutoCloseable {
  /** Puts the next rows at the start of the columns, and returns how many there are. */
  int fill() throws IOException;

  @Override
  void close();

  /** Gives a column arrays of one length, and returns the column for their elements. */
  static WritableColumnVector putArrays(WritableColumnVector arrays, int rows, int cols) {
    for (int row = 0; row < rows; row++) {
      arrays.putArray(row, row * cols, cols);
    }
    arrays.arrayData().reserve(rows * cols);
    return arrays.arrayData();
  }
}
