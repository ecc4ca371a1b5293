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
    if (cause instanceof SourceReader.Interrupted) {
      throw new H5Exception(Kind.CANCELLED, thrown.message());
    }
    throw new H5Exception(thrown.kind().orElse(Kind.INTERNAL), thrown.message(), cause);
  }

  /** Tells whether a read may go on. It is called on the thread that started the read. */
  private static boolean proceed(ProgressListener listener, long done, long total) {
    return !Thread.currentThread().isInterrupted()
        && (listener == null || listener.proceed(done, total));
  }

  private static void warn(byte[] utf8) {
    warn(new String(utf8, StandardCharsets.UTF_8));
  }

  static void warn(String message) {
    System.getLogger("io.h5matrix").log(System.Logger.Level.WARNING, message);
  }
}
