package io.h5matrix;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * Named columns of one length, and perhaps an index that names their rows. It is what an {@link
 * H5Table} reads and what {@link H5Writer#writeTable} writes.
 *
 * <pre>{@code
 * TableBlock block = TableBlock.empty()
 *     .with("age", Column.of(new byte[] {31, 47}))
 *     .withIndex("name", Column.of(List.of("Ann", "Bo")));
 * }</pre>
 */
public final class TableBlock {
  private static final TableBlock EMPTY = new TableBlock(0, List.of(), Optional.empty());

  private final int rows;
  private final List<Map.Entry<String, Column>> columns;
  private final Optional<Map.Entry<String, Column>> index;

  TableBlock(
      int rows,
      List<Map.Entry<String, Column>> columns,
      Optional<Map.Entry<String, Column>> index) {
    this.rows = rows;
    this.columns = List.copyOf(columns);
    this.index = index;
  }

  /** {@return a block with no columns and no index} */
  public static TableBlock empty() {
    return EMPTY;
  }

  /**
   * Makes a block with a row for each record, and a column for each component. A component is a
   * primitive number or boolean, its boxed type, a {@code String} or an enum. Boxed types give a
   * column with a mask, and enums give categories. Strings get a mask if one is {@code null}. An
   * {@code Instant}, a {@code LocalDateTime} or a {@code Duration} gives nanoseconds.
   *
   * @param <R> the type of the records
   * @param type their class
   * @param records the rows
   * @return the block
   * @throws IllegalArgumentException if a component has another type, or a time lies more than 292
   *     years from 1970
   */
  public static <R extends Record> TableBlock fromRecords(Class<R> type, List<R> records) {
    return RecordColumns.of(type, records);
  }

  /**
   * Adds a column.
   *
   * @param name its name
   * @param column its values
   * @return a block that has it after the others
   * @throws IllegalArgumentException if it has another length than the others
   */
  public TableBlock with(String name, Column column) {
    List<Map.Entry<String, Column>> more = new ArrayList<>(columns);
    more.add(Map.entry(name, column));
    return new TableBlock(lengthWith(name, column), more, index);
  }

  /**
   * Sets the index.
   *
   * @param name its name; like AnnData, call it {@code _index} if it has none
   * @param column the names of the rows, of any type
   * @return a block with the same columns and that index
   * @throws IllegalArgumentException if it has another length than the columns
   */
  public TableBlock withIndex(String name, Column column) {
    return new TableBlock(lengthWith(name, column), columns, Optional.of(Map.entry(name, column)));
  }

  private int lengthWith(String name, Column column) {
    if (column.length() != rows && !(columns.isEmpty() && index.isEmpty())) {
      throw new IllegalArgumentException(
          "column \"%s\" has %d rows, but the block has %d".formatted(name, column.length(), rows));
    }
    return column.length();
  }

  /** {@return the number of rows} */
  public int rows() {
    return rows;
  }

  /** {@return the columns in order, each with its name} */
  public List<Map.Entry<String, Column>> columns() {
    return columns;
  }

  /** {@return the index with its name, which is {@code _index} if it has none} */
  public Optional<Map.Entry<String, Column>> index() {
    return index;
  }

  /**
   * Finds a column.
   *
   * @param name its name
   * @return the first column of that name
   * @throws IllegalArgumentException if there is none
   */
  public Column column(String name) {
    return find(Objects.requireNonNull(name))
        .orElseThrow(() -> new IllegalArgumentException("no column \"" + name + "\""));
  }

  Optional<Column> find(String name) {
    return columns.stream()
        .filter(column -> column.getKey().equals(name))
        .findFirst()
        .map(Map.Entry::getValue);
  }

  /**
   * Makes a record for each row. Each component takes the column of its name, or the index if that
   * has the name. Numbers must fit its type, and categories give their label or the enum constant
   * of that name. Dates give an {@code Instant}, a {@code LocalDateTime} or their ticks, and
   * durations a {@code Duration} or their ticks. A missing value is {@code null}, and so is NaN in
   * a boxed type.
   *
   * @param <R> the type of the records
   * @param type their class
   * @return the records
   * @throws H5Exception if a component has no column, or a value does not fit it
   */
  public <R extends Record> List<R> toRecords(Class<R> type) throws H5Exception {
    Reading.Subject subject = H5Exception::new;
    return Heap.within(subject, "read it in blocks", () -> RecordRows.of(type, this, subject));
  }
}
