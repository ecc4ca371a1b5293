package io.h5matrix;

import java.util.ArrayList;
import java.util.List;

/** Reads values of one type from messages, in which they have no tags. */
interface ValueReader {
  Value read(Message in) throws H5Exception;

  /** References are followed from the object of {@code origin}. */
  static ValueReader of(Datatype datatype, Handle origin) {
    ValueReader reader = uncounted(datatype, origin);
    return in -> {
      in.count(1);
      return reader.read(in);
    };
  }

  private static ValueReader uncounted(Datatype datatype, Handle origin) {
    TypeClass type = datatype.typeClass();
    if (type instanceof TypeClass.OfFloat) {
      return in -> new Value.OfFloat(in.nextDouble());
    } else if (type instanceof TypeClass.OfComplex) {
      return in -> new Value.OfComplex(in.nextDouble(), in.nextDouble());
    } else if (isString(datatype)) {
      return in -> new Value.OfString(in.text());
    } else if (type instanceof TypeClass.OfEnum) {
      return in -> new Value.OfEnum(in.wide(), in.optional(in::text));
    } else if (type instanceof TypeClass.OfOpaque) {
      return in -> new Value.OfOpaque(in.bytes());
    } else if (type instanceof TypeClass.OfCompound compound) {
      return ofMembers(compound.members(), origin);
    } else if (type instanceof TypeClass.OfSequence sequence) {
      return ofList(of(sequence.base(), origin));
    } else if (type instanceof TypeClass.OfArray array) {
      return ofList(of(array.base(), origin));
    } else if (type instanceof TypeClass.OfReference) {
      return in -> new Value.OfReference(in.optional(() -> new Reference(origin, in)));
    }
    return in -> new Value.OfInteger(in.wide());
  }

  static boolean isString(Datatype datatype) {
    return datatype.typeClass() instanceof TypeClass.OfFixedString
        || datatype.typeClass() instanceof TypeClass.OfVariableString;
  }

  private static ValueReader ofList(ValueReader entry) {
    return in -> new Value.OfList(in.list(() -> entry.read(in)));
  }

  private static ValueReader ofMembers(List<TypeClass.Member> members, Handle origin) {
    List<String> names = members.stream().map(TypeClass.Member::name).toList();
    List<ValueReader> readers = members.stream().map(it -> of(it.datatype(), origin)).toList();
    return in -> {
      in.count(2);
      List<Value> values = new ArrayList<>(readers.size());
      for (ValueReader reader : readers) {
        values.add(reader.read(in));
      }
      return new Value.OfCompound(names, List.copyOf(values));
    };
  }
}
