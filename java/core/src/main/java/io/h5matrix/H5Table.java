package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.io.OutputStream;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * A table in an open {@link H5File}, or a part of one: a compound dataset, or a data frame of
 * AnnData or pandas. It is immutable, may be shared among threads, and needs no close. A column
 * that cannot be read is an error only if it is among those that are read.
 *
 * <pre>{@code
 * TableBlock block = file.table("/obs").selectColumns("age", "town").slice(0, 1000).read();
 * }</pre>
 */
public final class H5Table {
  private final Wire.OpenedTable opened;
  private final Reading reading;

  H5Table(Wire.OpenedTable opened, Reading reading) {
    this.opened = opened;
    this.reading = reading;
  }

  /** {@return the number of rows} */
  public long rows() {
    return opened.rows();
  }

  /** {@return the path of the table, or of the matrix whose annotations it is} */
  public String path() {
    return opened.path();
  }

  /**
   * Tells by which ecosystem's rules the stored data is read.
   *
   * @return the convention
   * @throws H5Exception if the file is closed
   */
  public Convention convention() throws H5Exception {
    return Native.tableConvention(opened.handle());
  }

  /**
   * Lists the columns. The index is not among them.
   *
   * @return their names, in order
   * @throws H5Exception if the file is closed, or the names do not fit the heap
   */
  public List<String> columnNames() throws H5Exception {
    return Heap.within(this::failure, "", () -> Native.columnNames(opened.handle()));
  }

  /**
   * Selects a range of rows. Reading an empty one tells the columns' types, and the labels of
   * categories.
   *
   * @param start the first row
   * @param end one past the last row
   * @return the part
   * @throws H5Exception if the range is reversed or lies outside this table
   */
  public H5Table slice(long start, long end) throws H5Exception {
    if (start < 0 || end < 0) {
      throw failure(Kind.OUT_OF_RANGE, "the index " + Math.min(start, end) + " is negative");
    }
    return derive(Native.sliceTable(opened.handle(), start, end));
  }

  /**
   * Selects rows by index. A read of them decodes each chunk that it touches once.
   *
   * @param indices the rows, in any order; they may repeat
   * @return the table of those rows
   * @throws H5Exception if an index lies outside this table
   */
  public H5Table selectRows(long[] indices) throws H5Exception {
    return derive(Native.selectTableRows(opened.handle(), Objects.requireNonNull(indices)));
  }

  /**
   * Selects columns. Of several with one name, which pandas allows, the first is taken.
   *
   * @param names the columns, in any order
   * @return the table of those columns and the index
   * @throws H5Exception if there is no column with one of the names
   */
  public H5Table selectColumns(String... names) throws H5Exception {
    return narrow(List.of(names), true);
  }

  /**
   * Leaves out the index, which then is not read.
   *
   * @return the table of the same columns
   * @throws H5Exception if the file is closed
   */
  public H5Table withoutIndex() throws H5Exception {
    return derive(Native.narrowTable(opened.handle(), Optional.empty(), false));
  }

  /**
   * Limits the threads of each read, which otherwise uses all cores.
   *
   * @param count the most threads, the caller's included
   * @return the same table with that limit
   * @throws IllegalArgumentException if the count is not positive
   */
  public H5Table threads(int count) {
    return new H5Table(opened, reading.withThreads(count));
  }

  /**
   * Sets a listener for the progress of each read.
   *
   * @param listener receives the progress, and may cancel the read
   * @return the same table with that listener
   */
  public H5Table progress(ProgressListener listener) {
    return new H5Table(opened, reading.withListener(listener));
  }

  /**
   * Reads the columns and the index, with one pass over the chunks of each dataset that holds some
   * of them.
   *
   * @return the values
   * @throws H5Exception if a column cannot be read, or they do not fit the heap
   */
  public TableBlock read() throws H5Exception {
    return receive(
        rows(), () -> Native.readTable(opened.handle(), reading.threads(), reading.listener()));
  }

  /**
   * Reads one column.
   *
   * @param name one of {@link #columnNames}
   * @return its values
   * @throws H5Exception if there is no such column, or as {@link #read} does
   */
  public Column column(String name) throws H5Exception {
    return narrow(List.of(name), false).read().column(name);
  }

