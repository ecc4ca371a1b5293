package io.h5matrix.spark.internal.read;

import io.h5matrix.Column;
import io.h5matrix.spark.internal.ColumnType;
import io.h5matrix.spark.internal.ColumnType.Kind;
import io.h5matrix.spark.internal.input.FrameOptions.Times;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.temporal.ChronoUnit;
import java.util.BitSet;
import java.util.Locale;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;
import org.apache.spark.sql.types.Decimal;

/** Copies the values of a column into Spark's, and refuses any that would change. */
final class ColumnCopier {
  private static final int UINT64_DIGITS = 20;
  private static final long NANOS_PER_MICRO = 1000;

  private final Column source;
  private final ColumnType type;
  private final Kind kind;
  private final Times times;
  private final String subject;
  private final ColumnCopier labels;

  /** The bytes of those strings that are labels and have been used. */
  private byte[][] encoded;

  ColumnCopier(Column source, ColumnType type, Times times, String subject) {
    this.source = source;
    this.type = type;
    this.times = times;
    this.subject = subject;
    kind = type.kindInSpark();
    if (source instanceof Column.OfCategories coded) {
      labels = new ColumnCopier(coded.labels(), type, times, subject);
      labels.encoded = new byte[coded.labels().length()][];
    } else {
      labels = null;
    }
  }

  /** The target must have room, and no nulls in those rows. */
  void copy(int from, WritableColumnVector target, int to, int count) throws IOException {
    if (!copyAtOnce(from, target, to, count)) {
      for (int at = 0; at < count; at++) {
        put(from + at, target, to + at);
      }
    } else if (source.mask().isPresent()) {
      BitSet missing = source.mask().get().get(from, from + count);
      missing.stream().forEach(at -> target.putNull(to + at));
    }
  }

  /** Returns whether the source has Spark's type, and so was copied. */
  private boolean copyAtOnce(int from, WritableColumnVector target, int to, int count) {
    if (source instanceof Column.OfDoubles it) {
      target.putDoubles(to, count, it.values(), from);
    } else if (source instanceof Column.OfFloats it && kind != Kind.FLOAT64) {
      target.putFloats(to, count, it.values(), from);
    } else if (source instanceof Column.OfLongs it && !it.isUnsigned() && kind == Kind.INT64) {
      target.putLongs(to, count, it.values(), from);
    } else if (source instanceof Column.OfInts it && !it.isUnsigned() && kind == Kind.INT32) {
      target.putInts(to, count, it.values(), from);
    } else if (source instanceof Column.OfShorts it && !it.isUnsigned() && kind == Kind.INT16) {
      target.putShorts(to, count, it.values(), from);
    } else if (source instanceof Column.OfBytes it && !it.isUnsigned() && kind == Kind.INT8) {
      target.putBytes(to, count, it.values(), from);
    } else {
      return false;
    }
    return true;
  }

  private void put(int from, WritableColumnVector target, int to) throws IOException {
    if (source.isMissing(from)) {
      target.putNull(to);
    } else if (source instanceof Column.OfCategories coded) {
      labels.put(coded.codes()[from], target, to);
    } else if (source instanceof Column.OfStrings strings) {
      target.putByteArray(to, bytesOf(strings, from));
    } else if (source instanceof Column.OfBooleans booleans) {
      target.putBoolean(to, booleans.values()[from]);
    } else if (source instanceof Column.OfFloats floats && kind == Kind.FLOAT64) {
      target.putDouble(to, floats.values()[from]);
    } else if (kind.isFloat()) {
      copyAtOnce(from, target, to, 1);
    } else {
      putInteger(ColumnType.integer(source, from), target, to);
    }
  }

  private byte[] bytesOf(Column.OfStrings strings, int row) {
    byte[] bytes = encoded == null ? null : encoded[row];
    if (bytes == null) {
      bytes = strings.values().get(row).getBytes(StandardCharsets.UTF_8);
      if (encoded != null) {
        encoded[row] = bytes;
      }
    }
    return bytes;
  }

  private void putInteger(long value, WritableColumnVector target, int to) throws IOException {
    switch (kind) {
      case BOOL -> target.putBoolean(to, within(value, 0, 1) == 1);
      case INT8 -> target.putByte(to, (byte) within(value, Byte.MIN_VALUE, Byte.MAX_VALUE));
      case UINT8 -> target.putShort(to, (short) within(value, 0, 0xFF));
      case INT16 -> target.putShort(to, (short) within(value, Short.MIN_VALUE, Short.MAX_VALUE));
      case UINT16 -> target.putInt(to, (int) within(value, 0, 0xFFFF));
      case INT32 -> target.putInt(to, (int) value);
      case UINT64 -> target.putDecimal(to, unsigned(value), UINT64_DIGITS);
      case DATE, UTC_DATE, DURATION -> target.putLong(to, microseconds(value));
      default -> {
        if (value < 0 && source instanceof Column.OfLongs longs && longs.isUnsigned()) {
          throw new IOException(
              "%s: the value %s does not fit int64; layout=columns reads it"
                  .formatted(subject, Long.toUnsignedString(value)));
        }
        target.putLong(to, value);
      }
    }
  }

  private static Decimal unsigned(long bits) {
    return bits >= 0
        ? Decimal.apply(bits)
        : Decimal.apply(new BigDecimal(Long.toUnsignedString(bits)));
  }

  private long within(long value, long least, long most) throws IOException {
    if (value < least || value > most) {
      throw new IOException("%s: the value %d does not fit %s".formatted(subject, value, kind));
    }
    return value;
  }

  private long microseconds(long ticks) throws IOException {
    if (type.unit() == ChronoUnit.NANOS) {
      if (ticks % NANOS_PER_MICRO != 0 && times != Times.TRUNCATE) {
        throw timeRefused(ticks, "is finer than Spark's microseconds; set times=truncate or");
      }
      // A date keeps the digits that a clock shows, and a duration is cut toward zero.
      return kind == Kind.DURATION
          ? ticks / NANOS_PER_MICRO
          : Math.floorDiv(ticks, NANOS_PER_MICRO);
    }
    long factor = type.unit().getDuration().toNanos() / NANOS_PER_MICRO;
    if (ticks > Long.MAX_VALUE / factor || ticks < Long.MIN_VALUE / factor) {
      throw timeRefused(ticks, "is beyond the range of Spark's; set");
    }
    return ticks * factor;
  }

  private IOException timeRefused(long ticks, String cause) {
    String unit = type.unit().toString().toLowerCase(Locale.ROOT);
    return new IOException(
        "%s: a time of %d %s %s times=ticks".formatted(subject, ticks, unit, cause));
  }
}
