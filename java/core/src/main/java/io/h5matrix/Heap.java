package io.h5matrix;

import io.h5matrix.H5Exception.Kind;

/**
 * Refuses a result that cannot fit before the heap runs out. A full heap may fail any thread, and
 * ends a JVM that is set to exit on it.
 */
final class Heap {
  static final long BYTES = Runtime.getRuntime().maxMemory();

  /** The most that a result of many small objects may take. The rest is for other threads. */
  private static final long SHARE = BYTES / 2;

  /** {@link #within} turns this into an error that names the file and the object. */
  private static final class ShareExceeded extends RuntimeException {
    private static final long serialVersionUID = 1;
  }

  private Heap() {}

  /** Whether so many items could fit at all. Only the attempt shows whether they fit now. */
  static boolean holds(long count, int bytesEach) {
    return count <= BYTES / bytesEach;
  }

  /** Ends the read in {@link #within} if its objects take more than their share. */
  static void checkShare(long bytes) {
    if (bytes > SHARE) {
      throw new ShareExceeded();
    }
  }

  /** Runs a read whose size the file decides, and throws TOO_LARGE if the result does not fit. */
  static <T> T within(Reading.Subject subject, String advice, Reading.Call<T> read)
      throws H5Exception {
    try {
      return read.run();
    } catch (ShareExceeded e) {
      throw refusal(subject, "half", advice);
    } catch (OutOfMemoryError e) {
      throw isFull(subject, advice);
    }
  }

  static H5Exception isFull(Reading.Subject subject, String advice) throws H5Exception {
    return refusal(subject, "is free", advice);
  }

  private static H5Exception refusal(Reading.Subject subject, String part, String advice)
      throws H5Exception {
    return subject.failure(
        Kind.TOO_LARGE,
        "the result takes more than %s of the Java heap's %d MiB; raise -Xmx%s"
            .formatted(part, BYTES >> 20, advice.isEmpty() ? "" : ", or " + advice));
  }
}
