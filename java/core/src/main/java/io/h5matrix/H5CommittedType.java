package io.h5matrix;

/** A type with a place of its own in a file, which datasets and attributes can share. */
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

  /** {@return the type that this stands for} */
  public Datatype datatype() {
    return datatype;
  }
}
