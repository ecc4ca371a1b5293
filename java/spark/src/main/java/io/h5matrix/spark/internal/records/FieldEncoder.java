package io.h5matrix.spark.internal.records;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.h5matrix.Column;
import io.h5matrix.spark.internal.ColumnType;
import io.h5matrix.spark.internal.ColumnType.Kind;
import java.math.BigInteger;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Turns the values of one field into those of one stored type. All but plain strings pass as the 64
 * bits of an integer, a double, a count of ticks or a category's code.
 */
final class FieldEncoder {
  private static final double LARGEST_HALF = 65504;
  private static final int HALF_FRACTION_BITS = 10;
  private static final int LOWEST_HALF_EXPONENT = -14;

  private final int ordinal;
  private final ColumnType type;
  private final Getter getter;

  /** Null unless the field is a decimal. */
  private final DecimalType decimal;

  /** A time of Spark's is multiplied by the one and divided by the other. */
  private final long multiplier;

  private final long divisor;

  /** The labels of categories and their codes, by bits or by text. Otherwise both are null. */
  private final Column labels;

  private final Map<Object, Integer> codes;

  /** Which of a row's methods gives the field. */
  private enum Getter {
    BOOLEAN,
    BYTE,
    SHORT,
    INT,
    LONG,
    FLOAT,
    DOUBLE,
    DECIMAL;

    static Getter of(DataType source) {
      Map<DataType, Getter> getters =
          Map.of(
              DataTypes.BooleanType, BOOLEAN,
              DataTypes.ByteType, BYTE,
              DataTypes.ShortType, SHORT,
              DataTypes.IntegerType, INT,
              DataTypes.DateType, INT,
              DataTypes.FloatType, FLOAT,
              DataTypes.DoubleType, DOUBLE);
      return source instanceof DecimalType ? DECIMAL : getters.getOrDefault(source, LONG);
    }
  }

  FieldEncoder(FieldPlan field, ColumnType type) {
    this.type = type;
    ordinal = field.ordinal();
    getter = Getter.of(field.source());
    decimal = field.source() instanceof DecimalType it ? it : null;
    boolean recounts = type.kind().isTime() && !type.inTicks();
    ChronoUnit given = field.source() instanceof DateType ? ChronoUnit.DAYS : ChronoUnit.MICROS;
    long from = recounts ? given.getDuration().toNanos() : 1;
    long to = recounts ? type.unit().getDuration().toNanos() : 1;
    multiplier = Math.max(1, from / to);
    divisor = Math.max(1, to / from);

    List<String> texts = type.labels();
    codes = texts == null ? null : new HashMap<>();
    if (texts == null) {
      labels = null;
    } else if (type.kind() == Kind.STRING) {
      labels =
          type.labelKind() == null
              ? Column.of(texts)
              : new FieldEncoder(field, type.withKind(type.labelKind())).labels;
      texts.forEach(text -> codes.put(UTF8String.fromString(text), codes.size()));
    } else {
      long[] bits = texts.stream().mapToLong(this::bitsOfLabel).toArray();
      labels = plainColumn(bits, Optional.empty());
      Arrays.stream(bits).forEach(label -> codes.put(label, codes.size()));
    }
  }

  private long bitsOfLabel(String text) {
    return switch (type.kind()) {
      case BOOL -> Boolean.parseBoolean(text) ? 1 : 0;
      case FLOAT16, FLOAT32 -> Double.doubleToRawLongBits(Float.parseFloat(text));
      case FLOAT64 -> Double.doubleToRawLongBits(Double.parseDouble(text));
      default -> new BigInteger(text).longValue();
    };
  }

  /** Whether the values are plain strings, which have {@link #text} and no {@link #bits}. */
  static boolean isText(ColumnType type) {
    return type.kind() == Kind.STRING && type.labels() == null;
  }

  static boolean isFloat(ColumnType type) {
    return type.labels() == null && type.kind().isFloat();
  }

  /** Whether the type holds the row's value exactly. The value must not be null. */
  boolean holds(InternalRow row) {
    // A label that is listed twice would shift the codes after it.
    return holdsPlain(row)
        && (codes == null || (codes.size() == labels.length() && codes.containsKey(key(row))));
  }

  private boolean holdsPlain(InternalRow row) {
    return switch (type.kind()) {
      case BOOL, FLOAT64, STRING -> true;
      case INT8 -> isWithin(row, Byte.MIN_VALUE, Byte.MAX_VALUE);
      case INT16 -> isWithin(row, Short.MIN_VALUE, Short.MAX_VALUE);
      case INT32 -> isWithin(row, Integer.MIN_VALUE, Integer.MAX_VALUE);
      case INT64 -> fitsLong(row);
      case UINT8 -> isWithin(row, 0, 0xff);
      case UINT16 -> isWithin(row, 0, 0xffff);
      case UINT32 -> isWithin(row, 0, 0xffff_ffffL);
      case UINT64 ->
          decimal == null ? given(row) >= 0 : wholeDecimal(row).shiftRight(Long.SIZE).signum() == 0;
      case FLOAT16 -> isHalf(Double.longBitsToDouble(given(row)));
      case FLOAT32 -> isSingle(Double.longBitsToDouble(given(row)));
      case DATE, UTC_DATE, DURATION -> {
        // The smallest long is left out, since it stands for a missing time.
        long count = given(row);
        long most = Long.MAX_VALUE / multiplier;
        yield count >= -most && count <= most && count % divisor == 0;
      }
    };
  }

