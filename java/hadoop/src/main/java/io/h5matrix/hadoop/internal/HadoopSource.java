package io.h5matrix.hadoop.internal;

import io.h5matrix.H5File;
import io.h5matrix.H5Source;
import java.io.IOException;
import java.security.PrivilegedAction;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.io.MultipleIOException;
import org.apache.hadoop.security.UserGroupInformation;

/** Reads one Hadoop file, or several that are segments of one HDF5 file. */
public final class HadoopSource implements H5Source {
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

  private record Segment(FSDataInputStream stream, long end) {}

  /** The files, keyed by the offset at which each starts. */
  private final NavigableMap<Long, Segment> segments = new TreeMap<>();

  private long size;

  private HadoopSource() {}

  /** Opens a file whose status is known. A local one is read natively. */
  public static H5File open(FileSystem fs, FileStatus file) throws IOException {
    return Locations.isLocal(fs)
        ? H5File.open(Locations.local(fs, file.getPath()))
        : H5File.open(Locations.name(fs, file.getPath()), of(fs, List.of(file)));
  }

  public static HadoopSource of(FileSystem fs, List<FileStatus> files) throws IOException {
    var source = new HadoopSource();
    try {
      for (FileStatus file : files) {
        if (file.isDirectory()) {
          throw new IOException(
              Locations.name(fs, file.getPath()) + ": this is a folder, not a file");
        }
        if (file.getLen() > 0) {
          source.segments.put(
              source.size, new Segment(fs.open(file.getPath()), source.size + file.getLen()));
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
    int count = (int) Math.min(length, found.getValue().end - position);
    return found.getValue().stream.read(position - found.getKey(), buffer, offset, count);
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
    List<IOException> failures = new ArrayList<>();
    for (Segment segment : segments.values()) {
      try {
        segment.stream.close();
      } catch (IOException e) {
        failures.add(e);
      }
    }
    if (!failures.isEmpty()) {
      throw MultipleIOException.createIOException(failures);
    }
  }
}
