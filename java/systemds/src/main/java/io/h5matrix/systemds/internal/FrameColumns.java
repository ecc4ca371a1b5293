package io.h5matrix.systemds.internal;

import io.h5matrix.Column;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.BitSet;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.apache.sysds.common.Types.ValueType;
import org.apache.sysds.runtime.frame.data.columns.Array;
import org.apache.sysds.runtime.frame.data.columns.ArrayFactory;
import org.apache.sysds.runtime.frame.data.columns.OptionalArray;

/** Converts between the columns of a table and those of a SystemDS frame. */
final class FrameColumns {
  private FrameColumns() {}

  /** The narrowest of SystemDS's usual types that holds the values. It has none for times. */
  static ValueType typeOf(Column column) {
    if (column instanceof Column.OfCategories categories) {
      return typeOf(categories.labels());
    } else if (column instanceof Column.OfBooleans) {
      return ValueType.BOOLEAN;
    } else if (column instanceof Column.OfBytes || column instanceof Column.OfShorts) {
      return ValueType.INT32;
    } else if (column instanceof Column.OfInts ints) {
      return ints.isUnsigned() ? ValueType.INT64 : ValueType.INT32;
    } else if (column instanceof Column.OfLongs) {
      return ValueType.INT64;
    } else if (column instanceof Column.OfFloats) {
      return ValueType.FP32;
    }
    return column instanceof Column.OfDoubles ? ValueType.FP64 : ValueType.STRING;
  }

  /** The column must have rows, since SystemDS has no empty arrays. It may share its values. */
  static Array<?> toArray(Column column, String subject) throws IOException {
    Array<?> values = values(column, subject);
    BitSet missing = column.mask().orElseGet(BitSet::new);
    if (missing.isEmpty()) {
      return values;
    }
    if (values.getValueType() == ValueType.STRING) {
      missing.stream().forEach(row -> values.set(row, (String) null));
      return values;
    }
    boolean[] present = new boolean[column.length()];
    Arrays.fill(present, true);
    missing.stream().forEach(row -> present[row] = false);
    return new OptionalArray<>(values, ArrayFactory.create(present));
  }

  private static Array<?> values(Column column, String subject) throws IOException {
    if (column instanceof Column.OfCategories categories) {
      return labelled(categories, subject);
    } else if (column instanceof Column.OfBooleans booleans) {
      return ArrayFactory.create(booleans.values());
    } else if (column instanceof Column.OfBytes bytes) {
      int bits = bytes.isUnsigned() ? 0xff : -1;
      return ints(column, row -> bytes.values()[row] & bits);
    } else if (column instanceof Column.OfShorts shorts) {
      int bits = shorts.isUnsigned() ? 0xffff : -1;
      return ints(column, row -> shorts.values()[row] & bits);
    } else if (column instanceof Column.OfInts ints) {
      return ints.isUnsigned()
          ? ArrayFactory.create(
              Arrays.stream(ints.values()).mapToLong(Integer::toUnsignedLong).toArray())
          : ArrayFactory.create(ints.values());
    } else if (column instanceof Column.OfLongs longs) {
      if (longs.isUnsigned() && Arrays.stream(longs.values()).anyMatch(value -> value < 0)) {
        throw new IOException(subject + " has an integer of 2^63 or more, which INT64 cannot hold");
      }
      return ArrayFactory.create(longs.values());
    } else if (column instanceof Column.OfFloats floats) {
      return ArrayFactory.create(floats.values());
    } else if (column instanceof Column.OfDoubles doubles) {
      return ArrayFactory.create(doubles.values());
    } else if (column instanceof Column.OfDates dates) {
      return strings(column, row -> text(dates, row));
    } else if (column instanceof Column.OfDurations times) {
      return strings(column, row -> Duration.of(times.ticks()[row], times.unit()).toString());
    }
    return strings(column, ((Column.OfStrings) column).values()::get);
  }

  private static Array<?> ints(Column column, IntUnaryOperator value) {
    return ArrayFactory.create(IntStream.range(0, column.length()).map(value).toArray());
  }

  private static Array<?> strings(Column column, IntFunction<String> value) {
    String[] strings = new String[column.length()];
    Arrays.setAll(strings, row -> column.isMissing(row) ? null : value.apply(row));
    return ArrayFactory.create(strings);
  }

  private static String text(Column.OfDates dates, int row) {
    Instant time = Instant.EPOCH.plus(dates.ticks()[row], dates.unit());
    return dates.isUtc()
        ? time.toString()
        : DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(
            LocalDateTime.ofInstant(time, ZoneOffset.UTC));
  }

  private static Array<?> labelled(Column.OfCategories column, String subject) throws IOException {
    Array<?> values = ArrayFactory.allocate(typeOf(column), column.length());
    if (column.labels().length() > 0) {
      lookUp(column.codes(), values(column.labels(), subject), values);
    }
    return values;
  }

  @SuppressWarnings("unchecked") // Both arrays have the type of the labels.
  private static <T> void lookUp(int[] codes, Array<?> labels, Array<T> values) {
    for (int row = 0; row < codes.length; row++) {
      if (codes[row] >= 0) {
        values.set(row, (T) labels.get(codes[row]));
      }
    }
  }

  /** Whether a table needs a mask for these values. A missing float is stored as NaN. */
  static boolean needsMask(Array<?> values, int rows) {
    return values.getValueType() != ValueType.FP64
        && values.getValueType() != ValueType.FP32
        && IntStream.range(0, rows).anyMatch(row -> values.get(row) == null);
  }

  /** A column of this many values, of which any may be null. */
  static Column toColumn(ValueType type, int rows, IntFunction<Object> values, boolean hasMask) {
    var missing = new BitSet();
    Object[] cells = new Object[rows];
    Arrays.setAll(cells, values);
    IntStream.range(0, rows).filter(row -> cells[row] == null).forEach(missing::set);
    Column column =
        switch (type) {
          case BOOLEAN -> {
            boolean[] booleans = new boolean[rows];
            IntStream.range(0, rows)
                .forEach(row -> booleans[row] = Boolean.TRUE.equals(cells[row]));
            yield Column.of(booleans);
          }
          case UINT4, UINT8, INT32 ->
              Column.of(Arrays.stream(cells).mapToInt(cell -> or(cell, 0).intValue()).toArray());
          case INT64 ->
              Column.of(Arrays.stream(cells).mapToLong(cell -> or(cell, 0).longValue()).toArray());
          case FP32 -> {
            float[] floats = new float[rows];
            IntStream.range(0, rows)
                .forEach(row -> floats[row] = or(cells[row], Float.NaN).floatValue());
            yield Column.of(floats);
          }
          case FP64 ->
              Column.of(
                  Arrays.stream(cells)
                      .mapToDouble(cell -> or(cell, Double.NaN).doubleValue())
                      .toArray());
          default ->
              Column.of(
                  Arrays.stream(cells).map(cell -> cell == null ? "" : cell.toString()).toList());
        };
    return hasMask ? column.withMask(missing) : column;
  }

  private static Number or(Object cell, Number ifMissing) {
    return cell == null ? ifMissing : (Number) cell;
  }
}
