package io.h5matrix;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * Takes the rows of a dataset of any type in order. It comes from {@link H5Writer#streamValues} or
 * {@link H5Writer#extendValues}, needs no close, and can be used from any thread until that writer
 * is closed.
 */
public final class ValueWriter {
  /** About how many bytes of a whole dataset's values cross to the native library at once. */
  private static final int BATCH_BYTES = 1 << 18;

  private final Handle handle;
  private final Datatype datatype;

  ValueWriter(Wire.OpenedValueRows opened) {
    handle = opened.handle();
    datatype = opened.datatype();
  }

  static ValueWriter start(
      Handle writer, String path, Datatype datatype, long[] shape, WriteOptions options)
      throws H5Exception {
    if (shape.length == 0) {
      throw new H5Exception(
          H5Exception.Kind.INVALID_ARGUMENT,
          writer.file() + ": " + path + ": a scalar has no rows");
    }
    Optional<Long> rows = Optional.of(shape[0]).filter(count -> count != H5Writer.UNKNOWN_ROWS);
    long[] rowShape = Arrays.copyOfRange(shape, 1, shape.length);
    return new ValueWriter(
        Native.streamValues(writer, path, datatype, rows, rowShape, options.settings));
  }

  /** The dataset gets its name only once it has all values, so a failure adds nothing. */
  static void writeAll(
      Handle writer,
      String path,
      Datatype datatype,
      long[] shape,
      Iterable<? extends Value> values,
      WriteOptions options)
      throws H5Exception {
    Handle draft =
        writer.derive(
            Native.startDraft(writer, path, datatype, shape, options.settings), "dataset");
    try {
      for (var rest = values.iterator(); rest.hasNext(); ) {
        var batch = new Encoder();
        int count = 0;
        for (; batch.size() < BATCH_BYTES && rest.hasNext(); count++) {
          batch.writeValue(rest.next());
        }
        Native.addToDraft(writer, draft, count, batch.toBytes());
      }
      Native.finishDraft(writer, draft);
    } finally {
      draft.close();
    }
  }

  /**
   * Adds rows. If a value does not fit, all are refused, and the writer can still be used.
   *
   * @param values any number of whole rows, flat and in row order
   * @throws H5Exception if they are not whole rows, there are more rows than were declared, or they
   *     do not fit or cannot be written
   */
  public void append(List<? extends Value> values) throws H5Exception {
    Native.appendValues(handle, List.copyOf(values));
  }

  /**
   * Counts the dataset's rows.
   *
   * @return the rows that it has so far, committed or not
   * @throws H5Exception if the writer is closed
   */
  public long rows() throws H5Exception {
    return Native.valueRowsSoFar(handle);
  }

  /** {@return the type of the dataset's elements} */
  public Datatype datatype() {
    return datatype;
  }
}
