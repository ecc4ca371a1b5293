package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Takes columns to and from the native library. Their numbers cross as bytes. */
final class Tables {
  /** The signed element type for each primitive type. */
  static final Map<Class<?>, ElementType> ELEMENT_TYPES =
      Map.of(
          boolean.class, ElementType.BOOL,
          byte.class, ElementType.INT8,
          short.class, ElementType.INT16,
          int.class, ElementType.INT32,
          long.class, ElementType.INT64,
          float.class, ElementType.FLOAT32,
          double.class, ElementType.FLOAT64);

  private static final Map<Class<?>, ElementType> UNSIGNED_TYPES =
      Map.of(
          byte.class, ElementType.UINT8,
          short.class, ElementType.UINT16,
          int.class, ElementType.UINT32,
          long.class, ElementType.UINT64);

  /** The numbers of a read pass through a buffer that stays in the processor's cache. */
  private static final int PIECE_BYTES = 256 << 10;

  /** The encoder doubles its buffer, which must still be one array then. */
  private static final long MOST_BLOCK_BYTES = 1L << 30;

  private Tables() {}

  /** Copies a block out of the native library, and releases it there. */
  static TableBlock receive(Wire.HeldBlock held) throws H5Exception {
    try {
      List<Wire.NamedColumn> all = new ArrayList<>(held.block().columns());
      held.block().index().ifPresent(all::add);
      long rows = held.block().rows();
      long bytes = 0;
      for (Wire.NamedColumn named : all) {
        bytes += rows * width(arrayType(named.column().content()));
      }
      Heap.checkShare(bytes);
      byte[] piece = new byte[(int) Math.min(PIECE_BYTES, rows * Long.BYTES)];
      List<Map.Entry<String, Column>> columns = new ArrayList<>();
      for (Wire.NamedColumn named : all) {
        Class<?> type = arrayType(named.column().content());
        Object array = type == null ? null : Array.newInstance(type.componentType(), (int) rows);
        for (long row = 0; array != null && row < rows; row += piece.length / width(type)) {
          Native.copyNumbers(held.handle(), columns.size(), row * width(type), piece);
          fill(array, (int) row, (int) Math.min(rows - row, piece.length / width(type)), piece);
        }
        columns.add(Map.entry(named.name(), column(named.column(), array)));
      }
      var index = held.block().index().map(last -> columns.remove(columns.size() - 1));
      return new TableBlock((int) rows, columns, index);
    } finally {
      held.handle().close();
    }
  }

  /** Null for strings. */
  private static Class<?> arrayType(Wire.ColumnContent content) {
    if (content instanceof Wire.ColumnContent.Numbers numbers) {
      return switch (numbers.elementType()) {
        case BOOL -> boolean[].class;
        case INT8, UINT8 -> byte[].class;
        case INT16, UINT16 -> short[].class;
        case INT32, UINT32 -> int[].class;
        case INT64, UINT64 -> long[].class;
        case FLOAT32 -> float[].class;
        case FLOAT64 -> double[].class;
      };
    } else if (content instanceof Wire.ColumnContent.Strings) {
      return null;
    }
    return content instanceof Wire.ColumnContent.Categories ? int[].class : long[].class;
  }

  /** The bytes of one element of an array. Strings, which have no array, take none. */
  static int width(Class<?> arrayType) {
    if (arrayType == long[].class || arrayType == double[].class) {
      return Long.BYTES;
    } else if (arrayType == int[].class || arrayType == float[].class) {
      return Integer.BYTES;
    } else if (arrayType == short[].class) {
      return Short.BYTES;
    }
    return arrayType == null ? 0 : Byte.BYTES;
  }

