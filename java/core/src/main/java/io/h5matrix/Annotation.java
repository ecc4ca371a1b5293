package io.h5matrix;

import java.util.BitSet;
import java.util.List;

/**
 * One value for each row or each column of an {@link H5Matrix}, such as a column of AnnData's
 * {@code obs}. The arrays are yours to keep or change. Records that hold an array are equal only if
 * it is the same array.
 */
public sealed interface Annotation {
  /**
   * Floats.
   *
   * @param values the numbers, with NaN where one is missing
   */
  record OfFloats(double[] values) implements Annotation {}

  /**
   * Integers.
   *
   * @param values the numbers, with 0 where one is missing
   * @param missing the positions that have no value
   */
  record OfIntegers(long[] values, BitSet missing) implements Annotation {}

  /**
   * Booleans.
   *
   * @param values the values, with {@code false} where one is missing
   * @param missing the positions that have no value
   */
  record OfBooleans(boolean[] values, BitSet missing) implements Annotation {}

  /**
   * Text.
   *
   * @param values the strings, with an empty one where one is missing
   * @param missing the positions that have no value
   */
  record OfStrings(List<String> values, BitSet missing) implements Annotation {}

  /**
   * Values from a fixed list.
   *
   * @param codes positions in the labels, or -1 where the value is missing
   * @param labels every category, used or not; those that are not strings are converted to text
   * @param isOrdered whether the order of the labels has a meaning
   */
  record OfCategories(int[] codes, List<String> labels, boolean isOrdered) implements Annotation {}
}
