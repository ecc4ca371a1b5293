package io.h5matrix;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;

/**
 * Adapts a caller's reader or stream to the one interface that the native library calls.
 *
 * <p>The buffer points to native memory that is valid only during the call. It must never be kept
 * or passed to the caller's code, so every channel copies the bytes.
 */
interface ByteChannel {
  /** The most bytes that a stream is asked to move at once. */
  int STREAM_STEP = 1 << 18;

  /**
   * Moves some bytes into the buffer or out of it. A stream ignores the position.
   *
   * @return the number of bytes moved, which is 0 only at the end of the input
   */
  int transfer(long position, ByteBuffer buffer) throws IOException;

  default void flush() throws IOException {}

  static ByteChannel from(H5ByteReader reader) {
    return (position, buffer) -> {
      synchronized (reader) {
        ByteBuffer bytes = reader.read(position, buffer.capacity());
        int count = Math.min(bytes.remaining(), buffer.capacity());
        buffer.put(0, bytes, bytes.position(), count);
        return count;
      }
    };
  }

  static ByteChannel from(InputStream stream) {
    byte[] step = new byte[STREAM_STEP];
    return (position, buffer) -> {
      int count = stream.readNBytes(step, 0, Math.min(step.length, buffer.capacity()));
      buffer.put(step, 0, count);
      return count;
    };
  }

  static ByteChannel to(OutputStream stream) {
    byte[] step = new byte[STREAM_STEP];
    return new ByteChannel() {
      @Override
      public int transfer(long position, ByteBuffer buffer) throws IOException {
        int count = Math.min(step.length, buffer.capacity());
        buffer.get(step, 0, count);
        stream.write(step, 0, count);
        return count;
      }

      @Override
      public void flush() throws IOException {
        stream.flush();
      }
    };
  }
}
