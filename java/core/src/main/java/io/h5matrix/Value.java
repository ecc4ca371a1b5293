package io.h5matrix;

import java.math.BigInteger;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.Optional;

/**
 * One element of a dataset or attribute, of any type. Match on its record, or where you know the
 * type, call one of the methods that start with {@code as}.
 *
 * <pre>{@code
 * for (Value sample : file.dataset("/samples").readValues()) {
 *   System.out.println(sample.member("name").asString() + " " + sample.member("id").asLong());
 * }
 * }</pre>
 */
public sealed interface Value {
  /**
   * An integer, a bit field or a time.
   *
   * @param value the number, which for an unsigned or wide type may exceed a {@code long}
   */
  record OfInteger(BigInteger value) implements Value {}

  /**
   * A float.
   *
   * @param value the number, rounded to nearest if its type is wider
   */
  record OfFloat(double value) implements Value {}

  /**
   * A complex number.
   *
   * @param real the real part
   * @param imaginary the imaginary part
   */
  record OfComplex(double real, double imaginary) implements Value {}

  /**
   * Text.
   *
   * @param value the text without its padding; bytes that are not UTF-8 become U+FFFD
   */
  record OfString(String value) implements Value {}

  /**
   * A value of an enum.
   *
   * @param value the number
   * @param name its name, if the type has one for it
   */
  record OfEnum(BigInteger value, Optional<String> name) implements Value {}

  /**
   * Opaque bytes, whose meaning the file does not describe. {@linkplain H5Dataset#exactValues Exact
   * values} have them for text and floats too, and those types can be written from them.
   *
   * @param bytes the bytes
   */
  record OfOpaque(byte[] bytes) implements Value {
    @Override
    public boolean equals(Object other) {
      return other instanceof OfOpaque opaque && Arrays.equals(bytes, opaque.bytes);
    }

    @Override
    public int hashCode() {
      return Arrays.hashCode(bytes);
    }

    @Override
    public String toString() {
      return "OfOpaque[" + HexFormat.of().formatHex(bytes) + "]";
    }
  }

  /**
   * A record.
   *
   * @param names the names of its members, in order
   * @param values their values
   */
  record OfCompound(List<String> names, List<Value> values) implements Value {}

  /**
   * An array or a variable-length sequence.
   *
   * @param values the entries, flat and in row order
   */
  record OfList(List<Value> values) implements Value {}

  /**
   * A reference.
   *
   * @param reference the reference, unless it points nowhere
   */
  record OfReference(Optional<Reference> reference) implements Value {}

  /**
   * Makes an integer, which an enum takes too.
   *
   * @param value the number
   * @return the value
   */
  static Value of(long value) {
    return new OfInteger(BigInteger.valueOf(value));
  }

  /**
   * Makes a float.
   *
   * @param value the number
   * @return the value
   */
  static Value of(double value) {
    return new OfFloat(value);
  }

  /**
   * Makes the integer that stands for a boolean.
   *
   * @param value 1 if true, and otherwise 0
   * @return the value
   */
  static Value of(boolean value) {
    return of(value ? 1 : 0);
  }

  /**
   * Makes a string, which an enum takes as the name of a member.
   *
   * @param value the text
   * @return the value
   */
  static Value of(String value) {
    return new OfString(Objects.requireNonNull(value));
  }

  /**
   * Makes a reference.
   *
   * @param reference one from {@link H5Writer#reference}
   * @return the value
   */
  static Value of(Reference reference) {
    return new OfReference(Optional.of(reference));
  }

  /**
   * Makes an array or a sequence.
   *
   * @param entries the entries, flat and in row order
   * @return the value
   */
  static Value of(List<Value> entries) {
    return new OfList(List.copyOf(entries));
  }

  /**
   * Gives the number of an integer or an enum.
   *
   * @return the number
   * @throws IllegalStateException if this is neither
   * @throws ArithmeticException if the number exceeds a {@code long}
   */
  default long asLong() {
    return integer("an integer").longValueExact();
  }

  /**
   * Gives the number of a float, an integer or an enum.
   *
   * @return the nearest double
   * @throws IllegalStateException if this is none of them
   */
  default double asDouble() {
    return this instanceof OfFloat number ? number.value : integer("a number").doubleValue();
  }

  /**
   * Gives the text of a string.
   *
   * @return the text
   * @throws IllegalStateException if this is not a string
   */
  default String asString() {
    return as(OfString.class, "a string").value;
  }

  /**
   * Gives the entries of an array or a sequence.
   *
   * @return the entries, flat and in row order
   * @throws IllegalStateException if this is neither
   */
  default List<Value> asList() {
    return as(OfList.class, "a list").values;
  }

  /**
   * Gives the content of a reference.
   *
   * @return the reference, unless it points nowhere
   * @throws IllegalStateException if this is not a reference
   */
  default Optional<Reference> asReference() {
    return as(OfReference.class, "a reference").reference;
  }

  /**
   * Gives one member of a record.
   *
   * @param name the member's name
   * @return its value
   * @throws IllegalStateException if this is not a record
   * @throws NoSuchElementException if there is no such member
   */
  default Value member(String name) {
    OfCompound compound = as(OfCompound.class, "a compound");
    int index = compound.names.indexOf(name);
    if (index < 0) {
      throw new NoSuchElementException(
          "no member \"" + name + "\"; the members are " + compound.names);
    }
    return compound.values.get(index);
  }

  private BigInteger integer(String wanted) {
    return this instanceof OfEnum named ? named.value : as(OfInteger.class, wanted).value;
  }

  private <T> T as(Class<T> variant, String wanted) {
    if (!variant.isInstance(this)) {
      throw new IllegalStateException(
          "the value is a Value." + getClass().getSimpleName() + ", not " + wanted);
    }
    return variant.cast(this);
  }
}
