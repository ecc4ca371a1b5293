package io.h5matrix;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Positional access to the bytes of a file, for {@link H5#H5Fopen(H5ByteReader)}. It is called by
 * one thread at a time, always a thread that made an {@link H5} call, and its bytes are copied
 * before the next call.
 */
public interface H5ByteReader extends Closeable {
  /**
   * Reads bytes.
   *
   * @param offset the position in the file
   * @param length the number of bytes wanted
   * @return a buffer with the bytes remaining in it; if there are too few, the rest is asked for,
   *     and none means that the file ends
   * @throws IOException if the bytes cannot be read
   */
  ByteBuffer read(long offset, int length) throws IOException;

  /**
   * Reads bytes, perhaps into a buffer of the caller's.
   *
   * @param offset the position in the file
   * @param length the number of bytes wanted
   * @param reuse a buffer that may be filled and returned
   * @return as {@link #read(long, int)}
   * @throws IOException if the bytes cannot be read
   */
  default ByteBuffer read(long offset, int length, ByteBuffer reuse) throws IOException {
    return read(offset, length);
  }

  @Override
  void close() throws IOException;
}
