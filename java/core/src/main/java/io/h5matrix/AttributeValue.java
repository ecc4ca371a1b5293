package io.h5matrix;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.function.Consumer;

/**
 * What an {@linkplain H5Writer#attribute attribute} is set to: a number, a boolean or a string, or
 * an array of numbers or strings. It is an immutable copy of what it was made from. Strings are
 * stored as variable-length UTF-8, and booleans as h5py stores them.
 */
public final class AttributeValue {
  private static final long[] SCALAR = {};

  private final long[] shape;

  /** Null for strings. */
  private final ElementType type;

  /** In the machine's byte order. */
  private final byte[] numbers;

  private final List<String> strings;

  private AttributeValue(long[] shape, ElementType type, byte[] numbers, List<String> strings) {
    this.shape = shape;
    this.type = type;
    this.numbers = numbers;
    this.strings = strings;
  }

  /**
   * Makes a scalar.
   *
   * @param value the boolean
   * @return the attribute's value
   */
  public static AttributeValue of(boolean value) {
    return new AttributeValue(SCALAR, ElementType.BOOL, new byte[] {(byte) (value ? 1 : 0)}, null);
  }

  /**
   * Makes a scalar of this type.
   *
   * @param value the number
   * @return the attribute's value
   */
  public static AttributeValue of(int value) {
    return of(new int[] {value}).reshape();
  }

  /**
   * Makes a vector of this type.
   *
   * @param values the numbers
   * @return the attribute's value
   */
  public static AttributeValue of(int[] values) {
    return vector(
        ElementType.INT32, values.length, Integer.BYTES, to -> to.asIntBuffer().put(values));
  }

  /**
   * Makes a scalar of this type.
   *
   * @param value the number
   * @return the attribute's value
   */
  public static AttributeValue of(long value) {
    return of(new long[] {value}).reshape();
  }

  /**
   * Makes a vector of this type.
   *
   * @param values the numbers
   * @return the attribute's value
   */
  public static AttributeValue of(long[] values) {
    return vector(
        ElementType.INT64, values.length, Long.BYTES, to -> to.asLongBuffer().put(values));
  }

  /**
   * Makes a scalar of this type.
   *
   * @param value the number
   * @return the attribute's value
   */
  public static AttributeValue of(float value) {
    return of(new float[] {value}).reshape();
  }

  /**
   * Makes a vector of this type.
   *
   * @param values the numbers
   * @return the attribute's value
   */
  public static AttributeValue of(float[] values) {
    return vector(
        ElementType.FLOAT32, values.length, Float.BYTES, to -> to.asFloatBuffer().put(values));
  }

  /**
   * Makes a scalar of this type.
   *
   * @param value the number
   * @return the attribute's value
   */
  public static AttributeValue of(double value) {
    return of(new double[] {value}).reshape();
  }

  /**
   * Makes a vector of this type.
   *
   * @param values the numbers
   * @return the attribute's value
   */
  public static AttributeValue of(double[] values) {
    return vector(
        ElementType.FLOAT64, values.length, Double.BYTES, to -> to.asDoubleBuffer().put(values));
  }

  /**
   * Makes a scalar string.
   *
   * @param value the text, which cannot hold U+0000
   * @return the attribute's value
   */
  public static AttributeValue of(String value) {
    return of(List.of(value)).reshape();
  }

  /**
   * Makes a vector of strings.
   *
   * @param values the strings, which cannot hold U+0000
   * @return the attribute's value
   */
  public static AttributeValue of(List<String> values) {
    return new AttributeValue(new long[] {values.size()}, null, null, List.copyOf(values));
  }

  /**
   * Changes the shape, keeping the elements in row order. The writer refuses a shape that has
   * another number of elements.
   *
   * @param extents the extent of each axis; none for a scalar
   * @return the new value
   * @throws IllegalArgumentException if an extent is negative
   */
  public AttributeValue reshape(long... extents) {
    long[] copy = extents.clone();
    for (long extent : copy) {
      if (extent < 0) {
        throw new IllegalArgumentException("an attribute cannot have the extent " + extent);
      }
    }
    return new AttributeValue(copy, type, numbers, strings);
  }

  void write(Handle writer, String path, String name) throws H5Exception {
    if (type == null) {
      Native.stringAttribute(writer, path, name, shape, Encoder.utf8(strings));
    } else {
      Native.numberAttribute(writer, path, name, shape, type, numbers);
    }
  }

  private static AttributeValue vector(
      ElementType type, int count, int size, Consumer<ByteBuffer> filler) {
    byte[] bytes = new byte[Math.multiplyExact(count, size)];
    filler.accept(ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder()));
    return new AttributeValue(new long[] {count}, type, bytes, null);
  }
}
