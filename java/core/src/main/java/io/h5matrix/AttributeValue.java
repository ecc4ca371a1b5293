package io.h5matrix;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * What an {@linkplain H5Writer#attribute attribute} is set to: a number, a boolean or a string, an
 * array of numbers or strings, or {@link Value}s of any type. It is an immutable copy of what it
 * was made from. Strings are stored as variable-length UTF-8, and booleans as h5py stores them.
 */
public final class AttributeValue {
  private static final long[] SCALAR = {};

  private final long[] shape;

  /** Sends the elements to the native library. */
  private interface Elements {
    void write(Handle writer, Wire.AttributeKey key, long[] shape) throws H5Exception;
  }

  private final Elements elements;

  private AttributeValue(long[] shape, Elements elements) {
    this.shape = shape;
    this.elements = elements;
  }

  /**
   * Makes an attribute of any type.
   *
   * @param datatype the type of the elements
   * @param shape the extent of each axis; none for a scalar
   * @param values the elements, flat and in row order
   * @return the attribute's value
   * @throws IllegalArgumentException if an extent is negative
   */
  public static AttributeValue of(Datatype datatype, long[] shape, List<? extends Value> values) {
    return typed(datatype, Optional.of(List.copyOf(values))).reshape(shape);
  }

  /**
   * Makes an attribute that has a type but no shape and no element, which is h5py's {@code Empty}.
   *
   * @param datatype the type
   * @return the attribute's value
   */
  public static AttributeValue ofNull(Datatype datatype) {
    return typed(datatype, Optional.empty());
  }

  /**
   * Makes a scalar.
   *
   * @param value the boolean
   * @return the attribute's value
   */
  public static AttributeValue of(boolean value) {
    return vector(ElementType.BOOL, 1, Byte.BYTES, to -> to.put((byte) (value ? 1 : 0))).reshape();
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
    List<String> strings = List.copyOf(values);
    return new AttributeValue(
        new long[] {strings.size()},
        (writer, key, shape) -> Native.stringAttribute(writer, key, shape, Encoder.utf8(strings)));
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
    return new AttributeValue(copy, elements);
  }

  void write(Handle writer, Wire.AttributeKey key) throws H5Exception {
    elements.write(writer, key, shape);
  }

  private static AttributeValue typed(Datatype datatype, Optional<List<Value>> values) {
    Objects.requireNonNull(datatype);
    return new AttributeValue(
        SCALAR,
        (writer, key, shape) -> Native.valueAttribute(writer, key, datatype, shape, values));
  }

  private static AttributeValue vector(
      ElementType type, int count, int size, Consumer<ByteBuffer> filler) {
    byte[] bytes = new byte[Math.multiplyExact(count, size)];
    filler.accept(ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder()));
    return new AttributeValue(
        new long[] {count},
        (writer, key, shape) -> Native.numberAttribute(writer, key, shape, type, bytes));
  }
}
