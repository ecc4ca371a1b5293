package io.h5matrix.hadoop.internal;

import java.io.Closeable;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import org.apache.hadoop.fs.EtagSource;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.StreamCapabilities;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.io.MultipleIOException;
import org.apache.hadoop.util.functional.FutureIO;

/**
 * The streams of one file. On an object store, threads that share a stream take turns, so each
 * running read gets its own. Vectored reads would need Hadoop 3.3.5, and all ranges at once.
 */
final class StreamPool implements Closeable {
  /** All files of an S3A file system share its connections. Reads leave half of them to others. */
  private static final Map<FileSystem, Semaphore> S3A_CONNECTIONS =
      Collections.synchronizedMap(new WeakHashMap<>());

  private final FileSystem fs;
  private final FileStatus status;
  private final boolean isOnS3a;
  private final Semaphore connections;

  /** The only stream, if it serves several threads at once, as that of HDFS does. Else null. */
  private final FSDataInputStream shared;

  private final Deque<FSDataInputStream> idle = new ArrayDeque<>();
  private boolean closed;

  StreamPool(FileSystem fs, FileStatus status) throws IOException {
    this.fs = fs;
    this.status = status;
    isOnS3a = Locations.isOnS3a(status);
    connections =
        isOnS3a
            ? S3A_CONNECTIONS.computeIfAbsent(fs, StreamPool::halfOfTheConnections)
            : new Semaphore(Integer.MAX_VALUE);
    FSDataInputStream first = open();
    idle.push(first);
    shared = !isOnS3a && first.hasCapability(StreamCapabilities.PREADBYTEBUFFER) ? first : null;
  }

  private static Semaphore halfOfTheConnections(FileSystem s3a) {
    return new Semaphore(
        Math.max(1, s3a.getConf().getInt("fs.s3a.connection.maximum", 96) / 2), true);
  }

  boolean isShared() {
    return shared != null;
  }

  /** Only the status of an object can spare its store a request, and say which version is meant. */
  private FSDataInputStream open() throws IOException {
    if (!(status instanceof EtagSource)) {
      return fs.open(status.getPath());
    }
    return isOnS3a ? S3aStreams.open(this::startOpening) : FutureIO.awaitFuture(startOpening());
  }

  private CompletableFuture<FSDataInputStream> startOpening() throws IOException {
    // With these options, a read asks for just its range. Hadoop 3.3.4 lacks the first.
    return fs.openFile(status.getPath())
        .withFileStatus(status)
        .opt("fs.option.openfile.read.policy", "random")
        .opt("fs.s3a.experimental.input.fadvise", "random")
        .opt("fs.s3a.readahead.range", "0")
        .build();
  }

  void readFully(long position, byte[] buffer, int offset, int length) throws IOException {
    if (isShared()) {
      shared.readFully(position, buffer, offset, length);
      return;
    }
    try {
      connections.acquire();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while waiting for a connection");
    }
    FSDataInputStream stream = null;
    try {
      stream = take();
      stream.readFully(position, buffer, offset, length);
      if (keep(stream)) {
        stream = null;
      }
    } finally {
      IOUtils.closeStream(stream == null ? null : closer(stream));
      connections.release();
    }
  }

  private FSDataInputStream take() throws IOException {
    synchronized (this) {
      if (closed) {
        throw new IOException("the file is closed");
      }
      if (!idle.isEmpty()) {
        return idle.pop();
      }
    }
    return open();
  }

  /** A stream that cannot be told to release its connection is kept only if no other is idle. */
  private boolean keep(FSDataInputStream stream) throws IOException {
    boolean releases = stream.hasCapability(StreamCapabilities.UNBUFFER);
    if (releases && isOnS3a) {
      S3aStreams.runInOwnPool(stream::unbuffer);
    } else if (releases) {
      stream.unbuffer();
    }
    synchronized (this) {
      return !closed && (releases || idle.isEmpty()) && idle.offerFirst(stream);
    }
  }

  /** A stream that is in use is closed when its read ends. */
  @Override
  public void close() throws IOException {
    List<FSDataInputStream> streams;
    synchronized (this) {
      closed = true;
      streams = List.copyOf(idle);
      idle.clear();
    }
    closeAll(streams.stream().map(this::closer).toList());
  }

  private Closeable closer(FSDataInputStream stream) {
    return isOnS3a ? () -> S3aStreams.runInOwnPool(() -> IOUtils.closeStream(stream)) : stream;
  }

  /** Goes on after a failure. */
  static void closeAll(Iterable<? extends Closeable> all) throws IOException {
    List<IOException> failures = new ArrayList<>();
    for (Closeable one : all) {
      try {
        one.close();
      } catch (IOException e) {
        failures.add(e);
      }
    }
    if (!failures.isEmpty()) {
      throw MultipleIOException.createIOException(failures);
    }
  }
}
