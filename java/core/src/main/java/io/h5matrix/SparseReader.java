package io.h5matrix;

import io.h5matrix.H5Exception.Kind;

/** Reads a matrix as CSR or CSC, within what int arrays and the heap can hold. */
final class SparseReader {
  private static final int ENTRY_BYTES = Integer.BYTES + Double.BYTES;

  private final H5Matrix matrix;

  /** The most entries in an array, which tests lower. */
  private final int longestArray;

  SparseReader(H5Matrix matrix, int longestArray) {
    this.matrix = matrix;
    this.longestArray = longestArray;
  }

  CsrArray readCsr() throws H5Exception {
    return new CsrArray(read(false), matrix.cols());
  }

  CscArray readCsc() throws H5Exception {
    return new CscArray(read(true), matrix.rows());
  }

  DenseOrCsr readAuto() throws H5Exception {
    long most = Math.min(mostEntriesSmallerThanDense(), limit());
    if (most >= 0 && matrix.estimateNonZeros() <= most) {
      Lines lines = readUpTo(false, (int) most);
      if (lines != null) {
        return new CsrArray(lines, matrix.cols());
      }
    }
    DenseArray dense = matrix.readDense();
    if (dense.nonZeros() > most) {
      return dense;
    }
    Lines lines = Heap.within(matrix::failure, "call readCsr()", () -> Lines.of(dense));
    return new CsrArray(lines, matrix.cols());
  }

  /** Negative if CSR is never smaller, or cannot have this shape. */
  private long mostEntriesSmallerThanDense() {
    long rows = matrix.rows();
    if (!suitsInts(rows, matrix.cols())) {
      return -1;
    }
    // In units of four bytes: 2 * cells against rows + 1 + 3 * entries.
    return Math.floorDiv(2 * rows * matrix.cols() - (rows + 1) - 1, 3);
  }

  private Lines read(boolean byColumns) throws H5Exception {
    long rows = matrix.rows();
    long cols = matrix.cols();
    if (!(byColumns ? suitsInts(cols, rows) : suitsInts(rows, cols))) {
      throw matrix.failure(
          Kind.TOO_LARGE,
          "%d x %d exceeds int pointers and indices; read a slice or row blocks"
              .formatted(rows, cols));
    }
    Lines lines = readUpTo(byColumns, limit());
    if (lines != null) {
      return lines;
    }
    if (limit() < longestArray) {
      throw Heap.isFull(matrix::failure, "read by row blocks");
    }
    throw matrix.failure(
        Kind.TOO_LARGE,
        ("there are more than %d non-zeros, which is the most that a Java array holds;"
                + " read by row blocks, with csrBlocks()")
            .formatted(longestArray));
  }

  private static boolean suitsInts(long count, long length) {
    return count < DenseArray.LONGEST_ARRAY && length <= Integer.MAX_VALUE;
  }

  private int limit() {
    return (int) Math.min(longestArray, Heap.BYTES / ENTRY_BYTES);
  }

  /** Null if there are more non-zeros than the limit. */
  private Lines readUpTo(boolean byColumns, int limit) throws H5Exception {
    // The native library would fill pointers of its own before the heap refused ours.
    long count = byColumns ? matrix.cols() : matrix.rows();
    if (!Heap.holds(count, Integer.BYTES)) {
      throw Heap.isFull(matrix::failure, "read by row blocks");
    }
    return Heap.within(
        matrix::failure,
        "read by row blocks",
        () -> {
          Lines lines = matrix.readLines(byColumns, limit);
          return lines == null ? null : lines.trimmed();
        });
  }
}
