package io.h5matrix;

import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Turns records into columns. */
final class RecordColumns {
  private static final long NO_TIME = Long.MIN_VALUE;
  private static final Duration LONGEST_TIME = Duration.ofNanos(Long.MAX_VALUE);
  private static final Duration MOST_NEGATIVE_TIME = LONGEST_TIME.negated();

  private RecordColumns() {}

  static <R extends Record> TableBlock of(Class<R> type, List<R> records) {
    List<Map.Entry<String, Column>> columns = new ArrayList<>();
    for (RecordComponent component : type.getRecordComponents()) {
      Method accessor = component.getAccessor();
      accessor.trySetAccessible();
      Object[] values = records.stream().map(record -> get(accessor, record)).toArray();
      columns.add(Map.entry(component.getName(), column(component, values)));
    }
    return new TableBlock(records.size(), columns, Optional.empty());
  }

  private static Object get(Method accessor, Record record) {
    try {
      return accessor.invoke(record);
    } catch (ReflectiveOperationException e) {
      throw unchecked(e);
    }
  }

  /** Passes on what a record's own code has thrown. */
  static RuntimeException unchecked(ReflectiveOperationException failure) {
    if (failure instanceof InvocationTargetException && failure.getCause() instanceof Error error) {
      throw error;
    }
    return failure.getCause() instanceof RuntimeException thrown
        ? thrown
        : new IllegalArgumentException(
            "the record must be public, or its package open to h5matrix", failure);
  }

  /** The primitive type in a boxed one. Any other type stays as it is. */
  static Class<?> unboxed(Class<?> type) {
    return MethodType.methodType(type).unwrap().returnType();
  }

  private static Column column(RecordComponent component, Object[] values) {
    Class<?> type = component.getType();
    if (type == String.class) {
      return Column.of(Arrays.asList(Arrays.copyOf(values, values.length, String[].class)));
    }
    if (type.isEnum()) {
      int[] codes =
          Arrays.stream(values)
              .mapToInt(it -> it == null ? -1 : ((Enum<?>) it).ordinal())
              .toArray();
      List<String> labels =
          Arrays.stream(type.getEnumConstants()).map(it -> ((Enum<?>) it).name()).toList();
      return Column.categories(codes, Column.of(labels), false);
    }
    if (type == Instant.class || type == LocalDateTime.class || type == Duration.class) {
      return times(component, values);
    }
    ElementType elementType = Tables.ELEMENT_TYPES.get(unboxed(type));
    if (elementType == null) {
      throw new IllegalArgumentException(
          "component \"%s\": no column is written from a %s"
              .formatted(component.getName(), type.getSimpleName()));
    }
    Object array = Array.newInstance(unboxed(type), values.length);
    BitSet missing = new BitSet();
    for (int row = 0; row < values.length; row++) {
      if (values[row] == null) {
        missing.set(row);
      } else {
        set(array, row, values[row]);
      }
    }
    return Tables.numbers(array, false, Optional.of(missing).filter(any -> !type.isPrimitive()));
  }

  /** {@link Array#set} is a native call, which takes many times as long. */
  private static void set(Object array, int row, Object value) {
    if (array instanceof double[] values) {
      values[row] = (Double) value;
    } else if (array instanceof float[] values) {
      values[row] = (Float) value;
    } else if (array instanceof long[] values) {
      values[row] = (Long) value;
    } else if (array instanceof int[] values) {
      values[row] = (Integer) value;
    } else if (array instanceof short[] values) {
      values[row] = (Short) value;
    } else if (array instanceof byte[] values) {
      values[row] = (Byte) value;
    } else {
      ((boolean[]) array)[row] = (Boolean) value;
    }
  }

  /** Times count nanoseconds, the only unit that loses nothing of Java's. */
  private static Column times(RecordComponent component, Object[] values) {
    long[] ticks = new long[values.length];
    BitSet missing = new BitSet();
    for (int row = 0; row < values.length; row++) {
      missing.set(row, values[row] == null);
      ticks[row] = values[row] == null ? NO_TIME : nanoseconds(component, values[row]);
    }
    Class<?> type = component.getType();
    return type == Duration.class
        ? new Column.OfDurations(ticks, ChronoUnit.NANOS, Optional.of(missing))
        : new Column.OfDates(ticks, ChronoUnit.NANOS, type == Instant.class, Optional.of(missing));
  }

  private static long nanoseconds(RecordComponent component, Object time) {
    Object zoned = time instanceof LocalDateTime local ? local.toInstant(ZoneOffset.UTC) : time;
    Duration span =
        zoned instanceof Instant instant
            ? Duration.ofSeconds(instant.getEpochSecond(), instant.getNano())
            : (Duration) zoned;
    if (span.compareTo(LONGEST_TIME) > 0 || span.compareTo(MOST_NEGATIVE_TIME) < 0) {
      throw new IllegalArgumentException(
          "component \"%s\": %s exceeds 64 bits of nanoseconds; make a Column with a longer unit"
              .formatted(component.getName(), time));
    }
    return span.toNanos();
  }
}
