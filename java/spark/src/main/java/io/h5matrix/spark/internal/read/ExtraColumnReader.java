package io.h5matrix.spark.internal.read;

import io.h5matrix.Annotation;
import io.h5matrix.H5Exception;
import io.h5matrix.H5Matrix;
import io.h5matrix.spark.internal.input.ExtraColumn;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;

/**
 * Fills an extra column from one file slice. It reads ahead in large windows, because a batch of
 * wide rows is too short for an efficient read.
 */
final class ExtraColumnReader {
  private static final int WINDOW_ROWS = 1 << 16;

  private final ExtraColumn extraColumn;
  private final H5Matrix rows;
  private Annotation window;
  private long windowStart;
  private long windowEnd;
  private long next;

  ExtraColumnReader(ExtraColumn extraColumn, H5Matrix rows) {
    this.extraColumn = extraColumn;
    this.rows = rows;
  }

  void fill(WritableColumnVector column, int count) throws H5Exception {
    for (int at = 0; at < count; at++, next++) {
      if (next == windowEnd) {
        windowStart = next;
        windowEnd = Math.min(rows.rows(), next + WINDOW_ROWS);
        window = extraColumn.read(rows.slice(windowStart, windowEnd, 0, rows.cols()));
      }
      ExtraColumn.put(window, (int) (next - windowStart), column, at);
    }
  }
}
