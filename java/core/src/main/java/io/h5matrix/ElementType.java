package io.h5matrix;

/**
 * The type of a matrix's cells, in memory or in a file. A {@link DenseView} can have any but {@link
 * #BOOL}. Later versions may add types.
 */
public enum ElementType {
  /** Java's {@code double}. */
  FLOAT64,
  /** Java's {@code float}. */
  FLOAT32,
  /** Java's {@code int}. */
  INT32,
  /** Java's {@code long}. */
  INT64,
  /** Java's {@code byte}. */
  INT8,
  /** Java's {@code short}. */
  INT16,
  /** An unsigned integer of 8 bits. */
  UINT8,
  /** An unsigned integer of 16 bits. */
  UINT16,
  /** An unsigned integer of 32 bits. */
  UINT32,
  /** An unsigned integer of 64 bits. */
  UINT64,
  /** Zero or one, as h5py stores a boolean. */
  BOOL
}
