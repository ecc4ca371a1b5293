package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.NoSuchFileException;

/**
 * A failure of a source that has a kind of its own. It becomes an {@link H5Exception} of that kind,
 * whose message ends in this one's.
 */
final class SourceFailure extends IOException {
  private static final long serialVersionUID = 1;

  final Kind kind;

  SourceFailure(Kind kind, String message) {
    this(kind, message, null);
  }

  SourceFailure(Kind kind, String message, Throwable cause) {
    super(message, cause);
    this.kind = kind;
  }

  static SourceFailure interrupted() {
    return new SourceFailure(Kind.CANCELLED, "the thread was interrupted");
  }

  static SourceFailure replaced() {
    return new SourceFailure(
        Kind.STALE,
        "the file was replaced or deleted while it was open; refresh it, or open it again");
  }

  /** Gives a kind to what a source has thrown on this thread. */
  static SourceFailure of(Exception thrown) {
    // Each kind of store reports an interrupt in its own way.
    if (Thread.currentThread().isInterrupted()) {
      return interrupted();
    } else if (thrown instanceof SourceFailure failure) {
      return failure;
    } else if (thrown instanceof H5Source.ReplacedException) {
      return new SourceFailure(Kind.STALE, replaced().getMessage(), thrown);
    }
    return new SourceFailure(Kind.IO, thrown.toString(), thrown);
  }

  /** As {@link #of}, for what the opening of a file has thrown. */
  static SourceFailure ofOpening(Exception thrown) {
    return thrown instanceof NoSuchFileException || thrown instanceof FileNotFoundException
        ? new SourceFailure(Kind.FILE_NOT_FOUND, "no such file or folder", thrown)
        : of(thrown);
  }

  H5Exception inFile(String name) {
    return new H5Exception(kind, name + ": " + getMessage(), getCause());
  }

  /** The native library puts this text into its message. */
  @Override
  public String toString() {
    return getMessage();
  }
}
