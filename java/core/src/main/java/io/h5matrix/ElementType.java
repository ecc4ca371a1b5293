package io.h5matrix;

/**
 * The type of a matrix's cells, in memory or in a file. A {@link DenseView} has one of the first
 * four, and the others are for storage. Later versions may add types.
 */
public enum ElementType {
  /** Java's {@code double}. */
  FLOAT64(0),
  /** Java's {@code float}. */
  FLOAT32(1),
  /** Java's {@code int}. */
  INT32(2),
  /** Java's {@code long}. */
  INT64(3),
  /** A signed integer of 8 bits. */
  INT8(4),
  /** A signed integer of 16 bits. */
  INT16(5),
  /** An unsigned integer of 8 bits. */
  UINT8(6),
  /** An unsigned integer of 16 bits. */
  UINT16(7),
  /** An unsigned integer of 32 bits. */
  UINT32(8),
  /** An unsigned integer of 64 bits. */
  UINT64(9),
  /** Zero or one, as h5py stores a truth value. */
  BOOL(10);

  /** The number by which the native library knows the type. */
  final int code;

  ElementType(int code) {
    this.code = code;
  }
}
