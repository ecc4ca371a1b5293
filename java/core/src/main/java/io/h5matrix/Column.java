package io.h5matrix;

import java.time.temporal.ChronoUnit;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;

/**
 * The values of one column of a table, in their own type, and a mask of those that are missing. The
 * arrays are yours to keep or change. Records that hold an array are equal only if it is the same
 * array.
 *
 * <p>A column that was read has zero, {@code false}, NaN or the empty string where a value is
 * missing. Floats from a file have no mask, since files keep NaN instead.
 */
public sealed interface Column {
  /** {@return the number of rows} */
  int length();

  /** {@return the rows that have no value, if the column's type can have such rows} */
  Optional<BitSet> mask();

  /**
   * Marks the rows that have no value. Even an empty mask makes the column one that can have them.
   *
   * @param missing the rows
   * @return a column with the same values and that mask
   */
  Column withMask(BitSet missing);

  /**
   * Tells whether the mask marks a row.
   *
   * @param row the row
   * @return whether it has no value
   */
  default boolean isMissing(int row) {
    return mask().isPresent() && mask().get().get(row);
  }

  /**
   * Makes a column without a mask.
   *
   * @param values the booleans, which are not copied
   * @return the column
   */
  static OfBooleans of(boolean[] values) {
    return new OfBooleans(values, Optional.empty());
  }

  /**
   * Makes a column without a mask.
   *
   * @param values the signed integers, which are not copied
   * @return the column
   */
  static OfBytes of(byte[] values) {
    return new OfBytes(values, false, Optional.empty());
  }

  /**
   * Makes a column without a mask.
   *
   * @param values the signed integers, which are not copied
   * @return the column
   */
  static OfShorts of(short[] values) {
    return new OfShorts(values, false, Optional.empty());
  }

  /**
   * Makes a column without a mask.
   *
   * @param values the signed integers, which are not copied
   * @return the column
   */
  static OfInts of(int[] values) {
    return new OfInts(values, false, Optional.empty());
  }

  /**
   * Makes a column without a mask.
   *
   * @param values the signed integers, which are not copied
   * @return the column
   */
  static OfLongs of(long[] values) {
    return new OfLongs(values, false, Optional.empty());
  }

  /**
   * Makes a column without a mask.
   *
   * @param values the numbers, which are not copied
   * @return the column
   */
  static OfFloats of(float[] values) {
    return new OfFloats(values, Optional.empty());
  }

  /**
   * Makes a column without a mask.
   *
   * @param values the numbers, which are not copied
   * @return the column
   */
  static OfDoubles of(double[] values) {
    return new OfDoubles(values, Optional.empty());
  }

  /**
   * Makes a column of text. It has a mask if a string is {@code null}.
   *
   * @param values the strings
   * @return the column
   */
  static OfStrings of(List<String> values) {
    BitSet missing = new BitSet();
    String[] strings = values.toArray(String[]::new);
    for (int row = 0; row < strings.length; row++) {
      if (strings[row] == null) {
        missing.set(row);
        strings[row] = "";
      }
    }
    return new OfStrings(List.of(strings), Optional.of(missing).filter(rows -> !rows.isEmpty()));
  }

  /**
   * Makes a column of categories.
   *
   * @param codes positions in the labels, or -1 where the value is missing; they are not copied
   * @param labels every category, used or not
   * @param isOrdered whether the order of the labels has a meaning
   * @return the column
   */
  static OfCategories categories(int[] codes, Column labels, boolean isOrdered) {
    BitSet missing = new BitSet();
    for (int row = 0; row < codes.length; row++) {
      missing.set(row, codes[row] < 0);
    }
    return new OfCategories(codes, labels, isOrdered, Optional.of(missing));
  }

  /**
   * Booleans.
   *
   * @param values the booleans
   * @param mask the rows that have no value, if the column's type can have such rows
   */
  record OfBooleans(boolean[] values, Optional<BitSet> mask) implements Column {
    @Override
    public int length() {
      return values.length;
    }

    @Override
    public OfBooleans withMask(BitSet missing) {
      return new OfBooleans(values, Optional.of(missing));
    }
  }

  /**
   * Integers of 8 bits.
   *
   * @param values the numbers
   * @param isUnsigned whether their bits are those of unsigned integers
   * @param mask the rows that have no value, if the column's type can have such rows
   */
  record OfBytes(byte[] values, boolean isUnsigned, Optional<BitSet> mask) implements Column {
    @Override
    public int length() {
      return values.length;
    }

    @Override
    public OfBytes withMask(BitSet missing) {
      return new OfBytes(values, isUnsigned, Optional.of(missing));
    }
  }

