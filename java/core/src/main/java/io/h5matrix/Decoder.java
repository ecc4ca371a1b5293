package io.h5matrix;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Decodes a result of the native library, in the form that rust/jni/src/codec.rs describes.
 *
 * <p>It estimates how much of the heap the decoded objects take, and stops when that is too much.
 * So wherever the file decides the size of a result, make the call inside {@link Heap#within}.
 */
final class Decoder {
  /** About what a small object or an array's header takes. */
  private static final int OBJECT_BYTES = 24;

  /** As many small objects as a handle and its entry in the cleaner take. */
  private static final int OBJECTS_IN_A_HANDLE = 6;

  private final ByteBuffer bytes;
  private final Handle parent;
  private long objects;

  Decoder(byte[] bytes) {
    this(bytes, null);
  }

  /** The handles in the result are derived from the parent. */
  Decoder(byte[] bytes, Handle parent) {
    this.bytes = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    this.parent = parent;
  }

  /** About how much of the heap all that has been decoded takes. */
  long heapBytes() {
    return bytes.position() + objects * OBJECT_BYTES;
  }

  /** Adds objects that are about to be allocated to the estimate. */
  void countObjects(int more) {
    objects += more;
    Heap.checkShare(heapBytes());
  }

  int readTag() {
    return Byte.toUnsignedInt(bytes.get());
  }

  boolean readBoolean() {
    return readTag() != 0;
  }

  int readInt() {
    return bytes.getInt();
  }

  long readLong() {
    return bytes.getLong();
  }

  double readDouble() {
    return bytes.getDouble();
  }

  /** Reads an integer of 128 bits. */
  BigInteger readBigInteger() {
    long low = readLong();
    long high = readLong();
    countObjects(2);
    return high == low >> (Long.SIZE - 1)
        ? BigInteger.valueOf(low)
        : new BigInteger(ByteBuffer.allocate(2 * Long.BYTES).putLong(high).putLong(low).array());
  }

  byte[] readBytes() {
    countObjects(1);
    byte[] copy = new byte[readInt()];
    bytes.get(copy);
    return copy;
  }

  String readString() {
    int length = readInt();
    int start = bytes.position();
    bytes.position(start + length);
    countObjects(2);
    return new String(bytes.array(), start, length, StandardCharsets.UTF_8);
  }

  BitSet readBits() {
    return BitSet.valueOf(readBytes());
  }

  Handle readDerived() {
    countObjects(OBJECTS_IN_A_HANDLE);
    return parent.derive(readLong(), "object");
  }

  /** Leaves a list of values to the caller, who knows their datatype. */
  Decoder readValues() {
    return this;
  }

  boolean[] readBooleans() {
    boolean[] values = new boolean[readInt()];
    for (int index = 0; index < values.length; index++) {
      values[index] = readBoolean();
    }
    return values;
  }

  int[] readInts() {
    int[] values = new int[readInt()];
    for (int index = 0; index < values.length; index++) {
      values[index] = readInt();
    }
    return values;
  }

  long[] readLongs() {
    long[] values = new long[readInt()];
    for (int index = 0; index < values.length; index++) {
      values[index] = readLong();
    }
    return values;
  }

  double[] readDoubles() {
    double[] values = new double[readInt()];
    for (int index = 0; index < values.length; index++) {
      values[index] = readDouble();
    }
    return values;
  }

  <T> List<T> readList(Supplier<T> item) {
    int length = readInt();
    countObjects(3);
    Heap.checkShare(heapBytes() + (long) length * Integer.BYTES);
    List<T> items = new ArrayList<>(length);
    while (items.size() < length) {
      items.add(item.get());
    }
    return Collections.unmodifiableList(items);
  }

  <T> Optional<T> readOptional(Supplier<T> item) {
    return readBoolean() ? Optional.of(item.get()) : Optional.empty();
  }

  /** For the last branch over the variants of a type, which none reaches. */
  static IllegalStateException unlisted(String type) {
    return new IllegalStateException("a bug in h5matrix: a variant of " + type + " is not listed");
  }
}
