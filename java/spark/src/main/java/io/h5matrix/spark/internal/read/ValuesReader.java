package io.h5matrix.spark.internal.read;

import io.h5matrix.H5Exception;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;

/** Fills the column {@code values} from one file slice, batch after batch. */
interface ValuesReader extends AutoCloseable {
  /** Puts the next rows at the start of the column, and returns how many there are. */
  int fill(WritableColumnVector column) throws H5Exception;

  @Override
  void close();

  /** Fills a column of arrays from a row-major buffer. */
  static void putArrays(WritableColumnVector arrays, double[] cells, int rows, int cols) {
    arrays.arrayData().reserve(rows * cols);
    arrays.arrayData().putDoubles(0, rows * cols, cells, 0);
    for (int row = 0; row < rows; row++) {
      arrays.putArray(row, row * cols, cols);
    }
  }
}