  /**
   * Integers of 16 bits.
   *
   * @param values the numbers
   * @param isUnsigned whether their bits are those of unsigned integers
   * @param mask the rows that have no value, if the column's type can have such rows
   */
  record OfShorts(short[] values, boolean isUnsigned, Optional<BitSet> mask) implements Column {
    @Override
    public int length() {
      return values.length;
    }

    @Override
    public OfShorts withMask(BitSet missing) {
      return new OfShorts(values, isUnsigned, Optional.of(missing));
    }
  }

  /**
   * Integers of 32 bits.
   *
   * @param values the numbers
   * @param isUnsigned whether their bits are those of unsigned integers
   * @param mask the rows that have no value, if the column's type can have such rows
   */
  record OfInts(int[] values, boolean isUnsigned, Optional<BitSet> mask) implements Column {
    @Override
    public int length() {
      return values.length;
    }

    @Override
    public OfInts withMask(BitSet missing) {
      return new OfInts(values, isUnsigned, Optional.of(missing));
    }
  }

  /**
   * Integers of 64 bits.
   *
   * @param values the numbers
   * @param isUnsigned whether their bits are those of unsigned integers
   * @param mask the rows that have no value, if the column's type can have such rows
   */
  record OfLongs(long[] values, boolean isUnsigned, Optional<BitSet> mask) implements Column {
    @Override
    public int length() {
      return values.length;
    }

    @Override
    public OfLongs withMask(BitSet missing) {
      return new OfLongs(values, isUnsigned, Optional.of(missing));
    }
  }

  /**
   * Floats of 32 bits.
   *
   * @param values the numbers
   * @param mask the rows that have no value, if the column's type can have such rows
   */
  record OfFloats(float[] values, Optional<BitSet> mask) implements Column {
    @Override
    public int length() {
      return values.length;
    }

    @Override
    public OfFloats withMask(BitSet missing) {
      return new OfFloats(values, Optional.of(missing));
    }
  }

  /**
   * Floats of 64 bits.
   *
   * @param values the numbers
   * @param mask the rows that have no value, if the column's type can have such rows
   */
  record OfDoubles(double[] values, Optional<BitSet> mask) implements Column {
    @Override
    public int length() {
      return values.length;
    }

    @Override
    public OfDoubles withMask(BitSet missing) {
      return new OfDoubles(values, Optional.of(missing));
    }
  }

  /**
   * Text.
   *
   * @param values the strings, none of them {@code null}
   * @param mask the rows that have no value, if the column's type can have such rows
   */
  record OfStrings(List<String> values, Optional<BitSet> mask) implements Column {
    @Override
    public int length() {
      return values.size();
    }

    @Override
    public OfStrings withMask(BitSet missing) {
      return new OfStrings(values, Optional.of(missing));
    }
  }

  /**
   * Points in time.
   *
   * @param ticks counted from the start of 1970, with {@link Long#MIN_VALUE} where one is missing
   * @param unit seconds, milliseconds, microseconds or nanoseconds
   * @param isUtc whether the times had a zone, and so are in UTC; others are as a clock showed them
   * @param mask the rows that have no value, if the column's type can have such rows
   */
  record OfDates(long[] ticks, ChronoUnit unit, boolean isUtc, Optional<BitSet> mask)
      implements Column {
    @Override
    public int length() {
      return ticks.length;
    }

    @Override
    public OfDates withMask(BitSet missing) {
      return new OfDates(ticks, unit, isUtc, Optional.of(missing));
    }
  }

  /**
   * Lengths of time.
   *
   * @param ticks the lengths, with {@link Long#MIN_VALUE} where one is missing
   * @param unit seconds, milliseconds, microseconds or nanoseconds
   * @param mask the rows that have no value, if the column's type can have such rows
   */
  record OfDurations(long[] ticks, ChronoUnit unit, Optional<BitSet> mask) implements Column {
    @Override
    public int length() {
      return ticks.length;
    }

    @Override
    public OfDurations withMask(BitSet missing) {
      return new OfDurations(ticks, unit, Optional.of(missing));
    }
  }

  /**
   * Values from a list.
   *
   * @param codes positions in the labels, or -1 where the value is missing
   * @param labels every category, used or not
   * @param isOrdered whether the order of the labels has a meaning
   * @param mask the rows that have no value, if the column's type can have such rows
   */
  record OfCategories(int[] codes, Column labels, boolean isOrdered, Optional<BitSet> mask)
      implements Column {
    @Override
    public int length() {
      return codes.length;
    }

    @Override
    public OfCategories withMask(BitSet missing) {
      return new OfCategories(codes, labels, isOrdered, Optional.of(missing));
    }
  }
}
