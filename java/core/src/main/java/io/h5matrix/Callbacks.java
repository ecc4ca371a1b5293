package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.nio.charset.StandardCharsets;

/** The static methods that the native library calls. */
final class Callbacks {
  private Callbacks() {}

  /** Throws the exception for a failed call. The cause is null, or came from the user's code. */
  private static void fail(byte[] encoded, Throwable cause) throws H5Exception {
    if (cause instanceof Error error) {
      throw error;
    }
    Wire.Thrown thrown = Wire.readThrown(new Decoder(encoded));
    if (cause instanceof SourceFailure failure) {
      throw new H5Exception(failure.kind, thrown.message(), failure.getCause());
    }
    throw new H5Exception(thrown.kind().orElse(Kind.INTERNAL), thrown.message(), cause);
  }

  /** Tells whether a read may go on. It is called on the thread that started the read. */
  private static boolean proceed(ProgressListener listener, long done, long total) {
    return !Thread.currentThread().isInterrupted()
        && (listener == null || listener.proceed(done, total));
  }

  /**
   * Copies short stretches of cells, which lie end to end, into a view's array or arrays. Each has
   * three places: the number of its array or -1 if there is only one, its index, and its length.
   */
  private static void scatter(Object cells, int[] places, int count, Object storage) {
    for (int place = 0, from = 0; place < count; place += 3) {
      Object array = places[place] < 0 ? storage : ((Object[]) storage)[places[place]];
      System.arraycopy(cells, from, array, places[place + 1], places[place + 2]);
      from += places[place + 2];
    }
  }

  private static void warn(byte[] utf8) {
    warn(new String(utf8, StandardCharsets.UTF_8));
  }

  static void warn(String message) {
    System.getLogger("io.h5matrix").log(System.Logger.Level.WARNING, message);
  }
}
