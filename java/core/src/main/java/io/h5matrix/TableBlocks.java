package io.h5matrix;

/**
 * A pass over a table in blocks of rows, for one thread at a time. It holds about 32 MiB off the
 * heap, or one block if that is larger.
 *
 * <pre>{@code
 * try (TableBlocks blocks = table.blocks(4096)) {
 *   while (blocks.next()) {
 *     consume(blocks.block());
 *   }
 * }
 * }</pre>
 */
public final class TableBlocks implements AutoCloseable {
  private final H5Table table;
  private final Handle cursor;
  private final int height;
  private long nextRow;
  private TableBlock block;

  TableBlocks(H5Table table, Handle cursor, int height) {
    this.table = table;
    this.cursor = cursor;
    this.height = height;
  }

  /**
   * Reads the next block. A failure closes the pass.
   *
   * @return whether there is one
   * @throws H5Exception if this or the file is closed, or as {@link H5Table#read} does
   */
  public boolean next() throws H5Exception {
    cursor.requireOpen();
    block = null;
    long rows = Math.min(height, table.rows() - nextRow);
    if (rows == 0) {
      return false;
    }
    try {
      block = table.nextBlock(cursor, rows);
    } finally {
      if (block == null) {
        close();
      }
    }
    nextRow += rows;
    return true;
  }

  /**
   * Gives the block that was read last.
   *
   * @return its columns and index
   * @throws IllegalStateException unless {@link #next} has given true
   */
  public TableBlock block() {
    if (block == null) {
      throw new IllegalStateException("there is a block only after next() gives true");
    }
    return block;
  }

  /** Frees the rows that are kept for the next blocks. */
  @Override
  public void close() {
    cursor.close();
  }
}
