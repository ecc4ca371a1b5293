package io.h5matrix;

/**
 * A pass over a matrix in blocks of rows, for one thread at a time. Dense reads decode each chunk
 * of the file once, whatever the height of a block.
 *
 * <pre>{@code
 * try (RowBlocks blocks = matrix.rowBlocks(4096)) {
 *   while (blocks.next()) {
 *     consume(blocks.firstRow(), blocks.readDense());
 *   }
 * }
 * }</pre>
 */
public final class RowBlocks implements AutoCloseable {
  private final H5Matrix matrix;
  private final Handle cursor;
  private final long height;
  private long firstRow;
  private long rows;

  RowBlocks(H5Matrix matrix, Handle cursor, long height) {
    this.matrix = matrix;
    this.cursor = cursor;
    this.height = height;
  }

  /**
   * Moves to the next block, reading no values.
   *
   * @return whether there is one
   * @throws H5Exception if this or the file is closed
   */
  public boolean next() throws H5Exception {
    cursor.requireOpen();
    firstRow += rows;
    rows = Math.min(height, matrix.rows() - firstRow);
    return rows > 0;
  }

  /** {@return the index in the matrix of this block's first row} */
  public long firstRow() {
    return firstRow;
  }

  /** {@return the number of rows in this block} */
  public long rows() {
    return rows;
  }

  /**
   * Reads this block as doubles.
   *
   * @return the values, in new arrays
   * @throws H5Exception as {@link H5Matrix#readDense} does
   */
  public DenseArray readDense() throws H5Exception {
    return DenseArray.read(matrix, rows, DenseArray.LONGEST_ARRAY, this::readInto);
  }

  /**
   * Reads this block into your own array or buffer.
   *
   * @param target a view of {@link #rows()} rows and the matrix's columns
   * @return the number of cells that are not zero
   * @throws H5Exception as {@link H5Matrix#readInto} does
   */
  public long readInto(DenseView target) throws H5Exception {
    requireBlock();
    return matrix.readRows(cursor, firstRow, rows, target);
  }

  /**
   * Reads this block as compressed sparse rows. Rows that are shuffled, or lie across stored CSC,
   * are read up to 512 MiB at a time, and kept off the heap for the next blocks.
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
    cursor.requireOpen();
    requireBlock();
    return SparseReader.readCsr(matrix, cursor, firstRow, rows, type);
  }

  private void requireBlock() {
    if (rows == 0) {
      throw new IllegalStateException("there is a block to read only after next() gives true");
    }
  }

  /** Frees the decoded chunks that are kept for the next block. */
  @Override
  public void close() {
    cursor.close();
  }
}
