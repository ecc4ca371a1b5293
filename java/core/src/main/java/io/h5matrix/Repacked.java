package io.h5matrix;

/** The sizes of a file before and after {@link H5File#repack}. */
public final class Repacked {
  private final Wire.Repacked sizes;

  Repacked(Wire.Repacked sizes) {
    this.sizes = sizes;
  }

  /** {@return the length of the file that was read} */
  public long bytesBefore() {
    return sizes.bytesBefore();
  }

  /** {@return the length of the file that was written} */
  public long bytesAfter() {
    return sizes.bytesAfter();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Repacked it && sizes.equals(it.sizes);
  }

  @Override
  public int hashCode() {
    return sizes.hashCode();
  }

  @Override
  public String toString() {
    return sizes.toString();
  }
}
