package io.h5matrix;

/**
 * A datatype that is stored as an object of its own, so that datasets and attributes can share it.
 */
public final class H5CommittedType extends H5Object {
  private final Datatype datatype;

  H5CommittedType(Header header, Handle handle, Datatype datatype) {
    super(header, handle);
    this.datatype = datatype;
  }

  @Override
  public ObjectKind kind() {
    return ObjectKind.DATATYPE;
  }

  /** {@return the stored datatype} */
  public Datatype datatype() {
    return datatype;
  }
}
