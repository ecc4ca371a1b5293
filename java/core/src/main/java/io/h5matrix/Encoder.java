package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;

/**
 * Encodes arguments for the native library, in the form that rust/jni/src/codec.rs describes. The
 * generated classes {@link Native} and {@link Wire} call it.
 */
final class Encoder {
  /** Writes one item of a list, or the value of an optional. */
  interface Item<T, E extends Exception> {
    void write(T item) throws E;
  }

  private ByteBuffer buffer = ByteBuffer.allocate(64).order(ByteOrder.LITTLE_ENDIAN);

  byte[] toBytes() {
    return Arrays.copyOf(buffer.array(), buffer.position());
  }

  int size() {
    return buffer.position();
  }

  void writeTag(int tag) {
    withRoomFor(Byte.BYTES).put((byte) tag);
  }

  void writeBoolean(boolean value) {
    writeTag(value ? 1 : 0);
  }

  void writeInt(int value) {
    withRoomFor(Integer.BYTES).putInt(value);
  }

  void writeLong(long value) {
    withRoomFor(Long.BYTES).putLong(value);
  }

  void writeDouble(double value) {
    withRoomFor(Double.BYTES).putDouble(value);
  }

  /** Throws an {@link ArithmeticException} if the value exceeds 128 bits. */
  void writeBigInteger(BigInteger value) {
    writeLong(value.longValue());
    writeLong(value.shiftRight(Long.SIZE).longValueExact());
  }

  void writeBytes(byte[] values) {
    writeInt(values.length);
    withRoomFor(values.length).put(values);
  }

  void writeString(String text) throws H5Exception {
    writeBytes(utf8(text));
  }

  void writePath(Path path) throws H5Exception {
    writeBytes(NativePaths.bytes(path));
  }

  void writeDatatype(Datatype datatype) {
    writeBytes(datatype.message);
  }

  void writeValue(Value value) throws H5Exception {
    ValueEncoder.write(this, value, 0);
  }

  void writeBits(BitSet bits) {
    writeBytes(bits.toByteArray());
  }

  void writeBooleans(boolean[] values) {
    writeInt(values.length);
    for (boolean value : values) {
      writeBoolean(value);
    }
  }

  void writeInts(int[] values) {
    writeInt(values.length);
    for (int value : values) {
      writeInt(value);
    }
  }

  void writeLongs(long[] values) {
    writeInt(values.length);
    for (long value : values) {
      writeLong(value);
    }
  }

  void writeDoubles(double[] values) {
    writeInt(values.length);
    for (double value : values) {
      writeDouble(value);
    }
  }

  <T, E extends Exception> void writeList(List<T> items, Item<T, E> writer) throws E {
    // The length must be that of what follows, even if another thread changes the list.
    List<T> fixed = new ArrayList<>(items);
    writeInt(fixed.size());
    for (T item : fixed) {
      writer.write(item);
    }
  }

  <T, E extends Exception> void writeOptional(Optional<T> item, Item<T, E> writer) throws E {
    writeBoolean(item.isPresent());
    if (item.isPresent()) {
      writer.write(item.get());
    }
  }

  /** Refuses text that is not valid UTF-16, which would otherwise name something else. */
  static byte[] utf8(String text) throws H5Exception {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    for (byte value : bytes) {
      // Java puts a question mark in place of an unpaired surrogate.
      if (value == '?') {
        String decoded = new String(bytes, StandardCharsets.UTF_8);
        if (decoded.equals(text)) {
          break;
        }
        throw new H5Exception(
            Kind.INVALID_ARGUMENT, decoded + ": the text has an unpaired surrogate");
      }
    }
    return bytes;
  }

  /** For strings that may take more than one array holds. */
  static byte[][] utf8(List<String> texts) throws H5Exception {
    List<byte[]> encoded = new ArrayList<>(texts.size());
    for (String text : texts) {
      encoded.add(utf8(text));
    }
    return encoded.toArray(byte[][]::new);
  }

  private ByteBuffer withRoomFor(int bytes) {
    if (bytes > buffer.remaining()) {
      int capacity = Math.max(Math.addExact(buffer.position(), bytes), 2 * buffer.capacity());
      buffer = ByteBuffer.allocate(capacity).order(ByteOrder.LITTLE_ENDIAN).put(buffer.flip());
    }
    return buffer;
  }
}
