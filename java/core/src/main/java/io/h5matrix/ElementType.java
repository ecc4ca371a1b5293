package io.h5matrix;

/** The type of a matrix's cells, in memory or in a file. Later versions may add types. */
public enum ElementType {
  /** Java's {@code double}. */
  FLOAT64(0),
  /** Java's {@code float}. */
  FLOAT32(1),
  /** Java's {@code int}. */
  INT32(2),
  /** Java's {@code long}. */
  INT64(3);

  /** The number by which the native library knows the type. */
  final int code;

  ElementType(int code) {
    this.code = code;
  }
}
