package io.h5matrix;

import java.io.IOException;

/**
 * A failure to read or write. The message has the form {@code file: object: cause}, and {@link
 * #kind()} is for programs to match on. If your own reader or stream failed, its exception is the
 * {@linkplain #getCause() cause}.
 */
public final class H5Exception extends IOException {
  private static final long serialVersionUID = 1;

  /** What went wrong. Later versions may add kinds. */
  public enum Kind {
    /** The operating system, or your own reader or stream, failed. */
    IO,
    /** There is no such file or folder. */
    FILE_NOT_FOUND,
    /** The file has no HDF5 signature. */
    NOT_HDF5,
    /** The file ends before its content does. */
    TRUNCATED,
    /** The file contradicts the format or a checksum. */
    CORRUPT,
    /** The file uses a filter or another part of the format that is not implemented. */
    UNSUPPORTED,
    /** There is no object of that name. */
    NOT_FOUND,
    /** The object is not of the kind asked for, such as a group where a dataset is needed. */
    WRONG_KIND,
    /** The elements are not of the type asked for, such as strings where numbers are needed. */
    WRONG_TYPE,
    /** A slice, row or tile lies outside the shape. */
    OUT_OF_RANGE,
    /** A value does not fit the type that it is converted to. */
    CONVERSION,
    /** An argument is invalid, or a call came in the wrong order. */
    INVALID_ARGUMENT,
    /** Another object has the name. */
    ALREADY_EXISTS,
    /** Another writer has the file open, or a reader that uses libhdf5 keeps a commit waiting. */
    LOCKED,
    /** A link or source leads outside the folders that may be read. */
    FORBIDDEN,
    /** The result or a buffer does not fit in memory, or the file exceeds a documented limit. */
    TOO_LARGE,
    /** The thread was interrupted, or the progress listener asked to stop. */
    CANCELLED,
    /** The file or writer has been closed. */
    CLOSED,
    /** The native library cannot be loaded. */
    UNAVAILABLE,
    /** A bug in h5matrix. */
    INTERNAL,
    /**
     * A commit has overwritten what the open file still shows. {@link H5File#refresh} gives the
     * present state.
     */
    STALE
  }

  /** What went wrong. */
  private final Kind kind;

  H5Exception(Kind kind, String message) {
    this(kind, message, null);
  }

  H5Exception(Kind kind, String message, Throwable cause) {
    super(message, cause);
    this.kind = kind;
  }

  /** {@return what went wrong} */
  public Kind kind() {
    return kind;
  }
}
