package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;

/** Fetches ranges from an {@link H5Source}, for the native library, which calls it. */
final class SourceReader {
  private static final int MOST_READERS = 32;

  /** The most heap that the readers of a batch take for their arrays. */
  private static final int MOST_ARRAY_BYTES = 32 << 20;

  /** How many tasks one answer of {@link H5Source#executor} gets. */
  private static final int TASKS_FOR_EXECUTOR = 7;

  private final String name;
  private final H5Source source;
  private final AtomicBoolean released = new AtomicBoolean();

  /** The library's own threads have none, and a source may need it to find its classes. */
  private final ClassLoader openersLoader;

  SourceReader(String name, H5Source source) {
    this(name, source, Thread.currentThread().getContextClassLoader());
  }

  private SourceReader(String name, H5Source source, ClassLoader openersLoader) {
    this.name = name;
    this.source = Objects.requireNonNull(source);
    this.openersLoader = openersLoader;
  }

  private long size() throws IOException {
    return source.size();
  }

  private int requestsInFlight() {
    return Math.max(0, source.requestsInFlight());
  }

  private boolean isPinned() {
    return source.isPinned();
  }

  /** Gives UTF-8, or null. */
  private byte[] pathInStore() {
    return source.pathInStore().map(path -> path.getBytes(StandardCharsets.UTF_8)).orElse(null);
  }

  /** Gives null if there is no such file. */
  private SourceReader openInStore(byte[] utf8) throws IOException {
    String path = new String(utf8, StandardCharsets.UTF_8);
    boolean wasLent = lendLoader();
    try {
      return new SourceReader(path, source.openInStore(path), openersLoader);
    } catch (IOException e) {
      SourceFailure failure = SourceFailure.ofOpening(e);
      if (failure.kind == Kind.FILE_NOT_FOUND) {
        return null;
      }
      throw failure;
    } finally {
      takeLoaderBack(wasLent);
    }
  }

  private PendingRead newRead() {
    return new PendingRead();
  }

  /** As {@link #fill}, for one request, on one of the library's threads. */
  private boolean read(long position, ByteBuffer target, PendingRead pending) throws IOException {
    boolean wasLent = lendLoader();
    try {
      if (source instanceof DirectSource direct) {
        direct.read(position, target, pending);
      } else {
        byte[] bytes = new byte[target.remaining()];
        if (readFully(position, bytes, bytes.length)) {
          target.put(bytes);
        }
      }
      return !target.hasRemaining();
    } catch (IOException e) {
      throw SourceFailure.of(e);
    } finally {
      takeLoaderBack(wasLent);
    }
  }

  /** Does nothing on a thread of the caller's, which has a loader of its own. */
  private boolean lendLoader() {
    boolean lacksOne = Thread.currentThread().getContextClassLoader() == null;
    if (lacksOne) {
      Thread.currentThread().setContextClassLoader(openersLoader);
    }
    return lacksOne;
  }

  private static void takeLoaderBack(boolean wasLent) {
    if (wasLent) {
      Thread.currentThread().setContextClassLoader(null);
    }
  }

  /** Called now and then on a thread that waits for requests. */
  private void keepWaiting() throws IOException {
    if (Thread.currentThread().isInterrupted()) {
      throw SourceFailure.interrupted();
    }
  }

  /**
   * Gives false if the source ends early. The targets are native memory, valid only in this call.
   */
  private boolean fill(long[] positions, ByteBuffer[] targets) throws Throwable {
    var batch = new Batch(positions, targets);
    try {
      Executor executor = null;
      for (int task = 0, tasks = readersFor(targets) - 1; task < tasks; task++) {
        executor = task % TASKS_FOR_EXECUTOR == 0 ? source.executor() : executor;
        executor.execute(batch::work);
      }
      batch.work();
      return batch.await();
    } catch (IOException | InterruptedException e) {
      if (e instanceof InterruptedException) {
        Thread.currentThread().interrupt();
      }
      throw SourceFailure.of(e);
    } finally {
      batch.end();
    }
  }

  private static int readersFor(ByteBuffer[] targets) {
    int longest = 1;
    for (ByteBuffer target : targets) {
      longest = Math.max(longest, target.capacity());
    }
    return Math.min(Math.min(targets.length, MOST_READERS), MOST_ARRAY_BYTES / longest);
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
