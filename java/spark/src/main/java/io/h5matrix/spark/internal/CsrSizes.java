package io.h5matrix.spark.internal;

import io.h5matrix.H5Exception;
import io.h5matrix.H5Matrix;

/** Computes the memory that rows take as CSR, from the stored pointers alone. */
public final class CsrSizes {
  private CsrSizes() {}

  /** An index and a value for each entry, and a pointer for each row. */
  public static double bytes(long rows, long entries) {
    return 8.0 * rows + 12.0 * entries;
  }

  /** This is exact for a matrix stored as CSR. For CSC it assumes that all rows are alike. */
  public static double bytes(H5Matrix whole, long start, long end) throws H5Exception {
    return bytes(end - start, whole.slice(start, end, 0, whole.cols()).estimateNonZeros());
  }

  /** Returns the end of a range from {@code start} that fits the limit, or else has one row. */
  public static long fit(H5Matrix whole, long start, long latestEnd, long maxBytes)
      throws H5Exception {
    long height = latestEnd - start;
    for (double size; height > 1 && (size = bytes(whole, start, start + height)) > maxBytes; ) {
      // One heavy row among light ones would otherwise be approached in tiny steps.
      height = Math.max(1, (long) (height * Math.min(0.95, maxBytes / size)));
    }
    return start + height;
  }
}
