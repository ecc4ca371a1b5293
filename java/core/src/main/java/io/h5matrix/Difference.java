package io.h5matrix;

import java.util.Optional;
import java.util.OptionalDouble;

/** One way in which two objects differ, as {@link H5Object#diff} finds it. */
public final class Difference {
  /** What a difference is about. */
  public enum Kind {
    /** Only the first has this member or attribute. What is below it is not listed. */
    ONLY_IN_A,
    /** Only the second has it. */
    ONLY_IN_B,
    /** The objects are of different kinds, such as a group and a dataset. */
    KIND,
    /** The links are of different kinds or lead to different places. */
    LINK,
    /** The shapes differ, so the values are not compared. */
    SHAPE,
    /** The types differ. The values are still compared as far as the types allow. */
    TYPE,
    /** Some values differ. */
    VALUES,
    /** Two matrices have different names for their rows or columns. */
    NAMES,
    /** One of the two cannot be read, so they are not known to be equal. */
    UNREADABLE
  }

  private final Wire.FoundDifference found;

  Difference(Wire.FoundDifference found) {
    this.found = found;
  }

  /** {@return the path in the first file, or in the second for an object that only that one has} */
  public String path() {
    return found.path();
  }

  /** {@return the object's attribute that differs, if it is one} */
  public Optional<String> attribute() {
    return found.attribute();
  }

  /** {@return what differs} */
  public Kind kind() {
    return found.kind();
  }

  /** {@return the difference in words, for people} */
  public String detail() {
    return found.detail();
  }

  /** {@return how many values or names differ, and 0 for the other kinds} */
  public long count() {
    return found.count();
  }

  /** {@return the index of the first of those in row order, on each axis} */
  public long[] first() {
    return found.first().clone();
  }

  /** {@return the largest distance between two numbers that differ and are not NaN, if any do} */
  public OptionalDouble largest() {
    return found.largest().map(OptionalDouble::of).orElseGet(OptionalDouble::empty);
  }

  /** {@return the difference in words, on one line that starts with the path} */
  @Override
  public String toString() {
    return found.text();
  }
}
