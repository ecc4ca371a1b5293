package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.math.BigInteger;
import java.util.List;

/** Encodes values with the tags that rust/jni/src/values.rs decodes. */
final class ValueEncoder {
  /** No type nests deeper, and the native library follows values by recursion. */
  private static final int DEEPEST = 64;

  private static final int INTEGER_BITS = 128;

  private ValueEncoder() {}

  static void write(Encoder out, Value value, int depth) throws H5Exception {
    if (depth > DEEPEST) {
      throw new H5Exception(Kind.TOO_LARGE, "a value nests more than " + DEEPEST + " deep");
    }
    if (value instanceof Value.OfInteger integer) {
      requireWidth(integer.value());
      out.writeTag(0);
      out.writeBigInteger(integer.value());
    } else if (value instanceof Value.OfFloat number) {
      out.writeTag(1);
      out.writeDouble(number.value());
    } else if (value instanceof Value.OfComplex complex) {
      out.writeTag(2);
      Wire.writeComplexValue(out, complex);
    } else if (value instanceof Value.OfString text) {
      out.writeTag(3);
      out.writeString(text.value());
    } else if (value instanceof Value.OfEnum named) {
      requireWidth(named.value());
      out.writeTag(4);
      Wire.writeEnumValue(out, named);
    } else if (value instanceof Value.OfOpaque opaque) {
      out.writeTag(5);
      out.writeBytes(opaque.bytes());
    } else if (value instanceof Value.OfCompound compound) {
      if (compound.names().size() != compound.values().size()) {
        throw new H5Exception(
            Kind.INVALID_ARGUMENT,
            "a compound does not have one value for each of " + compound.names());
      }
      out.writeTag(6);
      out.writeList(compound.names(), out::writeString);
      writeAll(out, compound.values(), depth + 1);
    } else if (value instanceof Value.OfList list) {
      out.writeTag(7);
      writeAll(out, list.values(), depth + 1);
    } else if (value instanceof Value.OfReference reference) {
      out.writeTag(8);
      out.writeOptional(reference.reference(), target -> target.write(out));
    } else {
      throw new NullPointerException("a value is null");
    }
  }

  private static void writeAll(Encoder out, List<Value> values, int depth) throws H5Exception {
    out.writeList(values, value -> write(out, value, depth));
  }

  private static void requireWidth(BigInteger value) throws H5Exception {
    if (value.bitLength() >= INTEGER_BITS) {
      throw new H5Exception(Kind.CONVERSION, "an integer does not fit " + INTEGER_BITS + " bits");
    }
  }
}
