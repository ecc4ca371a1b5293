package io.h5matrix;

import java.math.BigInteger;
import java.util.List;

/** What kind of value a {@link Datatype} holds, with the details of that kind. */
public sealed interface TypeClass {
  /**
   * An integer.
   *
   * @param layout where its bits are
   * @param isSigned whether it is in two's complement
   */
  record OfInteger(NumberLayout layout, boolean isSigned) implements TypeClass {}

  /**
   * A binary floating-point number.
   *
   * @param layout where its bits are
   * @param fields how they divide into sign, exponent and mantissa
   */
  record OfFloat(NumberLayout layout, FloatLayout fields) implements TypeClass {}

  /**
   * A set of bits, read as an unsigned integer.
   *
   * @param layout where its bits are
   */
  record OfBitField(NumberLayout layout) implements TypeClass {}

  /**
   * A time in HDF5's obsolete time type, read as a signed integer.
   *
   * @param layout where its bits are
   */
  record OfTime(NumberLayout layout) implements TypeClass {}

  /**
   * Text of a fixed number of bytes.
   *
   * @param padding what follows the text
   * @param isUtf8 whether the file declares UTF-8 rather than ASCII; both are read as UTF-8
   */
  record OfFixedString(Padding padding, boolean isUtf8) implements TypeClass {}

  /**
   * Text of any length.
   *
   * @param padding what follows the text
   * @param isUtf8 whether the file declares UTF-8 rather than ASCII; both are read as UTF-8
   */
  record OfVariableString(Padding padding, boolean isUtf8) implements TypeClass {}

  /**
   * Opaque bytes, whose meaning the file does not describe.
   *
   * @param tag the writer's name for the type
   */
  record OfOpaque(String tag) implements TypeClass {}

  /**
   * A record.
   *
   * @param members its members, in order
   */
  record OfCompound(List<Member> members) implements TypeClass {
    // The generated methods take too much stack for deeply nested types, here and in Member.
    @Override
    public boolean equals(Object other) {
      return other instanceof OfCompound compound && members.equals(compound.members);
    }

    @Override
    public int hashCode() {
      return members.hashCode();
    }
  }

  /**
   * A pointer to an object, a region or an attribute.
   *
   * @param format how it is stored
   */
  record OfReference(ReferenceFormat format) implements TypeClass {}

  /**
   * An integer with named values.
   *
   * @param base the integer type
   * @param members the names and their values
   */
  record OfEnum(Datatype base, List<EnumMember> members) implements TypeClass {}

  /**
   * A list of any length.
   *
   * @param base the type of the entries
   */
  record OfSequence(Datatype base) implements TypeClass {}

  /**
   * An array of a fixed shape.
   *
   * @param base the type of the entries
   * @param shape the extent of each axis
   */
  record OfArray(Datatype base, List<Long> shape) implements TypeClass {}

  /**
   * A complex number.
   *
   * @param base the type of the real and of the imaginary part
   */
  record OfComplex(Datatype base) implements TypeClass {}

  /**
   * One member of a compound type.
   *
   * @param name its name
   * @param offset where it starts within the record, in bytes
   * @param datatype its type
   */
  record Member(String name, long offset, Datatype datatype) {
    @Override
    public boolean equals(Object other) {
      return other instanceof Member member
          && name.equals(member.name)
          && offset == member.offset
          && datatype.equals(member.datatype);
    }

    @Override
    public int hashCode() {
      return 31 * name.hashCode() + datatype.hashCode();
    }
  }

  /**
   * One named value of an enum.
   *
   * @param name the name
   * @param value the number
   */
  record EnumMember(String name, BigInteger value) {}

  /**
   * Where the significant bits of a number are.
   *
   * @param order the order of its bytes
   * @param offset the position of the lowest significant bit
   * @param precision the count of significant bits
   */
  record NumberLayout(ByteOrder order, int offset, int precision) {}

  /** The order of a number's bytes. */
  enum ByteOrder {
    /** Least significant byte first. */
    LITTLE,
    /** Most significant byte first. */
    BIG,
    /** Little-endian 16-bit words, most significant word first. */
    VAX
  }

  /** What follows a string that is shorter than its type. */
  enum Padding {
    /** A zero byte, and then anything. */
    TERMINATED,
    /** Zero bytes. */
    ZEROS,
    /** Spaces. */
    SPACES
  }

  /** How a reference is stored. */
  enum ReferenceFormat {
    /** The original reference to an object. */
    OBJECT,
    /** The original reference to a region of a dataset. */
    REGION,
    /** The form of HDF5 1.12, in which each element says what it points to. */
    REVISED
  }

  /**
   * The fields of a binary float. Positions count from the element's lowest bit.
   *
   * @param signAt the position of the sign
   * @param exponentAt the position of the exponent's lowest bit
   * @param exponentBits the width of the exponent
   * @param exponentBias what is subtracted from the stored exponent
   * @param mantissaAt the position of the mantissa's lowest bit
   * @param mantissaBits the width of the stored mantissa
   * @param impliedOne whether the leading one of the mantissa is left out, as in IEEE 754
   */
  record FloatLayout(
      int signAt,
      int exponentAt,
      int exponentBits,
      long exponentBias,
      int mantissaAt,
      int mantissaBits,
      boolean impliedOne) {}
}
