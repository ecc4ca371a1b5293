package io.h5matrix;

/** Follows a read, and can cancel it. */
@FunctionalInterface
public interface ProgressListener {
  /**
   * Called from time to time, always on the thread that started the read. An exception ends the
   * read and reaches its caller.
   *
   * @param done the number of cells read so far
   * @param total the number of cells to read
   * @return true to go on, false to end the read with {@link H5Exception.Kind#CANCELLED}
   */
  boolean proceed(long done, long total);
}