  private static void fill(Object array, int start, int count, byte[] bytes) {
    ByteBuffer from = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
    if (array instanceof boolean[] values) {
      for (int index = 0; index < count; index++) {
        values[start + index] = bytes[index] != 0;
      }
    } else if (array instanceof byte[] values) {
      from.get(values, start, count);
    } else if (array instanceof short[] values) {
      from.asShortBuffer().get(values, start, count);
    } else if (array instanceof int[] values) {
      from.asIntBuffer().get(values, start, count);
    } else if (array instanceof long[] values) {
      from.asLongBuffer().get(values, start, count);
    } else if (array instanceof float[] values) {
      from.asFloatBuffer().get(values, start, count);
    } else {
      from.asDoubleBuffer().get((double[]) array, start, count);
    }
  }

  private static byte[] bytes(Object array) {
    if (array instanceof byte[] values) {
      return values;
    }
    int length = Array.getLength(array) * width(array.getClass());
    ByteBuffer to = ByteBuffer.allocate(length).order(ByteOrder.nativeOrder());
    if (array instanceof boolean[] values) {
      for (boolean value : values) {
        to.put((byte) (value ? 1 : 0));
      }
    } else if (array instanceof short[] values) {
      to.asShortBuffer().put(values);
    } else if (array instanceof int[] values) {
      to.asIntBuffer().put(values);
    } else if (array instanceof long[] values) {
      to.asLongBuffer().put(values);
    } else if (array instanceof float[] values) {
      to.asFloatBuffer().put(values);
    } else {
      to.asDoubleBuffer().put((double[]) array);
    }
    return to.array();
  }

  private static Column column(Wire.Column column, Object array) {
    Wire.ColumnContent content = column.content();
    Optional<BitSet> mask = column.mask();
    if (content instanceof Wire.ColumnContent.Strings it) {
      return new Column.OfStrings(it.values(), mask);
    } else if (content instanceof Wire.ColumnContent.Dates it) {
      return new Column.OfDates((long[]) array, unit(it.unit()), it.isUtc(), mask);
    } else if (content instanceof Wire.ColumnContent.Durations it) {
      return new Column.OfDurations((long[]) array, unit(it.unit()), mask);
    } else if (content instanceof Wire.ColumnContent.Categories it) {
      return new Column.OfCategories((int[]) array, labels(it.labels()), it.isOrdered(), mask);
    }
    ElementType type = ((Wire.ColumnContent.Numbers) content).elementType();
    return numbers(array, UNSIGNED_TYPES.containsValue(type), mask);
  }

  private static Column labels(Wire.Column labels) {
    Class<?> type = arrayType(labels.content());
    int length = (int) labels.length();
    Object array = type == null ? null : Array.newInstance(type.componentType(), length);
    if (array != null) {
      fill(array, 0, length, labels.numbers());
    }
    return column(labels, array);
  }

  /** The column for a primitive array. */
  static Column numbers(Object array, boolean isUnsigned, Optional<BitSet> mask) {
    if (array instanceof boolean[] values) {
      return new Column.OfBooleans(values, mask);
    } else if (array instanceof byte[] values) {
      return new Column.OfBytes(values, isUnsigned, mask);
    } else if (array instanceof short[] values) {
      return new Column.OfShorts(values, isUnsigned, mask);
    } else if (array instanceof int[] values) {
      return new Column.OfInts(values, isUnsigned, mask);
    } else if (array instanceof long[] values) {
      return new Column.OfLongs(values, isUnsigned, mask);
    } else if (array instanceof float[] values) {
      return new Column.OfFloats(values, mask);
    }
    return new Column.OfDoubles((double[]) array, mask);
  }

  /** The numbers, ticks or codes of a column. Strings have an empty array. */
  static Object array(Column column) {
    if (column instanceof Column.OfBooleans it) {
      return it.values();
    } else if (column instanceof Column.OfBytes it) {
      return it.values();
    } else if (column instanceof Column.OfShorts it) {
      return it.values();
    } else if (column instanceof Column.OfInts it) {
      return it.values();
    } else if (column instanceof Column.OfLongs it) {
      return it.values();
    } else if (column instanceof Column.OfFloats it) {
      return it.values();
    } else if (column instanceof Column.OfDoubles it) {
      return it.values();
    } else if (column instanceof Column.OfDates it) {
      return it.ticks();
    } else if (column instanceof Column.OfDurations it) {
      return it.ticks();
    }
    return column instanceof Column.OfCategories it ? it.codes() : new byte[0];
  }

