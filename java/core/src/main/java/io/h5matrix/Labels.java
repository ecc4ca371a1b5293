package io.h5matrix;

import java.util.BitSet;
import java.util.List;
import java.util.Optional;

/** Reads what a file says about the rows of a matrix, or about its columns. */
record Labels(H5Matrix matrix, boolean ofColumns) {
  private static final String ADVICE = "ask a slice";

  Optional<List<String>> names() throws H5Exception {
    return Heap.within(
        matrix::failure,
        ADVICE,
        () -> {
          var in = new Message(Native.names(matrix.handle, ofColumns));
          return in.optional(() -> in.list(in::text));
        });
  }

  List<String> annotationNames() throws H5Exception {
    return Message.texts(matrix::failure, () -> Native.annotationNames(matrix.handle, ofColumns));
  }

  Annotation annotation(String name) throws H5Exception {
    byte[] utf8 = Native.utf8(name);
    return Heap.within(
        matrix::failure,
        ADVICE,
        () -> annotation(new Message(Native.annotation(matrix.handle, utf8, ofColumns))));
  }

  private static Annotation annotation(Message in) throws H5Exception {
    return switch (in.choice()) {
      case 0 -> new Annotation.OfFloats(in.doubles());
      case 1 -> new Annotation.OfIntegers(in.longs(), BitSet.valueOf(in.bytes()));
      case 2 -> new Annotation.OfBooleans(in.flags(), BitSet.valueOf(in.bytes()));
      case 3 -> new Annotation.OfStrings(in.list(in::text), BitSet.valueOf(in.bytes()));
      case 4 -> new Annotation.OfCategories(in.ints(), in.list(in::text), in.flag());
      default -> throw Message.unknown();
    };
  }
}
