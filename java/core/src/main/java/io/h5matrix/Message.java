package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/**
 * A structured answer of the native library, read in the order in which message.rs wrote it. One of
 * a size that the file sets is read in {@link Heap#within}.
 */
final class Message {
  /** Reads one part of a message. */
  interface Part<T> {
    T read() throws H5Exception;
  }

  /** About what a small object or an array's header takes. */
  private static final int OBJECT_BYTES = 24;

  private final ByteBuffer bytes;
  private long objects;

  Message(byte[] bytes) {
    this.bytes = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  boolean hasMore() {
    return bytes.hasRemaining();
  }

  /** About how much of the heap all that has been read takes. */
  long builtBytes() {
    return bytes.position() + objects * OBJECT_BYTES;
  }

  /** Notes that objects are made from what is read. */
  void count(int more) {
    objects += more;
    Heap.checkShare(builtBytes());
  }

  int choice() {
    return bytes.get();
  }

  boolean flag() {
    return choice() != 0;
  }

  int nextInt() {
    return bytes.getInt();
  }

  long nextLong() {
    return bytes.getLong();
  }

  double nextDouble() {
    return bytes.getDouble();
  }

  /** An integer of 128 bits. */
  BigInteger wide() {
    long low = nextLong();
    long high = nextLong();
    count(2);
    return high == low >> (Long.SIZE - 1)
        ? BigInteger.valueOf(low)
        : new BigInteger(ByteBuffer.allocate(2 * Long.BYTES).putLong(high).putLong(low).array());
  }

  byte[] bytes() {
    count(1);
    byte[] copy = new byte[nextInt()];
    bytes.get(copy);
    return copy;
  }

  String text() {
    int length = nextInt();
    int start = bytes.position();
    bytes.position(start + length);
    count(2);
    return new String(bytes.array(), start, length, StandardCharsets.UTF_8);
  }

  boolean[] flags() {
    boolean[] values = new boolean[nextInt()];
    for (int index = 0; index < values.length; index++) {
      values[index] = flag();
    }
    return values;
  }

  int[] ints() {
    int[] values = new int[nextInt()];
    for (int index = 0; index < values.length; index++) {
      values[index] = nextInt();
    }
    return values;
  }

  long[] longs() {
    long[] values = new long[nextInt()];
    for (int index = 0; index < values.length; index++) {
      values[index] = nextLong();
    }
    return values;
  }

  double[] doubles() {
    double[] values = new double[nextInt()];
    for (int index = 0; index < values.length; index++) {
      values[index] = nextDouble();
    }
    return values;
  }

  <T> List<T> list(Part<T> item) throws H5Exception {
    int length = nextInt();
    count(3);
    Heap.checkShare(builtBytes() + (long) length * Integer.BYTES);
    List<T> items = new ArrayList<>(length);
    while (items.size() < length) {
      items.add(item.read());
    }
    return Collections.unmodifiableList(items);
  }

  /** Reads a message that is one list of texts. */
  static List<String> texts(Reading.Subject subject, Reading.Call<byte[]> source)
      throws H5Exception {
    return Heap.within(
        subject,
        "",
        () -> {
          var message = new Message(source.run());
          return message.list(message::text);
        });
  }

  <T> Optional<T> optional(Part<T> item) throws H5Exception {
    return flag() ? Optional.of(item.read()) : Optional.empty();
  }

  <E extends Enum<E>> E variant(E[] constants) throws H5Exception {
    return named(constants, text()).orElseThrow(Message::unknown);
  }

  H5Exception error() {
    return new H5Exception(named(Kind.values(), text()).orElse(Kind.INTERNAL), text());
  }

  /** The constant that Rust spells so: NOT_FOUND for NotFound. */
  static <E extends Enum<E>> Optional<E> named(E[] constants, String rustName) {
    for (E constant : constants) {
      if (constant.name().replace("_", "").equalsIgnoreCase(rustName)) {
        return Optional.of(constant);
      }
    }
    return Optional.empty();
  }

  static H5Exception unknown() {
    return new H5Exception(Kind.INTERNAL, "a bug in h5matrix: Java lacks a variant that Rust has");
  }
}
