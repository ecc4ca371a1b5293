package io.h5matrix;

import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;

/** The rows of CSR or the columns of CSC. The native library reads and fills the three arrays. */
final class Lines {
  /** What is known about the entries. */
  private enum Form {
    /** Indices rise, and no value is zero. */
    READ,
    /** Indices rise. */
    SORTED,
    UNSORTED
  }

  final int[] pointers;
  final int[] indices;

  /** A {@code double[]} or a {@code float[]}. */
  private final Object values;

  private final Form form;

  private Lines(int[] pointers, int[] indices, Object values, Form form) {
    this.pointers = pointers;
    this.indices = indices;
    this.values = values;
    this.form = form;
  }

  /** Allocates the arrays for a read. The native library calls this too. */
  private Lines(int count, int entries, boolean ofFloats) {
    this(
        new int[count + 1],
        new int[entries],
        ofFloats ? new float[entries] : new double[entries],
        Form.READ);
  }

  /** Whether values of this type are floats. Only those and doubles can be had. */
  static boolean isFloat(ElementType type) {
    if (Objects.requireNonNull(type) != ElementType.FLOAT32 && type != ElementType.FLOAT64) {
      throw new IllegalArgumentException("sparse values are FLOAT64 or FLOAT32, not " + type);
    }
    return type == ElementType.FLOAT32;
  }

  static Lines wrap(long count, long length, int[] pointers, int[] indices, Object values) {
    if (length > Integer.MAX_VALUE) {
      throw refusal("a row or column of %d cells exceeds int indices", length);
    }
    if (pointers.length - 1 != count) {
      throw refusal("there are %d pointers instead of %d", pointers.length, count + 1);
    }
    if (pointers[0] != 0) {
      throw refusal("pointer 0 is %d instead of 0", pointers[0]);
    }
    for (int line = 1; line <= count; line++) {
      if (pointers[line] < pointers[line - 1]) {
        throw refusal("pointer %d is less than the one before it", line);
      }
    }
    int room = Array.getLength(values);
    if (pointers[(int) count] > Math.min(indices.length, room)) {
      throw refusal(
          "the pointers run to %d, but there are %d indices and %d values",
          pointers[(int) count], indices.length, room);
    }
    boolean rises = true;
    for (int line = 0; line < count; line++) {
      for (int entry = pointers[line], last = -1; entry < pointers[line + 1]; entry++) {
        if (indices[entry] < 0 || indices[entry] >= length) {
          throw refusal("index %d is %d, outside 0 to %d", entry, indices[entry], length - 1);
        }
        rises &= indices[entry] > last;
        last = indices[entry];
      }
    }
    return new Lines(pointers, indices, values, rises ? Form.SORTED : Form.UNSORTED);
  }

  /** The rows of a matrix that was read, and whose shape and non-zeros suit int arrays. */
  static Lines of(DenseArray dense) {
    var lines = new Lines((int) dense.rows(), (int) dense.nonZeros(), false);
    double[] values = lines.doubles();
    for (int row = 0, entry = 0; row < dense.rows(); lines.pointers[++row] = entry) {
      for (int col = 0; col < dense.cols(); col++) {
        double value = dense.get(row, col);
        if (value != 0) {
          lines.indices[entry] = col;
          values[entry++] = value;
        }
      }
    }
    return lines;
  }

  /** Shortens the arrays if stored zeros or repeated indices left spare room. */
  Lines trimmed() {
    int entries = pointers[count()];
    if (entries == indices.length) {
      return this;
    }
    Object kept =
        values instanceof float[] floats
            ? Arrays.copyOf(floats, entries)
            : Arrays.copyOf(doubles(), entries);
    return new Lines(pointers, Arrays.copyOf(indices, entries), kept, form);
  }

  /** The same lines with doubles, which are a copy if these have floats. */
  Lines widened() {
    if (values instanceof double[]) {
      return this;
    }
    double[] doubles = new double[pointers[count()]];
    Arrays.setAll(doubles, this::value);
    return new Lines(pointers, indices, doubles, form);
  }

  ElementType type() {
    return values instanceof float[] ? ElementType.FLOAT32 : ElementType.FLOAT64;
  }

  double[] doubles() {
    if (values instanceof double[] doubles) {
      return doubles;
    }
    throw new IllegalStateException("the values are floats; call floatValues()");
  }

  float[] floats() {
    if (values instanceof float[] floats) {
      return floats;
    }
    throw new IllegalStateException("the values are doubles; call values()");
  }

  private double value(int entry) {
    return values instanceof float[] floats ? floats[entry] : ((double[]) values)[entry];
  }

  /** Repeats add up in the type of the values, as they do when they are written. */
  private double add(double sum, double value) {
    return values instanceof float[] ? (float) (sum + value) : sum + value;
  }

  int count() {
    return pointers.length - 1;
  }

  double get(int line, int index) {
    if (form != Form.UNSORTED) {
      int entry = Arrays.binarySearch(indices, pointers[line], pointers[line + 1], index);
      return entry < 0 ? 0 : value(entry);
    }
    double sum = 0;
    for (int entry = pointers[line]; entry < pointers[line + 1]; entry++) {
      sum = indices[entry] == index ? add(sum, value(entry)) : sum;
    }
    return sum;
  }

  long nonZeros() {
    int entries = pointers[count()];
    return switch (form) {
      case READ -> entries;
      case SORTED -> IntStream.range(0, entries).filter(entry -> value(entry) != 0).count();
      case UNSORTED -> nonZeroSums();
    };
  }

  private long nonZeroSums() {
    long found = 0;
    for (int line = 0; line < count(); line++) {
      Map<Integer, Double> sums = new HashMap<>();
      for (int entry = pointers[line]; entry < pointers[line + 1]; entry++) {
        sums.merge(indices[entry], value(entry), this::add);
      }
      found += sums.values().stream().filter(sum -> sum != 0).count();
    }
    return found;
  }

  private static IllegalArgumentException refusal(String format, Object... numbers) {
    return new IllegalArgumentException(format.formatted(numbers));
  }
}
