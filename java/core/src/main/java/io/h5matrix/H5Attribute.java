package io.h5matrix;

import java.util.List;

/**
 * A small named array on a group, dataset or committed type. It needs no close. Every read gives
 * the elements flat and in row order, under the rules of {@link H5Dataset}.
 */
public final class H5Attribute {
  // The forms of a read, as the native library knows them.
  private static final int DOUBLES = 0;
  private static final int LONGS = 1;
  private static final int STRINGS = 2;
  private static final int VALUES = 3;

  private interface Decoder<T> {
    T read(Message message) throws H5Exception;
  }

  private final H5Object owner;
  private final String name;
  private final long[] shape;
  private final boolean isNull;
  private final Datatype datatype;

  H5Attribute(H5Object owner, String name, long[] shape, boolean isNull, Datatype datatype) {
    this.owner = owner;
    this.name = name;
    this.shape = shape;
    this.isNull = isNull;
    this.datatype = datatype;
  }

  /** {@return the attribute's name} */
  public String name() {
    return name;
  }

  /** {@return the extent of each axis; none for a scalar, or for a null attribute} */
  public long[] shape() {
    return shape.clone();
  }

  /** {@return whether the attribute has no shape and no element} */
  public boolean isNull() {
    return isNull;
  }

  /** {@return the type of the elements} */
  public Datatype datatype() {
    return datatype;
  }

  /**
   * Reads numbers as doubles.
   *
   * @return the numbers
   * @throws H5Exception if the elements are not numbers, or one is too large
   */
  public double[] readDoubles() throws H5Exception {
    return read(DOUBLES, Message::doubles);
  }

  /**
   * Reads numbers as longs.
   *
   * @return the numbers
   * @throws H5Exception if the elements are not numbers, or one is no long
   */
  public long[] readLongs() throws H5Exception {
    return read(LONGS, Message::longs);
  }

  /**
   * Reads strings of fixed or variable length.
   *
   * @return the strings
   * @throws H5Exception if the elements are not strings, or cannot be read
   */
  public List<String> readStrings() throws H5Exception {
    return read(STRINGS, message -> message.list(message::text));
  }

  /**
   * Reads elements of any type.
   *
   * @return the values
   * @throws H5Exception if they cannot be read
   */
  public List<Value> readValues() throws H5Exception {
    ValueReader reader = ValueReader.of(datatype, owner.handle);
    return read(VALUES, message -> message.list(() -> reader.read(message)));
  }

  private <T> T read(int form, Decoder<T> decoder) throws H5Exception {
    byte[] utf8 = Native.utf8(name);
    return Heap.within(
        (kind, cause) -> owner.failure(kind, "attribute \"" + name + "\": " + cause),
        "",
        () -> decoder.read(new Message(Native.readAttribute(owner.handle, utf8, form))));
  }
}
