package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import io.h5matrix.Wire.NewType;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * The type of the elements of a dataset or attribute. It prints as in {@code h5ls}, but the same on
 * any machine: {@code 32-bit little-endian integer}. Equality ignores {@link #committedAt}.
 *
 * <p>One that was read from a file can be {@linkplain H5Writer#writeValues written} to any other,
 * and so can those that the static methods make. They throw {@link H5RuntimeException} if the
 * native library cannot be loaded.
 */
public final class Datatype {
  private final long size;
  private final OptionalLong committedAt;
  private final String text;
  private final TypeClass typeClass;

  /** HDF5's encoding of the type, in which it goes back to the native library. */
  final byte[] message;

  Datatype(
      long size, Optional<Long> committedAt, String text, TypeClass typeClass, byte[] message) {
    this.size = size;
    this.committedAt = committedAt.map(OptionalLong::of).orElse(OptionalLong.empty());
    this.text = text;
    this.typeClass = typeClass;
    this.message = message;
  }

  /**
   * Gives the type that cells are written as: in this machine's byte order, and booleans as h5py's
   * enum.
   *
   * @param type the type of the cells
   * @return the type
   */
  public static Datatype of(ElementType type) {
    return make(new NewType.Of(type));
  }

  /** {@return IEEE 754's 16-bit float, which is NumPy's {@code float16}} */
  public static Datatype float16() {
    return make(new NewType.Float16());
  }

  /** {@return the 16-bit float with the range of a {@code float}} */
  public static Datatype bfloat16() {
    return make(new NewType.Bfloat16());
  }

  /**
   * Makes a set of bits, which is given as an unsigned integer.
   *
   * @param bytes 1, 2, 4 or 8
   * @return the type
   * @throws IllegalArgumentException for any other size
   */
  public static Datatype bitField(int bytes) {
    return make(new NewType.BitField(bytes));
  }

  /** {@return UTF-8 text of any length, which h5py writes for {@code str}} */
  public static Datatype string() {
    return make(new NewType.VariableString());
  }

  /**
   * Makes UTF-8 text of a fixed size, padded with zeros.
   *
   * @param bytes the most that a text may have
   * @return the type
   * @throws IllegalArgumentException if that is not from 1 to 4 GiB
   */
  public static Datatype fixedString(long bytes) {
    return make(new NewType.FixedString(bytes));
  }

  /**
   * Makes a type of bytes that HDF5 does not interpret.
   *
   * @param bytes the size of an element
   * @param tag what tells readers what they are; it may be empty
   * @return the type
   * @throws IllegalArgumentException if the size is not from 1 to 4 GiB, or the tag exceeds 247
   *     bytes
   */
  public static Datatype opaque(long bytes, String tag) {
    return make(new NewType.Opaque(bytes, tag));
  }

  /**
   * Makes a type of references, whose values come from {@link H5Writer#reference}.
   *
   * @param format how they are stored
   * @return the type
   */
  public static Datatype reference(TypeClass.ReferenceFormat format) {
    return make(new NewType.Reference(format));
  }

  /**
   * Makes an integer type with named values.
   *
   * @param base the integer type
   * @param names the names of the members
   * @param values their values
   * @return the type
   * @throws IllegalArgumentException if a name or a value repeats, or a value does not fit
   */
  public static Datatype enumeration(Datatype base, List<String> names, long[] values) {
    requirePairs(names, values.length);
    return make(new NewType.Enumeration(base, names, values));
  }

  /**
   * Makes a record, with no gaps between its members.
   *
   * @param names the names of the members, in order
   * @param types their types
   * @return the type
   * @throws IllegalArgumentException if there is no member, or a name repeats
   */
  public static Datatype compound(List<String> names, List<Datatype> types) {
    requirePairs(names, types.size());
    return make(new NewType.Compound(names, types));
  }

  /**
   * Makes a type with an array of a fixed shape in each element.
   *
   * @param base the type of the entries
   * @param shape the extent of each axis
   * @return the type
   * @throws IllegalArgumentException if the array is empty or exceeds 4 GiB
   */
  public static Datatype array(Datatype base, long... shape) {
    return make(new NewType.Array(base, shape));
  }

  /**
   * Makes a type with a list of any length in each element.
   *
   * @param base the type of the entries
   * @return the type
   * @throws IllegalArgumentException if types would nest more than 32 deep
   */
  public static Datatype sequence(Datatype base) {
    return make(new NewType.Sequence(base));
  }

  /**
   * Makes complex numbers as h5py writes them: a compound of {@code r} and {@code i}. It takes
   * {@link Value.OfComplex}.
   *
   * @param part the type of both parts
   * @return the type
   * @throws IllegalArgumentException if that is not a float
   */
  public static Datatype complex(Datatype part) {
    return make(new NewType.Complex(part));
  }

  /**
   * Gives the same integer, float or bit field in another byte order.
   *
   * @param order little-endian or big-endian
   * @return the type
   * @throws IllegalArgumentException if this is another type
   */
  public Datatype withByteOrder(TypeClass.ByteOrder order) {
    return make(new NewType.WithByteOrder(this, order));
  }

  /**
   * Gives the same string with another padding.
   *
   * @param padding what follows a short text
   * @return the type
   * @throws IllegalArgumentException if this is not a string
   */
  public Datatype withPadding(TypeClass.Padding padding) {
    return make(new NewType.WithPadding(this, padding));
  }

  /**
   * Gives the same string, declared to be ASCII. Text is still stored as UTF-8, as other programs
   * do under this label.
   *
   * @return the type
   * @throws IllegalArgumentException if this is not a string
   */
  public Datatype ascii() {
    return make(new NewType.Ascii(this));
  }

  private static void requirePairs(List<String> names, int count) {
    if (names.size() != count) {
      throw new IllegalArgumentException(names.size() + " names for " + count + " members");
    }
  }

  private static Datatype make(NewType recipe) {
    try {
      NativeLibrary.require();
      return Native.newDatatype(recipe);
    } catch (H5Exception failure) {
      if (failure.kind() == Kind.INVALID_ARGUMENT || failure.kind() == Kind.TOO_LARGE) {
        throw new IllegalArgumentException(failure.getMessage(), failure);
      }
      throw new H5RuntimeException(failure);
    }
  }

  /** {@return the bytes of one element in the file, without any variable-length content} */
  public long size() {
    return size;
  }

  /** {@return what kind of value this is, with the details of that kind} */
  public TypeClass typeClass() {
    return typeClass;
  }

  /** {@return the address of the {@link H5CommittedType} that this was read from, if any} */
  public OptionalLong committedAt() {
    return committedAt;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Datatype type && size == type.size && typeClass.equals(type.typeClass);
  }

  @Override
  public int hashCode() {
    return Objects.hash(size, typeClass);
  }

  @Override
  public String toString() {
    return text;
  }
}
