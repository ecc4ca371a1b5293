package io.h5matrix;

import java.io.Closeable;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.Executor;

/**
 * Bytes that can be read at any position, such as a file in an object store, for {@link
 * H5File#open(String, H5Source)}.
 *
 * <p>A source is asked for few, large ranges: metadata in blocks, and neighbouring chunks together.
 * It is called on the threads that call this library and on its own {@link #executor}, never on the
 * thread pool that decodes. An exception from it is the cause of the {@link H5Exception} that the
 * caller gets.
 *
 * <p>A slow store is read fastest if the source lets the library's own threads call it, by giving a
 * number of {@link #requestsInFlight}.
 */
public interface H5Source extends Closeable {
  /**
   * Tells that the file was replaced or deleted since the source was opened. The read fails with
   * {@link H5Exception.Kind#STALE}.
   */
  final class ReplacedException extends IOException {
    private static final long serialVersionUID = 1;

    /**
     * Makes the exception.
     *
     * @param message how the change was noticed
     * @param cause the store's own exception, or null
     */
    public ReplacedException(String message, Throwable cause) {
      super(message, cause);
    }
  }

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
   * @return the executor, which gets up to seven tasks for this batch of ranges; for many ranges,
   *     this method is called up to five times
   * @throws IOException if it cannot be obtained
   */
  default Executor executor() throws IOException {
    return Runnable::run;
  }

  /**
   * Lets the library keep this many calls of {@link #read} running, for as long as it has ranges to
   * fetch, while it decodes those that have arrived. Each is for at most 1 MiB.
   *
   * <p>All reads then come on daemon threads of the library, which have the context class loader of
   * the thread that opened the file, and are never interrupted. The other methods may be called
   * there too, and the {@link #executor} is not used. A read of the file that is cancelled does not
   * wait for them.
   *
   * @return up to 256; or 0, the default, for reads on the calling threads and the executor
   */
  default int requestsInFlight() {
    return 0;
  }

  /**
   * Tells whether the source shows one version of the file for good. Its {@link #size} is then not
   * asked again after reads. If that version is gone, {@link #read} should throw a {@link
   * ReplacedException}.
   *
   * @return false by default
   */
  default boolean isPinned() {
    return false;
  }

  /**
   * Gives the file's absolute path within its store, such as {@code /data/counts.h5} in a bucket. A
   * source that has one must implement {@link #openInStore}.
   *
   * @return plain text, which is not percent-encoded; by default nothing, and the file then leads
   *     to no others
   */
  default Optional<String> pathInStore() {
    return Optional.empty();
  }

  /**
   * Opens a file of the same store as it is now. This is how external links, virtual datasets and
   * external storage are followed, and {@link H5File#refresh} asks for the source's own path.
   *
   * @param path an absolute path in an allowed folder; it comes from the file, so take it
   *     literally, and never as a URL or a pattern
   * @return a new source; up to 1,024 of them stay open until the file is closed
   * @throws IOException if it cannot be opened: a {@link java.nio.file.NoSuchFileException} or
   *     {@link java.io.FileNotFoundException} if there is no such file
   */
  default H5Source openInStore(String path) throws IOException {
    throw new IOException("the source cannot open " + path);
  }

  /**
   * Releases the source, once. A failure is logged as a warning.
   *
   * @throws IOException if it cannot be released
   */
  @Override
  default void close() throws IOException {}
}
