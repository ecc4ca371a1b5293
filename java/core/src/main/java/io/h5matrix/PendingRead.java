package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/** Does all the waiting of one request to a source, so that another thread can end it at once. */
final class PendingRead {
  private SourceFailure reasonToStop;

  /** Called by the native library, when nobody wants the bytes any more. */
  private void cancel() {
    stop(new SourceFailure(Kind.CANCELLED, "the read was cancelled"));
  }

  synchronized void stop(SourceFailure reason) {
    reasonToStop = reasonToStop == null ? reason : reasonToStop;
    notifyAll();
  }

  /**
   * Waits for a condition, which is guarded by this object's lock and announced on its monitor.
   *
   * @param deadline a time of {@link System#nanoTime}, which may move on
   * @return false if the deadline came first
   */
  synchronized boolean await(BooleanSupplier condition, LongSupplier deadline)
      throws SourceFailure {
    while (true) {
      requireWanted();
      long left = deadline.getAsLong() - System.nanoTime();
      if (condition.getAsBoolean() || left <= 0) {
        return condition.getAsBoolean();
      }
      try {
        TimeUnit.NANOSECONDS.timedWait(this, left);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
  }

  void sleep(long nanoseconds) throws SourceFailure {
    long end = System.nanoTime() + nanoseconds;
    await(() -> false, () -> end);
  }

  synchronized void requireWanted() throws SourceFailure {
    if (reasonToStop != null) {
      throw reasonToStop;
    } else if (Thread.currentThread().isInterrupted()) {
      throw SourceFailure.interrupted();
    }
  }
}