  private boolean fitsLong(InternalRow row) {
    return decimal == null || wholeDecimal(row).bitLength() < Long.SIZE;
  }

  private boolean isWithin(InternalRow row, long least, long most) {
    long value = given(row);
    return value >= least && value <= most && fitsLong(row);
  }

  private static boolean isSingle(double value) {
    return (float) value == value || Double.isNaN(value);
  }

  private static boolean isHalf(double value) {
    int exponent = Math.max(Math.getExponent(value), LOWEST_HALF_EXPONENT);
    return !Double.isFinite(value)
        || (Math.abs(value) <= LARGEST_HALF
            && Math.scalb(value, HALF_FRACTION_BITS - exponent) % 1 == 0);
  }

  private BigInteger wholeDecimal(InternalRow row) {
    return row.getDecimal(ordinal, decimal.precision(), decimal.scale())
        .toJavaBigDecimal()
        .toBigInteger();
  }

  private long given(InternalRow row) {
    return switch (getter) {
      case BOOLEAN -> row.getBoolean(ordinal) ? 1 : 0;
      case BYTE -> row.getByte(ordinal);
      case SHORT -> row.getShort(ordinal);
      case INT -> row.getInt(ordinal);
      case LONG -> row.getLong(ordinal);
      case FLOAT -> Double.doubleToRawLongBits(row.getFloat(ordinal));
      case DOUBLE -> Double.doubleToRawLongBits(row.getDouble(ordinal));
      case DECIMAL -> wholeDecimal(row).longValue();
    };
  }

  private long plainBits(InternalRow row) {
    return divisor == 1 ? given(row) * multiplier : given(row) / divisor;
  }

  private Object key(InternalRow row) {
    return type.kind() == Kind.STRING ? row.getUTF8String(ordinal) : plainBits(row);
  }

  /** For a value that the type {@linkplain #holds holds}. */
  long bits(InternalRow row) {
    return codes == null ? plainBits(row) : codes.get(key(row));
  }

  /** Returns null for bytes that are not UTF-8, which Spark's strings may hold. */
  String text(InternalRow row) {
    byte[] bytes = row.getUTF8String(ordinal).getBytes();
    String text = new String(bytes, UTF_8);
    boolean wasReplaced =
        text.indexOf('\uFFFD') >= 0 && !Arrays.equals(text.getBytes(UTF_8), bytes);
    return wasReplaced ? null : text;
  }

  /** The library replaces whatever stands in the rows that the mask marks. */
  Column column(long[] bits, Optional<BitSet> mask) {
    return labels == null
        ? plainColumn(bits, mask)
        : new Column.OfCategories(ints(bits), labels, type.isOrdered(), mask);
  }

  private Column plainColumn(long[] bits, Optional<BitSet> mask) {
    Kind kind = type.kind();
    return switch (kind) {
      case BOOL -> new Column.OfBooleans(booleans(bits), mask);
      case INT8, UINT8 -> new Column.OfBytes(bytes(bits), kind == Kind.UINT8, mask);
      case INT16, UINT16 -> new Column.OfShorts(shorts(bits), kind == Kind.UINT16, mask);
      case INT32, UINT32 -> new Column.OfInts(ints(bits), kind == Kind.UINT32, mask);
      case INT64, UINT64 -> new Column.OfLongs(bits, kind == Kind.UINT64, mask);
      case FLOAT16, FLOAT32 -> new Column.OfFloats(floats(bits), mask);
      case FLOAT64 -> new Column.OfDoubles(doubles(bits), mask);
      case DATE, UTC_DATE -> new Column.OfDates(bits, type.unit(), kind == Kind.UTC_DATE, mask);
      case DURATION -> new Column.OfDurations(bits, type.unit(), mask);
      case STRING -> throw new IllegalStateException("strings have no bits");
    };
  }

  private static boolean[] booleans(long[] bits) {
    boolean[] values = new boolean[bits.length];
    for (int row = 0; row < bits.length; row++) {
      values[row] = bits[row] != 0;
    }
    return values;
  }

  private static byte[] bytes(long[] bits) {
    byte[] values = new byte[bits.length];
    for (int row = 0; row < bits.length; row++) {
      values[row] = (byte) bits[row];
    }
    return values;
  }

  private static short[] shorts(long[] bits) {
    short[] values = new short[bits.length];
    for (int row = 0; row < bits.length; row++) {
      values[row] = (short) bits[row];
    }
    return values;
  }

  private static int[] ints(long[] bits) {
    int[] values = new int[bits.length];
    Arrays.setAll(values, row -> (int) bits[row]);
    return values;
  }

  private static float[] floats(long[] bits) {
    float[] values = new float[bits.length];
    for (int row = 0; row < bits.length; row++) {
      values[row] = (float) Double.longBitsToDouble(bits[row]);
    }
    return values;
  }

  private static double[] doubles(long[] bits) {
    double[] values = new double[bits.length];
    Arrays.setAll(values, row -> Double.longBitsToDouble(bits[row]));
    return values;
  }
}
