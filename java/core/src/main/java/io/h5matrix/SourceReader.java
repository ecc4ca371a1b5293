package io.h5matrix;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;

/** Fetches batches of ranges from an {@link H5Source}, for the native library, which calls it. */
final class SourceReader {
  private static final int MOST_READERS = 8;

  private final String name;
  private final H5Source source;
  private final AtomicBoolean released = new AtomicBoolean();

  /** Becomes {@link H5Exception.Kind#CANCELLED}, with this as its text. */
  static final class Interrupted extends IOException {
    private static final long serialVersionUID = 1;

    @Override
    public String toString() {
      return "the thread was interrupted";
    }
  }

  SourceReader(String name, H5Source source) {
    this.name = name;
    this.source = Objects.requireNonNull(source);
  }

  private long size() throws IOException {
    return source.size();
  }

  /**
   * Gives false if the source ends early. The targets are native memory, valid only in this call.
   */
  private boolean fill(long[] positions, ByteBuffer[] targets) throws Throwable {
    var batch = new Batch(positions, targets);
    try {
      if (targets.length > 1) {
        Executor executor = source.executor();
        for (int reader = 1; reader < Math.min(targets.length, MOST_READERS); reader++) {
          executor.execute(batch::work);
        }
      }
      batch.work();
      return batch.await();
    } catch (IOException | InterruptedException e) {
      if (e instanceof InterruptedException) {
        Thread.currentThread().interrupt();
      }
      // Each kind of store reports an interrupt in its own way.
      throw Thread.currentThread().isInterrupted() ? new Interrupted() : e;
    } finally {
      batch.end();
    }
  }

  void release() {
    try {
      if (!released.getAndSet(true)) {
        source.close();
      }
    } catch (IOException | RuntimeException e) {
      Callbacks.warn(name + ": the source could not be closed: " + e);
    }
  }

  /** Threads touch the targets only under its lock, and never once it has ended. */
  private final class Batch {
    private final long[] positions;
    private final ByteBuffer[] targets;
    private int taken;
    private int filled;
    private boolean ended;
    private Throwable failure;

    Batch(long[] positions, ByteBuffer[] targets) {
      this.positions = positions;
      this.targets = targets;
    }

    void work() {
      byte[] bytes = {};
      try {
        for (int range; (range = take()) >= 0; ) {
          int length = targets[range].capacity();
          bytes = bytes.length < length ? new byte[length] : bytes;
          if (readFully(positions[range], bytes, length)) {
            deliver(range, bytes);
          } else {
            end();
          }
        }
      } catch (Throwable e) {
        fail(e);
      }
    }

    private boolean readFully(long position, byte[] bytes, int length) throws IOException {
      for (int done = 0, count; done < length; done += count) {
        count = source.read(position + done, bytes, done, length - done);
        if (count <= 0) {
          return false;
        }
      }
      return true;
    }

    private synchronized int take() {
      return ended || taken == targets.length ? -1 : taken++;
    }

    private synchronized void deliver(int range, byte[] bytes) {
      if (!ended) {
        targets[range].put(bytes, 0, targets[range].capacity());
        filled++;
        notifyAll();
      }
    }

    private synchronized void fail(Throwable cause) {
      failure = ended ? failure : cause;
      end();
    }

    synchronized void end() {
      ended = true;
      notifyAll();
    }

    synchronized boolean await() throws Throwable {
      while (!ended && filled < targets.length) {
        wait();
      }
      if (failure != null) {
        throw failure;
      }
      return filled == targets.length;
    }
  }
}
