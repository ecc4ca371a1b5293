package io.h5matrix;

import java.util.List;

/**
 * A small named array on a group, dataset or committed type. It needs no close. Every read gives
 * the elements flat and in row order, under the rules of {@link H5Dataset}.
 */
public final class H5Attribute {
  private final H5Object owner;
  private final String name;
  private final Wire.AttributeDescription description;

  H5Attribute(H5Object owner, String name, Wire.AttributeDescription description) {
    this.owner = owner;
    this.name = name;
    this.description = description;
  }

  /** {@return the attribute's name} */
  public String name() {
    return name;
  }

  /** {@return the extent of each axis; none for a scalar, or for a null attribute} */
  public long[] shape() {
    return description.shape().clone();
  }

  /** {@return whether the attribute has no shape and no element} */
  public boolean isNull() {
    return description.isNull();
  }

  /** {@return the type of the elements} */
  public Datatype datatype() {
    return description.datatype();
  }

  /**
   * Reads numbers as doubles.
   *
   * @return the numbers
   * @throws H5Exception if the elements are not numbers, or one is too large
   */
  public double[] readDoubles() throws H5Exception {
    return read(() -> Native.attributeDoubles(owner.handle, name));
  }

  /**
   * Reads numbers as longs.
   *
   * @return the numbers
   * @throws H5Exception if the elements are not numbers, or one does not fit a long
   */
  public long[] readLongs() throws H5Exception {
    return read(() -> Native.attributeLongs(owner.handle, name));
  }

  /**
   * Reads strings of fixed or variable length.
   *
   * @return the strings
   * @throws H5Exception if the elements are not strings, or cannot be read
   */
  public List<String> readStrings() throws H5Exception {
    return read(() -> Native.attributeStrings(owner.handle, name));
  }

  /**
   * Reads elements of any type.
   *
   * @return the values
   * @throws H5Exception if they cannot be read
   */
  public List<Value> readValues() throws H5Exception {
    return values(false);
  }

  /**
   * As {@link #readValues}, but with the bytes of what a value would change, like {@link
   * H5Dataset#exactValues}.
   *
   * @return the values
   * @throws H5Exception if they cannot be read
   */
  public List<Value> readExactValues() throws H5Exception {
    return values(true);
  }

  private List<Value> values(boolean isExact) throws H5Exception {
    ValueReader reader = ValueReader.of(datatype(), owner.handle);
    return read(
        () -> {
          Decoder values = Native.attributeValues(owner.handle, name, isExact);
          return values.readList(() -> reader.read(values));
        });
  }

  private <T> T read(Reading.Call<T> call) throws H5Exception {
    return Heap.within(
        (kind, cause) -> owner.failure(kind, "attribute \"" + name + "\": " + cause), "", call);
  }
}
