package io.h5matrix;

/**
 * A failure of one of the {@link H5} calls, of a {@link PackedArray} or of making a {@link
 * Datatype}: an {@link H5Exception} in unchecked form. If your own reader or stream failed, its
 * exception is the {@linkplain #getCause() cause}.
 */
public final class H5RuntimeException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** What went wrong. */
  private final H5Exception.Kind kind;

  H5RuntimeException(H5Exception failure) {
    super(failure.getMessage(), failure.getCause() == null ? failure : failure.getCause());
    kind = failure.kind();
  }

  /** {@return what went wrong} */
  public H5Exception.Kind kind() {
    return kind;
  }
}
