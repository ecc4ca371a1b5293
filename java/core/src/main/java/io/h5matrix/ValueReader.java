package io.h5matrix;

import java.util.ArrayList;
import java.util.List;

/** Decodes values of one datatype, which rust/jni/src/values.rs encodes without tags. */
interface ValueReader {
  Value read(Decoder decoder);

  /** References are followed from the object that has the handle {@code origin}. */
  static ValueReader of(Datatype datatype, Handle origin) {
    TypeClass type = datatype.typeClass();
    if (type instanceof TypeClass.OfInteger
        || type instanceof TypeClass.OfBitField
        || type instanceof TypeClass.OfTime) {
      return counted(in -> new Value.OfInteger(in.readBigInteger()));
    } else if (type instanceof TypeClass.OfFloat) {
      return orBytes(counted(in -> new Value.OfFloat(in.readDouble())));
    } else if (type instanceof TypeClass.OfComplex) {
      return orBytes(Wire::readComplexValue);
    } else if (isString(datatype) || type instanceof TypeClass.OfOpaque) {
      return orBytes(counted(in -> new Value.OfString(in.readString())));
    } else if (type instanceof TypeClass.OfEnum) {
      return Wire::readEnumValue;
    } else if (type instanceof TypeClass.OfCompound compound) {
      return ofMembers(compound.members(), origin);
    } else if (type instanceof TypeClass.OfSequence sequence) {
      return ofList(of(sequence.base(), origin));
    } else if (type instanceof TypeClass.OfArray array) {
      return ofList(of(array.base(), origin));
    } else if (type instanceof TypeClass.OfReference) {
      return counted(
          in ->
              new Value.OfReference(
                  in.readOptional(() -> new Reference(origin, Wire.readReferenceTarget(in)))));
    }
    throw Decoder.unlisted("TypeClass");
  }

  static boolean isString(Datatype datatype) {
    return datatype.typeClass() instanceof TypeClass.OfFixedString
        || datatype.typeClass() instanceof TypeClass.OfVariableString;
  }

  /** Adds the value's record to the decoder's estimate of the heap, as generated readers do. */
  private static ValueReader counted(ValueReader reader) {
    return in -> {
      in.countObjects(1);
      return reader.read(in);
    };
  }

  /** A flag says whether the value comes as its bytes, as an opaque one always does. */
  private static ValueReader orBytes(ValueReader reader) {
    ValueReader bytes = counted(in -> new Value.OfOpaque(in.readBytes()));
    return in -> (in.readBoolean() ? bytes : reader).read(in);
  }

  private static ValueReader ofList(ValueReader entry) {
    return counted(in -> new Value.OfList(in.readList(() -> entry.read(in))));
  }

  private static ValueReader ofMembers(List<TypeClass.Member> members, Handle origin) {
    List<String> names = members.stream().map(TypeClass.Member::name).toList();
    List<ValueReader> readers = members.stream().map(it -> of(it.datatype(), origin)).toList();
    return in -> {
      in.countObjects(3);
      List<Value> values = new ArrayList<>(readers.size());
      for (ValueReader reader : readers) {
        values.add(reader.read(in));
      }
      return new Value.OfCompound(names, List.copyOf(values));
    };
  }
}
