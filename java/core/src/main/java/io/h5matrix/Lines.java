package io.h5matrix;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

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
  final double[] values;
  private final Form form;

  private Lines(int[] pointers, int[] indices, double[] values, Form form) {
    this.pointers = pointers;
    this.indices = indices;
    this.values = values;
    this.form = form;
  }

  /** Allocates the arrays for a read. The native library calls this too. */
  private Lines(int count, int entries) {
    this(new int[count + 1], new int[entries], new double[entries], Form.READ);
  }

  static Lines wrap(long count, long length, int[] pointers, int[] indices, double[] values) {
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
    if (pointers[(int) count] > Math.min(indices.length, values.length)) {
      throw refusal(
          "the pointers run to %d, but there are %d indices and %d values",
          pointers[(int) count], indices.length, values.length);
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
    var lines = new Lines((int) dense.rows(), (int) dense.nonZeros());
    for (int row = 0, entry = 0; row < dense.rows(); lines.pointers[++row] = entry) {
      for (int col = 0; col < dense.cols(); col++) {
        double value = dense.get(row, col);
        if (value != 0) {
          lines.indices[entry] = col;
          lines.values[entry++] = value;
        }
      }
    }
    return lines;
  }

  /** Shortens the arrays if stored zeros or repeated indices left spare room. */
  Lines trimmed() {
    int entries = pointers[count()];
    return entries == values.length
        ? this
        : new Lines(
            pointers, Arrays.copyOf(indices, entries), Arrays.copyOf(values, entries), form);
  }

  int count() {
    return pointers.length - 1;
  }

  double get(int line, int index) {
    if (form != Form.UNSORTED) {
      int entry = Arrays.binarySearch(indices, pointers[line], pointers[line + 1], index);
      return entry < 0 ? 0 : values[entry];
    }
    double sum = 0;
    for (int entry = pointers[line]; entry < pointers[line + 1]; entry++) {
      sum += indices[entry] == index ? values[entry] : 0;
    }
    return sum;
  }

  long nonZeros() {
    int entries = pointers[count()];
    return switch (form) {
      case READ -> entries;
      case SORTED -> Arrays.stream(values, 0, entries).filter(value -> value != 0).count();
      case UNSORTED -> nonZeroSums();
    };
  }

  private long nonZeroSums() {
    long found = 0;
    for (int line = 0; line < count(); line++) {
      Map<Integer, Double> sums = new HashMap<>();
      for (int entry = pointers[line]; entry < pointers[line + 1]; entry++) {
        sums.merge(indices[entry], values[entry], Double::sum);
      }
      found += sums.values().stream().filter(sum -> sum != 0).count();
    }
    return found;
  }

  private static IllegalArgumentException refusal(String format, Object... numbers) {
    return new IllegalArgumentException(format.formatted(numbers));
  }
}
