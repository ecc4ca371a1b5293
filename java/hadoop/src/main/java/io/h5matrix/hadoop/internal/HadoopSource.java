package io.h5matrix.hadoop.internal;

import io.h5matrix.H5File;
import io.h5matrix.H5Source;
import io.h5matrix.OpenOptions;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.URI;
import java.security.PrivilegedAction;
import java.security.PrivilegedExceptionAction;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.functional.CallableRaisingIOE;

/**
 * Reads one Hadoop file, or several that are segments of one HDF5 file.
 *
 * <p>HDFS answers quickly, so the thread that needs ranges reads them, with helpers that act as its
 * user. Any other store is slow, and is left to the library's window of requests, whose threads act
 * as the user who opened the file.
 */
public final class HadoopSource implements H5Source {
  private static final int REQUESTS_IN_FLIGHT = 32;

  /**
   * If all threads are busy, the task is dropped and the reading thread fetches the range itself.
   */
  private static final Executor FETCHERS =
      new ThreadPoolExecutor(
          0,
          64,
          10,
          TimeUnit.SECONDS,
          new SynchronousQueue<>(),
          HadoopSource::newFetcher,
          new ThreadPoolExecutor.DiscardPolicy());

  private final FileSystem fs;
  private final UserGroupInformation opener = UserGroupInformation.getCurrentUser();

  /** Empty for segments, which have no one path. */
  private final Optional<String> pathInStore;

  /** The files, keyed by the offset at which each starts. */
  private final NavigableMap<Long, PinnedFile> segments = new TreeMap<>();

  private long size;
  private boolean isSlow;

  private HadoopSource(FileSystem fs, List<FileStatus> files) throws IOException {
    this.fs = fs;
    pathInStore =
        files.size() == 1
            ? Optional.of(fs.makeQualified(files.get(0).getPath()).toUri().getPath())
            : Optional.empty();
  }

  /** Opens a file whose status is known. A local one is read natively. */
  public static H5File open(FileSystem fs, FileStatus file, OpenOptions options)
      throws IOException {
    return Locations.isLocal(fs)
        ? H5File.open(Locations.local(fs, file.getPath()), options)
        : H5File.open(Locations.name(fs, file.getPath()), of(fs, List.of(file)), options);
  }

  public static HadoopSource of(FileSystem fs, List<FileStatus> files) throws IOException {
    var source = new HadoopSource(fs, files);
    try {
      for (FileStatus file : files) {
        if (file.isDirectory()) {
          throw new IOException(
              Locations.name(fs, file.getPath()) + ": this is a folder, not a file");
        }
        if (file.getLen() > 0) {
          var segment = new PinnedFile(fs, file);
          source.segments.put(source.size, segment);
          source.isSlow |= !segment.hasOneStream();
          source.size += file.getLen();
        }
      }
      return source;
    } catch (IOException | RuntimeException e) {
      IOUtils.closeStream(source);
      throw e;
    }
  }

  private static Thread newFetcher(Runnable work) {
    var thread = new Thread(null, work, "h5matrix-fetch", 0, false);
    thread.setContextClassLoader(null);
    thread.setDaemon(true);
    return thread;
  }

  @Override
  public long size() {
    return size;
  }

  @Override
  public int read(long position, byte[] buffer, int offset, int length) throws IOException {
    if (position >= size) {
      return -1;
    }
    var found = segments.floorEntry(position);
    long within = position - found.getKey();
    int count = (int) Math.min(length, found.getValue().size() - within);
    return asTheRightUser(
        () -> {
          found.getValue().readFully(within, buffer, offset, count);
          return count;
        });
  }

  private <T> T asTheRightUser(CallableRaisingIOE<T> call) throws IOException {
    try {
      return isSlow ? opener.doAs((PrivilegedExceptionAction<T>) call::apply) : call.apply();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
  }

  @Override
  public int requestsInFlight() {
    return isSlow ? REQUESTS_IN_FLIGHT : 0;
  }

  @Override
  public boolean isPinned() {
    return true;
  }

  @Override
  public Optional<String> pathInStore() {
    return pathInStore;
  }

  @Override
  public H5Source openInStore(String path) throws IOException {
    // Given in parts, the path is literal text and cannot name another host.
    URI store = fs.getUri();
    Path file = new Path(store.getScheme(), store.getAuthority(), path);
    return asTheRightUser(() -> of(fs, List.of(fs.getFileStatus(file))));
  }

  @Override
  public Executor executor() throws IOException {
    UserGroupInformation user = UserGroupInformation.getCurrentUser();
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    return task -> FETCHERS.execute(() -> runAs(user, loader, task));
  }

  private static void runAs(UserGroupInformation user, ClassLoader loader, Runnable task) {
    Thread.currentThread().setContextClassLoader(loader);
    try {
      user.doAs(
          (PrivilegedAction<Void>)
              () -> {
                task.run();
                return null;
              });
    } finally {
      Thread.currentThread().setContextClassLoader(null);
    }
  }

  @Override
  public void close() throws IOException {
    StreamPool.closeAll(segments.values());
  }
}
