package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.util.Objects;

/**
 * The settings for the reads of a matrix or dataset.
 *
 * @param threads zero for all cores
 * @param listener may be null
 */
record Reading(int threads, ProgressListener listener) {
  static final Reading DEFAULTS = new Reading(0, null);

  /** The object that is being read. It makes errors that name the file and the object. */
  interface Subject {
    H5Exception failure(Kind kind, String cause) throws H5Exception;
  }

  /** A call into the native library. */
  interface Call<T> {
    T run() throws H5Exception;
  }

  Reading withThreads(int count) {
    requirePositive(count, "the number of threads");
    return new Reading(count, listener);
  }

  Reading withListener(ProgressListener given) {
    return new Reading(threads, Objects.requireNonNull(given));
  }

  /** Runs a read that an interrupt may end. */
  static <T> T interruptibly(Subject subject, Call<T> read) throws H5Exception {
    requireNoInterrupt(subject);
    try {
      return read.run();
    } catch (H5Exception e) {
      if (e.kind() == Kind.CANCELLED) {
        requireNoInterrupt(subject);
      }
      throw e;
    }
  }

  static void checkTarget(Subject subject, DenseView target, long rows, long cols)
      throws H5Exception {
    if (target.rows() != rows || target.cols() != cols) {
      throw subject.failure(
          Kind.INVALID_ARGUMENT,
          "the view is %d x %d, but the read gives %d x %d"
              .formatted(target.rows(), target.cols(), rows, cols));
    }
    if (target.isReadOnly()) {
      throw new IllegalArgumentException("cannot read into a read-only buffer");
    }
  }

  static void requirePositive(long value, String name) {
    if (value < 1) {
      throw new IllegalArgumentException(name + " must be positive, but is " + value);
    }
  }

  private static void requireNoInterrupt(Subject subject) throws H5Exception {
    if (Thread.currentThread().isInterrupted()) {
      throw subject.failure(Kind.CANCELLED, "the thread was interrupted");
    }
  }
}