  /**
   * Reads the index as text. {@link #read} gives it in its own type.
   *
   * @return the names, if there is an index
   * @throws H5Exception if they cannot be read
   */
  public Optional<List<String>> rowNames() throws H5Exception {
    return Heap.within(this::failure, "ask a slice", () -> Native.tableRowNames(opened.handle()));
  }

  /**
   * Reads a record for each row, as {@link TableBlock#toRecords} makes them. Only the columns that
   * it has components for are read.
   *
   * @param <R> the type of the records
   * @param type their class
   * @return the records
   * @throws H5Exception if a component has no column, a value does not fit it, or as {@link #read}
   *     does
   */
  public <R extends Record> List<R> readRecords(Class<R> type) throws H5Exception {
    List<String> wanted =
        Arrays.stream(type.getRecordComponents()).map(RecordComponent::getName).toList();
    List<String> names = wanted.stream().filter(columnNames()::contains).toList();
    boolean wantsIndex =
        names.size() < wanted.size()
            && Native.indexName(opened.handle()).filter(wanted::contains).isPresent();
    TableBlock block = narrow(names, wantsIndex).read();
    return Heap.within(
        this::failure, "read it in blocks", () -> RecordRows.of(type, block, this::failure));
  }

  /**
   * Starts a pass over the rows in blocks, for a table that need not fit in memory.
   *
   * @param height the number of rows in each block but the last
   * @return a cursor before the first block, which you must close
   * @throws H5Exception if a column cannot be opened
   * @throws IllegalArgumentException if the height is not positive
   */
  public TableBlocks blocks(int height) throws H5Exception {
    Reading.requirePositive(height, "the height of a block");
    long cursor = Native.openTableBlocks(opened.handle(), height);
    return new TableBlocks(this, opened.handle().derive(cursor, "table block reader"), height);
  }

  /**
   * Streams all columns as CSV or TSV, like {@link H5Matrix#export}, and in the form that pandas
   * writes. Each keeps its type, unless the options name one for the numbers. Categories are their
   * labels, and a missing value is an empty cell.
   *
   * @param stream where it goes. It is flushed and left open.
   * @param options the format, and whether the index and the names of the columns are written
   * @throws H5Exception if the options do not suit, or the read or the stream fails
   */
  public void export(OutputStream stream, ExportOptions options) throws H5Exception {
    ByteChannel channel = ByteChannel.to(Objects.requireNonNull(stream));
    Reading.interruptibly(
        this::failure,
        () -> {
          Native.exportTable(
              opened.handle(), channel, options.settings, reading.threads(), reading.listener());
          return null;
        });
  }

  TableBlock nextBlock(Handle cursor, long rows) throws H5Exception {
    return receive(
        rows, () -> Native.nextTableBlock(cursor, reading.threads(), reading.listener()));
  }

  private TableBlock receive(long rows, Reading.Call<Wire.HeldBlock> read) throws H5Exception {
    if (rows > DenseArray.LONGEST_ARRAY) {
      throw failure(Kind.TOO_LARGE, rows + " rows are more than an array holds; read it in blocks");
    }
    return Heap.within(
        this::failure,
        "read it in blocks",
        () -> Tables.receive(Reading.interruptibly(this::failure, read)));
  }

  void writeTo(Handle writer, String path, TableFormat format, WriteOptions options)
      throws H5Exception {
    Reading.interruptibly(
        this::failure,
        () -> {
          Native.copyTable(
              writer,
              path,
              opened.handle(),
              format,
              options.settings,
              reading.threads(),
              reading.listener());
          return null;
        });
  }

  Handle handle() {
    return opened.handle();
  }

  H5Table columnsAt(long[] places) throws H5Exception {
    return derive(Native.tableColumnsAt(opened.handle(), Objects.requireNonNull(places)));
  }

  private H5Table narrow(List<String> names, boolean keepsIndex) throws H5Exception {
    return derive(Native.narrowTable(opened.handle(), Optional.of(names), keepsIndex));
  }

  private H5Table derive(Wire.OpenedTable part) {
    return new H5Table(part, reading);
  }

  private H5Exception failure(Kind kind, String cause) {
    return new H5Exception(kind, opened.handle().file() + ": " + path() + ": " + cause);
  }
}
