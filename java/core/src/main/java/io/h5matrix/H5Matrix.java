package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.util.Objects;

/**
 * A matrix in an open {@link H5File}, or a part of one. It is immutable, may be shared among
 * threads, and needs no close. Only the {@code read} methods fetch values.
 *
 * <pre>{@code
 * DenseArray tile = file.matrix("/data").slice(0, 1000, 24, 48).threads(4).readDense();
 * }</pre>
 *
 * <p>Stored numbers of any type are converted. A float target rounds to nearest, as it must for
 * integers beyond 2<sup>53</sup>, and a finite value too large for it is an error. An integer
 * target refuses fractions, NaN and values outside its range.
 *
 * <p>Interrupting a thread ends its read with {@link Kind#CANCELLED}, and leaves the interrupt set.
 */
public final class H5Matrix {
  private final Handle handle;
  private final long rows;
  private final long cols;

  /** Zero for all cores. */
  private final int threads;

  /** May be null. */
  private final ProgressListener listener;

  /** {@code opened} is a native matrix's id, rows and columns. */
  H5Matrix(Handle parent, long[] opened, int threads, ProgressListener listener) {
    this(parent.derive(opened[0], "matrix"), opened[1], opened[2], threads, listener);
  }

  private H5Matrix(Handle handle, long rows, long cols, int threads, ProgressListener listener) {
    this.handle = handle;
    this.rows = rows;
    this.cols = cols;
    this.threads = threads;
    this.listener = listener;
  }

  /** {@return the number of rows} */
  public long rows() {
    return rows;
  }

  /** {@return the number of columns} */
  public long cols() {
    return cols;
  }

  /**
   * Selects a rectangle. A read of it touches only the chunks that it overlaps.
   *
   * @param rowStart the first row
   * @param rowEnd one past the last row
   * @param colStart the first column
   * @param colEnd one past the last column
   * @return the part
   * @throws H5Exception if a range is reversed or lies outside this matrix
   */
  public H5Matrix slice(long rowStart, long rowEnd, long colStart, long colEnd) throws H5Exception {
    return derive(Native.slice(handle, rowStart, rowEnd, colStart, colEnd));
  }

  /**
   * Swaps rows and columns, as a file from a column-major program such as R may need.
   *
   * @return the transposed matrix
   * @throws H5Exception if the file is closed
   */
  public H5Matrix transposed() throws H5Exception {
    return derive(Native.transpose(handle));
  }

  /**
   * Limits the threads of each read, which otherwise uses all cores.
   *
   * @param count the most threads, the caller's included
   * @return the same matrix with that limit
   * @throws IllegalArgumentException if the count is not positive
   */
  public H5Matrix threads(int count) {
    requirePositive(count, "the number of threads");
    return new H5Matrix(handle, rows, cols, count, listener);
  }

  /**
   * Has each read report its progress.
   *
   * @param listener what is told, and may cancel
   * @return the same matrix with that listener
   */
  public H5Matrix progress(ProgressListener listener) {
    return new H5Matrix(handle, rows, cols, threads, Objects.requireNonNull(listener));
  }

  /**
   * Reads all cells as doubles.
   *
   * @return the values
   * @throws H5Exception if they cannot be read, or do not fit the heap
   */
  public DenseArray readDense() throws H5Exception {
    handle.requireOpen();
    return DenseArray.read(this, rows, DenseArray.LONGEST_ARRAY, zeros -> readAll(zeros, true));
  }

  /**
   * Reads all cells into your own storage. After a failure some of them may have been written.
   *
   * @param target a view of this matrix's shape
   * @return the number of cells that are not zero; NaN counts, and -0.0 does not
   * @throws H5Exception if the cells cannot be read or converted, or the view has another shape or
   *     is read-only
   */
  public long readInto(DenseView target) throws H5Exception {
    return readAll(target, false);
  }

  /**
   * Starts a pass over the rows in blocks, for a matrix that need not fit in memory.
   *
   * @param height the number of rows in each block but the last
   * @return a position before the first block
   * @throws H5Exception if the file is closed
   * @throws IllegalArgumentException if the height is not positive
   */
  public RowBlocks rowBlocks(long height) throws H5Exception {
    requirePositive(height, "the height of a block");
    return new RowBlocks(this, openCursor(), height);
  }

  /** A cursor keeps the band of chunks that it read last. It serves one thread at a time. */
  Handle openCursor() throws H5Exception {
    return handle.derive(Native.openCursor(handle), "row block reader");
  }

  /** A target that is known to hold zeros needs no work where the file stores nothing. */
  private long readAll(DenseView target, boolean zeroed) throws H5Exception {
    check(target, rows);
    try {
      return Native.read(handle, target.storage, target.layout, zeroed, threads, listener);
    } catch (H5Exception e) {
      throw explain(e);
    }
  }

  long readRows(Handle cursor, long firstRow, long height, DenseView target) throws H5Exception {
    check(target, height);
    try {
      return Native.readRows(cursor, firstRow, target.storage, target.layout, threads, listener);
    } catch (H5Exception e) {
      throw explain(e);
    }
  }

  private void check(DenseView target, long height) throws H5Exception {
    if (target.rows() != height || target.cols() != cols) {
      throw failure(
          Kind.INVALID_ARGUMENT,
          "the view is %d x %d, but the read gives %d x %d"
              .formatted(target.rows(), target.cols(), height, cols));
    }
    if (target.isReadOnly()) {
      throw failure(Kind.INVALID_ARGUMENT, "cannot read into a read-only buffer");
    }
    requireNoInterrupt();
  }

  private H5Exception explain(H5Exception failure) throws H5Exception {
    if (failure.kind() == Kind.CANCELLED) {
      requireNoInterrupt();
    }
    return failure;
  }

  H5Exception failure(Kind kind, String cause) throws H5Exception {
    String path = Native.text(Native.matrixPath(handle));
    return new H5Exception(kind, handle.file() + ": " + path + ": " + cause);
  }

  private void requireNoInterrupt() throws H5Exception {
    if (Thread.currentThread().isInterrupted()) {
      throw failure(Kind.CANCELLED, "the thread was interrupted");
    }
  }

  private H5Matrix derive(long[] opened) {
    return new H5Matrix(handle, opened, threads, listener);
  }

  private static void requirePositive(long value, String name) {
    if (value < 1) {
      throw new IllegalArgumentException(name + " must be positive, but is " + value);
    }
  }
}
