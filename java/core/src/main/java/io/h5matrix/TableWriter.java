package io.h5matrix;

/**
 * Takes the rows of a table in order. It comes from {@link H5Writer#streamTable} or {@link
 * H5Writer#extendTable}, needs no close, and can be used from any thread until that writer is
 * closed. It also ends if its AnnData frame is moved or deleted, or gains or loses a column.
 */
public final class TableWriter {
  final Handle handle;

  TableWriter(Handle handle) {
    this.handle = handle;
  }

  /**
   * Adds rows. Numbers are converted to the stored type, and categories are matched by their
   * labels. A block that is refused adds nothing, and the writer can still be used.
   *
   * @param block the table's columns, in any order; you may reuse their arrays when this returns
   * @throws H5Exception if the block has other columns, or a value cannot be held or written
   */
  public void append(TableBlock block) throws H5Exception {
    Native.appendBlock(handle, Tables.toWire(block));
  }

  /**
   * Counts the table's rows.
   *
   * @return the rows that it has so far, committed or not
   * @throws H5Exception if the writer is closed
   */
  public long rows() throws H5Exception {
    return Native.tableRowsSoFar(handle);
  }
}
