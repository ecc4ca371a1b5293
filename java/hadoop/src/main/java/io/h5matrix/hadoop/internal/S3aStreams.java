package io.h5matrix.hadoop.internal;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.util.functional.CallableRaisingIOE;
import org.apache.hadoop.util.functional.FutureIO;

/**
 * Keeps S3A from depending on the common fork-join pool.
 *
 * <p>In Hadoop 3.3, opening, unbuffering and closing a stream each go through its statistics with a
 * parallel stream. When several threads do that at once, one of them can need a worker of the
 * common pool to finish. If all workers are waiting for reads, that is a deadlock.
 */
final class S3aStreams {
  private static final long FIRST_WAIT_MILLIS = 100;

  /** A parallel stream that starts on a worker of this pool stays in it. */
  private static final ForkJoinPool OWN_POOL = new ForkJoinPool(8);

  private S3aStreams() {}

  /**
   * S3A opens on threads of its own, and needs no request for it. So an attempt that takes long is
   * taken to be stuck, and another is made.
   */
  static FSDataInputStream open(CallableRaisingIOE<CompletableFuture<FSDataInputStream>> attempt)
      throws IOException {
    for (long millis = FIRST_WAIT_MILLIS; ; millis *= 2) {
      CompletableFuture<FSDataInputStream> opening = attempt.apply();
      try {
        return FutureIO.awaitFuture(opening, millis, TimeUnit.MILLISECONDS);
      } catch (TimeoutException e) {
        opening.thenAcceptAsync(IOUtils::closeStream, OWN_POOL);
      }
    }
  }

  /** For unbuffering and closing, which an interrupt must not cut short. */
  static void runInOwnPool(Runnable call) throws IOException {
    CompletableFuture<Void> running = CompletableFuture.runAsync(call, OWN_POOL);
    try {
      running.join();
    } catch (CompletionException e) {
      throw new IOException(e.getCause());
    }
  }
}
