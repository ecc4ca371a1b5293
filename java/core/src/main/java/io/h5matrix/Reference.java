package io.h5matrix;

import java.util.Optional;

/** A pointer to an object, or to a region or an attribute of one. */
public final class Reference {
  /** The object that it was read from, or its writer. The address is one in that object's file. */
  private final Handle origin;

  private final Wire.ReferenceTarget target;

  /** The number of the writer that made it, or 0 if it was read. */
  private final long maker;

  Reference(Handle origin, Wire.ReferenceTarget target) {
    this(origin, target, 0);
  }

  Reference(Handle writer, Wire.MadeReference made) {
    this(
        writer,
        new Wire.ReferenceTarget(
            made.address(), Optional.empty(), Optional.empty(), Optional.empty()),
        made.maker());
  }

  private Reference(Handle origin, Wire.ReferenceTarget target, long maker) {
    this.origin = origin;
    this.target = target;
    this.maker = maker;
  }

  /**
   * Gives the same reference, to a part of its dataset.
   *
   * @param region the part
   * @return the new reference
   */
  public Reference withRegion(Region region) {
    return new Reference(
        origin,
        new Wire.ReferenceTarget(address(), file(), Optional.of(region), attribute()),
        maker);
  }

  /**
   * Gives the same reference, to an attribute of its object. Only {@link
   * TypeClass.ReferenceFormat#REVISED} can hold it.
   *
   * @param name the attribute's name
   * @return the new reference
   */
  public Reference withAttribute(String name) {
    return new Reference(
        origin, new Wire.ReferenceTarget(address(), file(), region(), Optional.of(name)), maker);
  }

  void write(Encoder out) throws H5Exception {
    Wire.writeReferenceTarget(out, target);
    out.writeLong(maker);
  }

  /**
   * Opens the object. Its path is the first that a walk finds, or {@code #} and its address if no
   * link leads to it.
   *
   * @return the object
   * @throws H5Exception if it cannot be read, the file is closed, or a writer made the reference
   */
  public H5Object follow() throws H5Exception {
    if (maker != 0) {
      throw new H5Exception(
          H5Exception.Kind.INVALID_ARGUMENT,
          origin.file() + ": only a reference that was read can be followed");
    }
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
