package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.util.Optional;

/** Reads a matrix as CSR or CSC, within what int arrays and the heap can hold. */
final class SparseReader {
  /** Gives null if there are more non-zeros than the limit. */
  private interface NativeRead {
    Lines run(boolean byColumns, boolean asFloats, int limit) throws H5Exception;
  }

  private final H5Matrix matrix;
  private final long rows;
  private final boolean asFloats;
  private final NativeRead nativeRead;

  /** The most entries in an array, which tests lower. */
  private final int longestArray;

  /** What {@link #readAuto} has read so far. */
  private DenseOrCsr kept;

  SparseReader(H5Matrix matrix, int longestArray) {
    this(matrix, matrix.rows(), ElementType.FLOAT64, matrix::readLines, longestArray);
  }

  SparseReader(H5Matrix matrix, ElementType type) {
    this(matrix, matrix.rows(), type, matrix::readLines, DenseArray.LONGEST_ARRAY);
  }

  private SparseReader(
      H5Matrix matrix, long rows, ElementType type, NativeRead nativeRead, int longestArray) {
    this.matrix = matrix;
    this.rows = rows;
    asFloats = Lines.isFloat(type);
    this.nativeRead = nativeRead;
    this.longestArray = longestArray;
  }

  /** Reads one block of a pass. */
  static CsrArray readCsr(H5Matrix matrix, Handle cursor, long first, long rows, ElementType type)
      throws H5Exception {
    NativeRead block =
        (byColumns, asFloats, limit) -> matrix.readLines(cursor, first, rows, asFloats, limit);
    return new SparseReader(matrix, rows, type, block, DenseArray.LONGEST_ARRAY).readCsr();
  }

  CsrArray readCsr() throws H5Exception {
    return new CsrArray(read(false), matrix.cols());
  }

  CscArray readCsc() throws H5Exception {
    return new CscArray(read(true), matrix.rows());
  }

  /** The native library chooses the form, and calls the next three methods to get it. */
  DenseOrCsr readAuto() throws H5Exception {
    matrix.readAuto(
        suitsInts(matrix.rows(), matrix.cols()) ? Optional.of(limit()) : Optional.empty(), this);
    return kept;
  }

  private boolean keepCsr(int mostEntries) throws H5Exception {
    Lines lines = readUpTo(false, mostEntries);
    kept = lines == null ? null : new CsrArray(lines, matrix.cols());
    return kept != null;
  }

  private long keepDense() throws H5Exception {
    kept = matrix.readDense();
    return kept.nonZeros();
  }

  private void compress() throws H5Exception {
    Lines lines = Heap.within(matrix::failure, "call readCsr()", () -> Lines.of((DenseArray) kept));
    kept = new CsrArray(lines, matrix.cols());
  }

  private Lines read(boolean byColumns) throws H5Exception {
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
    int entryBytes = Integer.BYTES + (asFloats ? Float.BYTES : Double.BYTES);
    return (int) Math.min(longestArray, Heap.BYTES / entryBytes);
  }

  /** Null if there are more non-zeros than the limit. */
  private Lines readUpTo(boolean byColumns, int limit) throws H5Exception {
    // The native library would fill pointers of its own before the heap refused ours.
    long count = byColumns ? matrix.cols() : rows;
    if (!Heap.holds(count, Integer.BYTES)) {
      throw Heap.isFull(matrix::failure, "read by row blocks");
    }
    return Heap.within(
        matrix::failure,
        "read by row blocks",
        () -> {
          Lines lines = nativeRead.run(byColumns, asFloats, limit);
          return lines == null ? null : lines.trimmed();
        });
  }
}
