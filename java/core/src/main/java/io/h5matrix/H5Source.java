package io.h5matrix;

import java.io.Closeable;
import java.io.IOException;
import java.util.concurrent.Executor;

/**
 * Bytes that can be read at any position, such as a file in an object store, for {@link
 * H5File#open(String, H5Source)}.
 *
 * <p>A source is asked for few, large ranges: metadata in blocks, and neighbouring chunks together.
 * It is called on the threads that call this library and on its own {@link #executor}, never on the
 * thread pool that decodes. An exception from it is the cause of the {@link H5Exception} that the
 * caller gets.
 */
public interface H5Source extends Closeable {
  /**
   * Gives the length. It is asked again after reads, to see whether the file has changed; if
   * answers take over a millisecond, only for 1% of the time.
   *
   * @return the number of bytes, or -1 if it is unknown; reads then stay within the length that the
   *     file itself states, unless the file is {@linkplain H5File#isMarkedForWriting marked}
   * @throws IOException if it cannot be obtained
   */
  long size() throws IOException;

  /**
   * Reads some bytes. Several threads may call this at once. After a short read it is called again
   * for the rest.
   *
   * @param position where they start in the source
   * @param buffer receives them
   * @param offset where they start in the buffer
   * @param length the most to read, which is positive
   * @return how many were read, or -1 (or 0) if the source ends at the position
   * @throws IOException if they cannot be read
   */
  int read(long position, byte[] buffer, int offset, int length) throws IOException;

  /**
   * Gives a thread pool that fetches several ranges at once, which hides a slow store's latency.
   * This method is called on the thread that needs the ranges. That thread reads too, and never
   * waits for a task to start. By default it reads all the ranges itself.
   *
   * @return the executor, which gets up to seven tasks for this batch of ranges
   * @throws IOException if it cannot be obtained
   */
  default Executor executor() throws IOException {
    return Runnable::run;
  }

  /**
   * Releases the source, once. A failure is logged as a warning.
   *
   * @throws IOException if it cannot be released
   */
  @Override
  default void close() throws IOException {}
}
