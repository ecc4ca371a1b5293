package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.RecordComponent;
import java.math.BigInteger;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.IntToLongFunction;
import java.util.function.LongFunction;
import java.util.function.Supplier;

/** Turns columns into records. */
final class RecordRows {
  /** About what a record takes, and each of its components besides. */
  private static final int OBJECT_BYTES = 24;

  /** A value does not fit its component. The caller knows the row and the column. */
  private static final class Misfit extends RuntimeException {
    private static final long serialVersionUID = 1;

    Misfit(String cause) {
      super(cause, null, false, false);
    }
  }

  private RecordRows() {}

  static <R extends Record> List<R> of(Class<R> type, TableBlock block, Reading.Subject subject)
      throws H5Exception {
    RecordComponent[] components = type.getRecordComponents();
    List<IntFunction<?>> getters = new ArrayList<>();
    long rowBytes = OBJECT_BYTES;
    for (RecordComponent component : components) {
      getters.add(getter(component, block, subject));
      rowBytes += component.getType().isPrimitive() ? Long.BYTES : OBJECT_BYTES;
    }
    Heap.checkShare(rowBytes * block.rows());
    List<R> records = new ArrayList<>(block.rows());
    Object[] values = new Object[components.length];
    int place = 0;
    try {
      Constructor<R> constructor =
          type.getDeclaredConstructor(
              Arrays.stream(components).map(RecordComponent::getType).toArray(Class<?>[]::new));
      constructor.trySetAccessible();
      while (records.size() < block.rows()) {
        for (place = 0; place < values.length; place++) {
          values[place] = getters.get(place).apply(records.size());
        }
        records.add(constructor.newInstance(values));
      }
    } catch (Misfit e) {
      throw subject.failure(
          Kind.CONVERSION,
          "row %d: column \"%s\": %s"
              .formatted(records.size(), components[place].getName(), e.getMessage()));
    } catch (ReflectiveOperationException e) {
      throw RecordColumns.unchecked(e);
    }
    return Collections.unmodifiableList(records);
  }

  private static IntFunction<?> getter(
      RecordComponent component, TableBlock block, Reading.Subject subject) throws H5Exception {
    String name = component.getName();
    Column column =
        block
            .find(name)
            .or(() -> block.index().filter(it -> it.getKey().equals(name)).map(Map.Entry::getValue))
            .orElse(null);
    if (column == null) {
      throw subject.failure(Kind.NOT_FOUND, "no column \"" + name + "\"");
    }
    IntFunction<?> getter = orMissing(column, component.getType());
    if (getter == null) {
      throw subject.failure(
          Kind.WRONG_TYPE,
          "column \"%s\": a Column.%s does not give a %s"
              .formatted(
                  name, column.getClass().getSimpleName(), component.getType().getSimpleName()));
    }
    return getter;
  }

  /** Gives null if the column's values are not of the type's kind. */
  private static IntFunction<?> orMissing(Column column, Class<?> type) {
    IntFunction<?> present = present(column, RecordColumns.unboxed(type));
    if (present == null) {
      return null;
    }
    return row -> {
      boolean isMissing =
          column.isMissing(row) || column instanceof Column.OfCategories it && it.codes()[row] < 0;
      if (!isMissing) {
        Object value = present.apply(row);
        boolean isNan = value instanceof Number number && Double.isNaN(number.doubleValue());
        return isNan && !type.isPrimitive() ? null : value;
      } else if (type == double.class) {
        return Double.NaN;
      } else if (type == float.class) {
        return Float.NaN;
      } else if (type.isPrimitive()) {
        throw new Misfit("the value is missing, so its component must be of a boxed type");
      }
      return null;
    };
  }

  private static IntFunction<?> present(Column column, Class<?> type) {
    if (column instanceof Column.OfCategories it) {
      IntFunction<?> label = present(it.labels(), type);
      return label == null ? null : row -> label.apply(it.codes()[row]);
    } else if (column instanceof Column.OfBooleans it) {
      return type == boolean.class ? row -> it.values()[row] : null;
    } else if (column instanceof Column.OfStrings it) {
      return text(it.values(), type);
    } else if (column instanceof Column.OfFloats || column instanceof Column.OfDoubles) {
      return floats(Tables.array(column), type);
    } else if (column instanceof Column.OfDates it && type == Instant.class) {
      return row -> instant(it, row);
    } else if (column instanceof Column.OfDates it && type == LocalDateTime.class) {
      return row -> inRange(() -> LocalDateTime.ofInstant(instant(it, row), ZoneOffset.UTC));
    } else if (column instanceof Column.OfDurations it && type == Duration.class) {
      return row -> Duration.of(it.ticks()[row], it.unit());
    }
    return integers(column, type);
  }

  private static Instant instant(Column.OfDates dates, int row) {
    return inRange(() -> Instant.EPOCH.plus(dates.ticks()[row], dates.unit()));
  }

  private static <T> T inRange(Supplier<T> time) {
    try {
      return time.get();
    } catch (DateTimeException | ArithmeticException e) {
      throw new Misfit("the date is outside the range of its type");
    }
  }

  private static IntFunction<?> text(List<String> strings, Class<?> type) {
    if (!type.isEnum()) {
      return type == String.class ? strings::get : null;
    }
    Map<String, Object> constants = new HashMap<>();
    for (Object constant : type.getEnumConstants()) {
      constants.put(((Enum<?>) constant).name(), constant);
    }
    return row ->
        constants.computeIfAbsent(
            strings.get(row),
            name -> {
              throw new Misfit(type.getSimpleName() + " has no constant \"" + name + "\"");
            });
  }

  private static IntFunction<?> floats(Object array, Class<?> type) {
    if (type != float.class) {
      return type == double.class ? row -> Array.getDouble(array, row) : null;
    }
    return row -> {
      double value = Array.getDouble(array, row);
      if (Double.isFinite(value) && Float.isInfinite((float) value)) {
        throw new Misfit("the value " + value + " does not fit a float");
      }
      return (float) value;
    };
  }

  private static IntFunction<?> integers(Column column, Class<?> type) {
    Object array = Tables.array(column);
    boolean isUnsigned = Tables.isUnsigned(column);
    long bits = isUnsigned ? -1L >>> (Long.SIZE - Byte.SIZE * Tables.width(array.getClass())) : -1L;
    IntToLongFunction value = row -> Array.getLong(array, row) & bits;
    if (type == double.class || type == float.class) {
      return row -> {
        long number = value.applyAsLong(row);
        Number exact =
            isUnsigned && number < 0
                ? new BigInteger(Long.toUnsignedString(number))
                : (Number) number;
        return type == float.class ? (Object) exact.floatValue() : (Object) exact.doubleValue();
      };
    }
    LongFunction<Number> narrow = narrowing(type);
    if (narrow == null) {
      return null;
    }
    return row -> {
      long number = value.applyAsLong(row);
      Number narrowed = narrow.apply(number);
      if (narrowed.longValue() != number || (isUnsigned && number < 0)) {
        String text = isUnsigned ? Long.toUnsignedString(number) : Long.toString(number);
        throw new Misfit("the value " + text + " does not fit the type " + type);
      }
      return narrowed;
    };
  }

  private static LongFunction<Number> narrowing(Class<?> type) {
    if (type == byte.class) {
      return number -> (byte) number;
    } else if (type == short.class) {
      return number -> (short) number;
    } else if (type == int.class) {
      return number -> (int) number;
    }
    return type == long.class ? number -> number : null;
  }
}
