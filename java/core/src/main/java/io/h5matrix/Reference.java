package io.h5matrix;

import java.util.Objects;
import java.util.Optional;

/** A pointer to an object, or to a region or an attribute of one. */
public final class Reference {
  /** The object that it was read from, in whose file the address counts. */
  private final Handle origin;

  private final long address;
  private final Optional<String> file;
  private final Optional<Region> region;
  private final Optional<String> attribute;

  Reference(Handle origin, Message in) throws H5Exception {
    this.origin = origin;
    address = in.nextLong();
    file = in.optional(in::text);
    region = in.optional(() -> region(in));
    attribute = in.optional(in::text);
  }

  private static Region region(Message in) throws H5Exception {
    Message.Part<Region.Range> range = () -> new Region.Range(in.nextLong(), in.nextLong());
    Message.Part<Region.Spacing> spacing =
        () -> new Region.Spacing(in.nextLong(), in.nextLong(), in.nextLong(), in.nextLong());
    return switch (in.choice()) {
      case 0 -> new Region.None();
      case 1 -> new Region.All();
      case 2 -> new Region.Points(in.list(() -> in.list(in::nextLong)));
      case 3 -> new Region.Blocks(in.list(() -> in.list(range)));
      case 4 -> new Region.Regular(in.list(spacing));
      default -> throw Message.unknown();
    };
  }

  /**
   * Opens the object. Its path is the first that a walk finds, or {@code #} and its address if no
   * link leads to it.
   *
   * @return the object
   * @throws H5Exception if it cannot be read, or the file is closed
   */
  public H5Object follow() throws H5Exception {
    byte[] name = file.isPresent() ? Native.utf8(file.get()) : null;
    return H5Object.read(new Message(Native.follow(origin, name, address)), origin);
  }

  /** {@return the {@linkplain H5Object#address address} of the object} */
  public long address() {
    return address;
  }

  /** {@return the file that holds the object, where that is another one} */
  public Optional<String> file() {
    return file;
  }

  /** {@return the part of a dataset that is meant} */
  public Optional<Region> region() {
    return region;
  }

  /** {@return the name of the attribute that is meant} */
  public Optional<String> attribute() {
    return attribute;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Reference that
        && address == that.address
        && file.equals(that.file)
        && region.equals(that.region)
        && attribute.equals(that.attribute);
  }

  @Override
  public int hashCode() {
    return Objects.hash(address, file, region, attribute);
  }

  @Override
  public String toString() {
    return file.orElse("")
        + "#"
        + address
        + region.map(part -> " " + part).orElse("")
        + attribute.map(name -> " attribute " + name).orElse("");
  }
}
