package io.h5matrix.spark.internal.shuffle;

import io.h5matrix.DenseView;
import io.h5matrix.ElementType;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * An array of numbers on their way to a file. They are longs where doubles could round them. Both
 * kinds are 64 bits wide, so code that only moves them works on their bits.
 */
public sealed interface Numbers {
  /** The type is {@code FLOAT64} or {@code INT64}. */
  static Numbers allocate(ElementType type, int length) {
    return type == ElementType.INT64
        ? new Longs(new long[length])
        : new Doubles(new double[length]);
  }

  int length();

  boolean isZero(int index);

  long bits(int index);

  void setBits(int index, long bits);

  void clear(int start, int end);

  /** A copy that is cut or padded to this length. */
  Numbers resized(int length);

  /** Puts all numbers into the buffer, and advances it. */
  void writeTo(ByteBuffer buffer);

  /** Takes some numbers from the buffer, and advances it. */
  void readFrom(ByteBuffer buffer, int start, int count);

  DenseView view(long rows, long cols);

  record Doubles(double[] array) implements Numbers {
    @Override
    public int length() {
      return array.length;
    }

    @Override
    public boolean isZero(int index) {
      return array[index] == 0;
    }

    @Override
    public long bits(int index) {
      return Double.doubleToRawLongBits(array[index]);
    }

    @Override
    public void setBits(int index, long bits) {
      array[index] = Double.longBitsToDouble(bits);
    }

    @Override
    public void clear(int start, int end) {
      Arrays.fill(array, start, end, 0);
    }

    @Override
    public Numbers resized(int length) {
      return new Doubles(Arrays.copyOf(array, length));
    }

    @Override
    public void writeTo(ByteBuffer buffer) {
      buffer.asDoubleBuffer().put(array);
      buffer.position(buffer.position() + Double.BYTES * array.length);
    }

    @Override
    public void readFrom(ByteBuffer buffer, int start, int count) {
      buffer.asDoubleBuffer().get(array, start, count);
      buffer.position(buffer.position() + Double.BYTES * count);
    }

    @Override
    public DenseView view(long rows, long cols) {
      return DenseView.of(rows, cols, array);
    }
  }

  record Longs(long[] array) implements Numbers {
    @Override
    public int length() {
      return array.length;
    }

    @Override
    public boolean isZero(int index) {
      return array[index] == 0;
    }

    @Override
    public long bits(int index) {
      return array[index];
    }

    @Override
    public void setBits(int index, long bits) {
      array[index] = bits;
    }

    @Override
    public void clear(int start, int end) {
      Arrays.fill(array, start, end, 0);
    }

    @Override
    public Numbers resized(int length) {
      return new Longs(Arrays.copyOf(array, length));
    }

    @Override
    public void writeTo(ByteBuffer buffer) {
      buffer.asLongBuffer().put(array);
      buffer.position(buffer.position() + Long.BYTES * array.length);
    }

    @Override
    public void readFrom(ByteBuffer buffer, int start, int count) {
      buffer.asLongBuffer().get(array, start, count);
      buffer.position(buffer.position() + Long.BYTES * count);
    }

    @Override
    public DenseView view(long rows, long cols) {
      return DenseView.of(rows, cols, array);
    }
  }
}