  static boolean isUnsigned(Column column) {
    return (column instanceof Column.OfBytes bytes && bytes.isUnsigned())
        || (column instanceof Column.OfShorts shorts && shorts.isUnsigned())
        || (column instanceof Column.OfInts ints && ints.isUnsigned())
        || (column instanceof Column.OfLongs longs && longs.isUnsigned());
  }

  static Wire.TableBlock toWire(TableBlock block) throws H5Exception {
    long bytes = block.index().map(index -> size(index.getValue())).orElse(0L);
    checkSize(bytes + block.columns().stream().mapToLong(it -> size(it.getValue())).sum());
    List<Wire.NamedColumn> columns = block.columns().stream().map(Tables::named).toList();
    return new Wire.TableBlock(block.rows(), columns, block.index().map(Tables::named));
  }

  static Wire.Column toWire(Column column) throws H5Exception {
    checkSize(size(column));
    return describe(column);
  }

  private static void checkSize(long bytes) throws H5Exception {
    if (bytes > MOST_BLOCK_BYTES) {
      throw new H5Exception(
          Kind.TOO_LARGE, "a block may take 1 GiB; write the table in several, with streamTable");
    }
  }

  /** At least what the column takes on its way. */
  private static long size(Column column) {
    if (column instanceof Column.OfStrings it) {
      return it.values().stream().mapToLong(value -> Integer.BYTES + value.length()).sum();
    }
    long labels = column instanceof Column.OfCategories it ? size(it.labels()) : 0;
    return labels + (long) column.length() * width(array(column).getClass());
  }

  private static Wire.NamedColumn named(Map.Entry<String, Column> column) {
    return new Wire.NamedColumn(column.getKey(), describe(column.getValue()));
  }

  private static Wire.Column describe(Column column) {
    Object array = array(column);
    Wire.ColumnContent content;
    if (column instanceof Column.OfStrings it) {
      content = new Wire.ColumnContent.Strings(it.values());
    } else if (column instanceof Column.OfDates it) {
      content = new Wire.ColumnContent.Dates(unit(it.unit()), it.isUtc());
    } else if (column instanceof Column.OfDurations it) {
      content = new Wire.ColumnContent.Durations(unit(it.unit()));
    } else if (column instanceof Column.OfCategories it) {
      content = new Wire.ColumnContent.Categories(describe(it.labels()), it.isOrdered());
    } else {
      var types = isUnsigned(column) ? UNSIGNED_TYPES : ELEMENT_TYPES;
      content = new Wire.ColumnContent.Numbers(types.get(array.getClass().componentType()));
    }
    if (column.mask().filter(mask -> mask.length() > column.length()).isPresent()) {
      throw new IllegalArgumentException("a mask marks a row that its column does not have");
    }
    return new Wire.Column(column.length(), content, bytes(array), column.mask());
  }

  private static ChronoUnit unit(Wire.TimeUnit unit) {
    return switch (unit) {
      case SECONDS -> ChronoUnit.SECONDS;
      case MILLISECONDS -> ChronoUnit.MILLIS;
      case MICROSECONDS -> ChronoUnit.MICROS;
      case NANOSECONDS -> ChronoUnit.NANOS;
    };
  }

  private static Wire.TimeUnit unit(ChronoUnit unit) {
    for (Wire.TimeUnit candidate : Wire.TimeUnit.values()) {
      if (unit(candidate) == unit) {
        return candidate;
      }
    }
    throw new IllegalArgumentException("a column cannot count in " + unit);
  }
}
