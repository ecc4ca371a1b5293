package io.h5matrix.spark.internal;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.hadoop.security.UserGroupInformation;

/** Runs file operations on a thread pool, so that the driver does not wait for them one by one. */
public final class Concurrently {
  private static final int THREADS = 16;

  private Concurrently() {}

  @FunctionalInterface
  public interface Step<T> {
    T run(int index) throws IOException;
  }

  /** Returns the results in order, or throws the first failure. No step outlives the call. */
  public static <T> List<T> map(int count, Step<T> step) throws IOException {
    UserGroupInformation user = UserGroupInformation.getCurrentUser();
    ExecutorService pool = Executors.newFixedThreadPool(THREADS);
    var abandoned = new AtomicBoolean();
    try {
      List<Future<T>> pending = new ArrayList<>();
      for (int next = 0; next < count; next++) {
        int index = next;
        PrivilegedExceptionAction<T> action = () -> step.run(index);
        pending.add(pool.submit(() -> abandoned.get() ? null : user.doAs(action)));
      }
      List<T> results = new ArrayList<>();
      for (Future<T> result : pending) {
        results.add(result.get());
      }
      return results;
    } catch (ExecutionException e) {
      if (e.getCause() instanceof RuntimeException unchecked) {
        throw unchecked;
      }
      throw e.getCause() instanceof IOException failure ? failure : new IOException(e.getCause());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while waiting for files");
    } finally {
      abandoned.set(true);
      finish(pool);
    }
  }

  private static void finish(ExecutorService pool) {
    pool.shutdown();
    try {
      pool.awaitTermination(Long.MAX_VALUE, TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      pool.shutdownNow();
      Thread.currentThread().interrupt();
    }
  }
}
