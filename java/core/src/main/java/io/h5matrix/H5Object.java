package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.util.List;
import java.util.Optional;

/**
 * A group, dataset or committed type in an open {@link H5File}. It is immutable, may be shared
 * among threads, and needs no close. It can be used until the file is closed.
 */
public abstract sealed class H5Object permits H5Group, H5Dataset, H5CommittedType {
  /** What groups, datasets and committed types have in common. */
  record Header(String file, String path, long address, long linkCount) {}

  final Header header;
  final Handle handle;

  H5Object(Header header, Handle handle) {
    this.header = header;
    this.handle = handle;
  }

  /** {@return what the object is, which its class also tells} */
  public abstract ObjectKind kind();

  /** {@return the path by which the object was reached} */
  public String path() {
    return header.path;
  }

  /**
   * {@return the name of the file that holds the object; after an external link, the linked one}
   */
  public String fileName() {
    return header.file;
  }

  /** {@return where the object is in its file; all paths to one object give the same} */
  public long address() {
    return header.address;
  }

  /** {@return the number of hard links to the object; for a committed type, its users count too} */
  public long linkCount() {
    return header.linkCount;
  }

  /**
   * Lists the attributes, also those that cannot be read.
   *
   * @return their names, in the byte order of UTF-8
   * @throws H5Exception if they cannot be listed
   */
  public List<String> attributeNames() throws H5Exception {
    return Heap.within(this::failure, "", () -> Native.attributeNames(handle));
  }

  /**
   * Opens an attribute.
   *
   * @param name its name
   * @return the attribute
   * @throws H5Exception if it cannot be read, or there is none; the message then lists the others
   */
  public H5Attribute attribute(String name) throws H5Exception {
    return attribute(name, true).orElseThrow();
  }

  /**
   * Opens an attribute that may be missing.
   *
   * @param name its name
   * @return the attribute, if there is one
   * @throws H5Exception if it cannot be read
   */
  public Optional<H5Attribute> findAttribute(String name) throws H5Exception {
    return attribute(name, false);
  }

  private Optional<H5Attribute> attribute(String name, boolean required) throws H5Exception {
    return Native.attribute(handle, name, required)
        .map(found -> new H5Attribute(this, name, found));
  }

  /**
   * Lists what differs between two objects and all that is below them. For whole files, compare
   * their roots. Members, links, shapes, types, attributes and values count, and storage does not.
   * If one of the two is a sparse matrix, they are compared cell by cell.
   *
   * @param other the second object, in any file
   * @param options the tolerances, among others
   * @return the differences in the order of their paths; none only if all was read and is equal
   * @throws H5Exception if the comparison is cancelled, or a file is closed or out of reach
   */
  public List<Difference> diff(H5Object other, DiffOptions options) throws H5Exception {
    Reading reading = options.reading;
    Reading.Call<List<Wire.FoundDifference>> compare =
        () ->
            Native.diff(
                handle, other.handle, options.settings, reading.threads(), reading.listener());
    return Heap.within(this::failure, "", () -> Reading.interruptibly(this::failure, compare))
        .stream()
        .map(Difference::new)
        .toList();
  }

  H5Exception failure(Kind kind, String cause) {
    return new H5Exception(kind, header.file + ": " + header.path + ": " + cause);
  }

  @Override
  public String toString() {
    return kind() + " " + header.path + " in " + header.file;
  }
}
