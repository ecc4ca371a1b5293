package io.h5matrix;

import java.io.IOException;
import java.nio.ByteBuffer;

/** A source of our own, which is trusted with native memory and so saves a copy. */
interface DirectSource extends H5Source {
  /**
   * Fills the buffer, or as much of it as there are bytes. No thread touches it once this has
   * returned or thrown.
   */
  void read(long position, ByteBuffer target, PendingRead pending) throws IOException;

  @Override
  default int read(long position, byte[] buffer, int offset, int length) throws IOException {
    ByteBuffer target = ByteBuffer.wrap(buffer, offset, length);
    read(position, target, new PendingRead());
    return length - target.remaining();
  }
}
