package io.h5matrix;

import java.util.Optional;

/** A pointer to an object, or to a region or an attribute of one. */
public final class Reference {
  /** The object that it was read from. The address is one in that object's file. */
  private final Handle origin;

  private final Wire.ReferenceTarget target;

  Reference(Handle origin, Wire.ReferenceTarget target) {
    this.origin = origin;
    this.target = target;
  }

  /**
   * Opens the object. Its path is the first that a walk finds, or {@code #} and its address if no
   * link leads to it.
   *
   * @return the object
   * @throws H5Exception if it cannot be read, or the file is closed
   */
  public H5Object follow() throws H5Exception {
    return Native.follow(origin, file(), address());
  }

  /** {@return the {@linkplain H5Object#address address} of the object} */
  public long address() {
    return target.address();
  }

  /** {@return the file that holds the object, where that is another one} */
  public Optional<String> file() {
    return target.file();
  }

  /** {@return the part of a dataset that is meant} */
  public Optional<Region> region() {
    return target.region();
  }

  /** {@return the name of the attribute that is meant} */
  public Optional<String> attribute() {
    return target.attribute();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Reference that && target.equals(that.target);
  }

  @Override
  public int hashCode() {
    return target.hashCode();
  }

  @Override
  public String toString() {
    return file().orElse("")
        + "#"
        + address()
        + region().map(part -> " " + part).orElse("")
        + attribute().map(name -> " attribute " + name).orElse("");
  }
}
