package io.h5matrix;

import java.util.Objects;

/**
 * Takes the rows of a dataset in order. It comes from {@link H5Writer#stream} or {@link
 * H5Writer#extend}, needs no close, and can be used from any thread until that writer is closed.
 */
public final class RowWriter {
  private final Handle handle;

  RowWriter(Handle handle) {
    this.handle = handle;
  }

  static RowWriter start(
      Handle writer, String path, ElementType type, long[] shape, WriteOptions options)
      throws H5Exception {
    long[] extents = shape.clone();
    boolean isOpenEnded = extents.length > 0 && extents[0] == H5Writer.UNKNOWN_ROWS;
    if (isOpenEnded) {
      extents[0] = 0;
    }
    long id = Native.startRows(writer, path, type, extents, isOpenEnded, options.settings);
    return new RowWriter(writer.derive(id, "stream"));
  }

  /**
   * Adds rows. You may reuse their array or buffer as soon as this returns.
   *
   * @param rows any number of whole rows
   * @throws H5Exception if the view has another width than the dataset, there are more rows than
   *     were declared, or they cannot be converted or written
   */
  public void append(DenseView rows) throws H5Exception {
    Native.append(handle, Objects.requireNonNull(rows));
  }

  /**
   * Adds sparse rows, to a dense dataset as well as to a CSR group. You may reuse their arrays as
   * soon as this returns. Rows that are refused add nothing, and the writer can still be used.
   *
   * @param rows any number of whole rows
   * @throws H5Exception if the rows have another width than the dataset, there are more than were
   *     declared, or they cannot be converted or written
   */
  public void append(CsrArray rows) throws H5Exception {
    Native.appendLines(handle, rows.rows(), rows.cols(), rows.lines);
  }

  /**
   * Counts the dataset's rows.
   *
   * @return the rows that it has so far, committed or not
   * @throws H5Exception if the writer is closed
   */
  public long rows() throws H5Exception {
    return Native.rowsSoFar(handle);
  }
}
