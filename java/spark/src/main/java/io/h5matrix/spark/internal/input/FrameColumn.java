package io.h5matrix.spark.internal.input;

import io.h5matrix.spark.internal.ColumnType;
import java.io.Serializable;

/**
 * Where a column of a frame comes from.
 *
 * @param name the stored name, which Spark's may differ from
 * @param place the position in the whole matrix or table, for a cell or a member
 * @param type that of the values or, for {@code values}, of its elements; null if it is unreadable
 * @param fault why it is unreadable
 */
public record FrameColumn(Origin origin, String name, long place, ColumnType type, String fault)
    implements Serializable {
  public enum Origin {
    /** The row's number. */
    ROW,
    /** All selected cells of a matrix's row. */
    VALUES,
    /** One column of a matrix. */
    CELL,
    /** One column of a table. */
    MEMBER,
    /** The row's name. */
    INDEX,
    /** One column of the table that describes a matrix's rows. */
    ANNOTATION
  }

  FrameColumn(Origin origin, String name, long place, ColumnType type) {
    this(origin, name, place, type, null);
  }

  FrameColumn withType(ColumnType other) {
    return new FrameColumn(origin, name, place, other);
  }
}
