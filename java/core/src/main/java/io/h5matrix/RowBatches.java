package io.h5matrix;

/**
 * One epoch of training: every row of a matrix once, in shuffled batches and in bounded memory. It
 * is for one thread at a time, and reads ahead on other cores until it is closed.
 *
 * <pre>{@code
 * try (RowBatches batches = matrix.rowBatches(BatchOptions.defaults().seed(epoch))) {
 *   while (batches.next()) {
 *     train(batches.rowIndices(), batches.readDense());
 *   }
 * }
 * }</pre>
 *
 * <p>Read all batches of an epoch as the same type of number. A read as another type may have to go
 * to the file for its rows.
 */
public final class RowBatches implements AutoCloseable {
  private final H5Matrix matrix;
  private final Handle cursor;
  private final Reading reading;
  private long[] rowIndices = {};

  RowBatches(H5Matrix matrix, Handle cursor, Reading reading) {
    this.matrix = matrix;
    this.cursor = cursor;
    this.reading = reading;
  }

  /**
   * Moves to the next batch. That reads no values, so batches can be skipped cheaply.
   *
   * @return whether there is one
   * @throws H5Exception if this or the file is closed, if a row does not fit the memory bound, or
   *     if the sizes of sparse rows cannot be read
   */
  public boolean next() throws H5Exception {
    rowIndices = call(() -> Native.nextBatch(cursor, reading.threads(), reading.listener()));
    return rowIndices.length > 0;
  }

  /** {@return the index in the matrix of each of this batch's rows, in an array for you to keep} */
  public long[] rowIndices() {
    return rowIndices;
  }

  /** {@return the number of rows in this batch} */
  public long rows() {
    return rowIndices.length;
  }

  /**
   * Reads this batch as doubles.
   *
   * @return the values, in new arrays
   * @throws H5Exception as {@link H5Matrix#readDense} does
   */
  public DenseArray readDense() throws H5Exception {
    requireBatch();
    return DenseArray.read(matrix, rows(), DenseArray.LONGEST_ARRAY, zeros -> read(zeros, true));
  }

  /**
   * Reads this batch into your own array or buffer.
   *
   * @param target a view of {@link #rows()} rows and the matrix's columns
   * @return the number of cells that are not zero
   * @throws H5Exception as {@link H5Matrix#readInto} does
   */
  public long readInto(DenseView target) throws H5Exception {
    requireBatch();
    return read(target, false);
  }

  /**
   * Reads this batch as compressed sparse rows.
   *
   * @return the non-zeros
   * @throws H5Exception as {@link H5Matrix#readCsr()} does
   */
  public CsrArray readCsr() throws H5Exception {
    return readCsr(ElementType.FLOAT64);
  }

  /**
   * As {@link #readCsr()}, with values of this type.
   *
   * @param type {@code FLOAT64}, or {@code FLOAT32} for {@link CsrArray#floatValues}
   * @return the non-zeros
   * @throws H5Exception as {@link H5Matrix#readCsr()} does
   * @throws IllegalArgumentException for any other type
   */
  public CsrArray readCsr(ElementType type) throws H5Exception {
    boolean asFloats = Lines.isFloat(type);
    requireBatch();
    Reading.Call<Lines> read =
        () ->
            Native.readBatchLines(
                cursor, asFloats, DenseArray.LONGEST_ARRAY, reading.threads(), reading.listener());
    Lines lines = matrix.cols() > Integer.MAX_VALUE ? null : call(read);
    if (lines == null) {
      throw matrix.failure(
          H5Exception.Kind.TOO_LARGE,
          "a batch of %d x %d exceeds int pointers and indices".formatted(rows(), matrix.cols()));
    }
    return new CsrArray(lines, matrix.cols());
  }

  private long read(DenseView target, boolean zeroed) throws H5Exception {
    Reading.checkTarget(matrix::failure, target, rows(), matrix.cols());
    return call(
        () -> Native.readBatch(cursor, target, zeroed, reading.threads(), reading.listener()));
  }

  private <T> T call(Reading.Call<T> call) throws H5Exception {
    return Heap.within(
        matrix::failure, "use smaller batches", () -> Reading.interruptibly(matrix::failure, call));
  }

  private void requireBatch() throws H5Exception {
    cursor.requireOpen();
    if (rows() == 0) {
      throw new IllegalStateException("there is a batch to read only after next() gives true");
    }
  }

  /** Stops reading ahead, and frees the rows that are held. */
  @Override
  public void close() {
    cursor.close();
  }
}
