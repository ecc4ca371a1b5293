package io.h5matrix;

import io.h5matrix.Wire.Storage;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.Arrays;

/**
 * Describes how a matrix lies in your own arrays or buffer. A read can fill it and a write can take
 * it, with no copy in between.
 *
 * <pre>{@code
 * // A BLAS-style matrix in column order, with a leading dimension
 * matrix.readInto(DenseView.of(rows, cols, a).columnOrder(0, lda));
 * }</pre>
 *
 * <p>The order in memory never changes the shape in the file, and cells outside the view are never
 * touched. A view is immutable, and checked when it is made: one that does not fit its storage is
 * an {@link IllegalArgumentException}.
 *
 * <p>A buffer must be direct and, unless it holds bytes, in {@linkplain ByteOrder#nativeOrder()
 * native byte order}. The view covers what lies between its position and its limit at the time, and
 * changes neither.
 */
public final class DenseView {
  private final ElementType type;
  private final Storage form;
  private final long rows;
  private final long cols;
  private final boolean columnOrder;
  private final long offset;
  private final long run;
  private final long stride;

  /** The number of cells in one array or buffer. */
  private final int capacity;

  // The native library reads these two fields. The layout is an encoded Wire.ViewLayout.
  private final Object storage;
  private final byte[] layout;

  /** The cells lie in runs of {@code run}: one in each array, or {@code stride} apart in one. */
  private DenseView(
      ElementType type,
      Storage form,
      Object storage,
      int capacity,
      long rows,
      long cols,
      boolean columnOrder,
      long offset,
      long run,
      long stride) {
    this.type = type;
    this.form = form;
    this.storage = storage;
    this.capacity = capacity;
    this.rows = rows;
    this.cols = cols;
    this.columnOrder = columnOrder;
    this.offset = offset;
    this.run = run;
    this.stride = stride;
    var encoder = new Encoder();
    Wire.writeViewLayout(
        encoder, new Wire.ViewLayout(type, form, rows, cols, columnOrder, offset, run, stride));
    layout = encoder.toBytes();
  }

  /**
   * Views the start of an array, in row order.
   *
   * @param rows the number of rows
   * @param cols the number of columns
   * @param values at least {@code rows * cols} cells
   * @return the view
   */
  public static DenseView of(long rows, long cols, double[] values) {
    return compact(ElementType.FLOAT64, Storage.ARRAY, values, values.length, rows, cols);
  }

  /**
   * Views the start of an array, in row order.
   *
   * @param rows the number of rows
   * @param cols the number of columns
   * @param values at least {@code rows * cols} cells
   * @return the view
   */
  public static DenseView of(long rows, long cols, float[] values) {
    return compact(ElementType.FLOAT32, Storage.ARRAY, values, values.length, rows, cols);
  }

  /**
   * Views the start of an array, in row order.
   *
   * @param rows the number of rows
   * @param cols the number of columns
   * @param values at least {@code rows * cols} cells
   * @return the view
   */
  public static DenseView of(long rows, long cols, int[] values) {
    return compact(ElementType.INT32, Storage.ARRAY, values, values.length, rows, cols);
  }

  /**
   * Views the start of an array, in row order.
   *
   * @param rows the number of rows
   * @param cols the number of columns
   * @param values at least {@code rows * cols} cells
   * @return the view
   */
  public static DenseView of(long rows, long cols, long[] values) {
    return compact(ElementType.INT64, Storage.ARRAY, values, values.length, rows, cols);
  }

  /**
   * Views the start of an array, in row order.
   *
   * @param rows the number of rows
   * @param cols the number of columns
   * @param values at least {@code rows * cols} cells, signed unless you call {@link #unsigned}
   * @return the view
   */
  public static DenseView of(long rows, long cols, short[] values) {
    return compact(ElementType.INT16, Storage.ARRAY, values, values.length, rows, cols);
  }

  /**
   * Views the start of an array, in row order.
   *
   * @param rows the number of rows
   * @param cols the number of columns
   * @param values at least {@code rows * cols} cells, signed unless you call {@link #unsigned}
   * @return the view
   */
  public static DenseView of(long rows, long cols, byte[] values) {
    return compact(ElementType.INT8, Storage.ARRAY, values, values.length, rows, cols);
  }

  /**
   * Views a direct buffer from its position, in row order.
   *
   * @param rows the number of rows
   * @param cols the number of columns
   * @param values a {@link DoubleBuffer}, {@link FloatBuffer}, {@link IntBuffer}, {@link
   *     LongBuffer}, {@link ShortBuffer} or {@link ByteBuffer} with at least {@code rows * cols}
   *     cells remaining. The cells of a {@code ByteBuffer} are single bytes
   * @return the view
   */
  public static DenseView of(long rows, long cols, Buffer values) {
    ElementType type;
    ByteOrder order;
    if (values instanceof DoubleBuffer doubles) {
      type = ElementType.FLOAT64;
      order = doubles.order();
    } else if (values instanceof FloatBuffer floats) {
      type = ElementType.FLOAT32;
      order = floats.order();
    } else if (values instanceof IntBuffer ints) {
      type = ElementType.INT32;
      order = ints.order();
    } else if (values instanceof LongBuffer longs) {
      type = ElementType.INT64;
      order = longs.order();
    } else if (values instanceof ShortBuffer shorts) {
      type = ElementType.INT16;
      order = shorts.order();
    } else if (values instanceof ByteBuffer) {
      type = ElementType.INT8;
      order = ByteOrder.nativeOrder();
    } else {
      throw new IllegalArgumentException(
          "the buffer must hold doubles, floats, longs, ints, shorts or bytes, but is a "
              + values.getClass().getSimpleName());
    }
    if (!values.isDirect()) {
      throw new IllegalArgumentException("the buffer is not direct; view its array instead");
    }
    if (order != ByteOrder.nativeOrder()) {
      throw new IllegalArgumentException(
          "the buffer's byte order is "
              + order
              + "; call order(ByteOrder.nativeOrder()) on the ByteBuffer that it comes from");
    }
    Buffer remaining = values.slice();
    return compact(type, Storage.BUFFER, remaining, remaining.capacity(), rows, cols);
  }

  /**
   * Views one array for each row.
   *
   * @param rows the number of rows
   * @param cols the number of columns
   * @param values at least {@code rows} arrays of at least {@code cols} cells
   * @return the view
   */
  public static DenseView of(long rows, long cols, double[][] values) {
    return spanning(rows, cols, values, cols, false, "row");
  }

  /**
   * Views one array for each column.
   *
   * @param rows the number of rows
   * @param cols the number of columns
   * @param columns at least {@code cols} arrays of at least {@code rows} cells
   * @return the view
   */
  public static DenseView ofColumns(long rows, long cols, double[][] columns) {
    return spanning(rows, cols, columns, rows, true, "column");
  }

  /**
   * Views cells in row order that continue from one array to the next. That is how engines hold
   * more than 2<sup>31</sup> cells.
   *
   * @param rows the number of rows
   * @param cols the number of columns
   * @param blocks the arrays; the last needs room only for the cells that are left
   * @param cellsPerBlock the number of cells at the start of each array
   * @return the view
   */
  public static DenseView ofBlocks(long rows, long cols, double[][] blocks, int cellsPerBlock) {
    if (cellsPerBlock < 1) {
      throw new IllegalArgumentException("a block cannot hold " + cellsPerBlock + " cells");
    }
    return spanning(rows, cols, blocks, cellsPerBlock, false, "block");
  }

  /**
   * Places cell (r, c) at {@code offset + r * leadingDimension + c} of the same array or buffer.
   *
   * @param offset the index of the first cell
   * @param leadingDimension the distance from one row to the next, at least {@link #cols()}
   * @return a view with that layout
   */
  public DenseView rowOrder(int offset, int leadingDimension) {
    return strided(false, offset, leadingDimension);
  }

  /**
   * Places cell (r, c) at {@code offset + c * leadingDimension + r} of the same array or buffer.
   *
   * @param offset the index of the first cell
   * @param leadingDimension the distance from one column to the next, at least {@link #rows()}
   * @return a view with that layout
   */
  public DenseView columnOrder(int offset, int leadingDimension) {
    return strided(true, offset, leadingDimension);
  }

  /**
   * Places cell (r, c) at {@code c * rows() + r} of the same array or buffer.
   *
   * @return a view with that layout
   */
  public DenseView columnOrder() {
    return strided(true, 0, rows);
  }

  /**
   * Takes the bits of each cell as an unsigned integer, so that the {@code byte} -1 is 255. {@link
   * Byte#toUnsignedInt} and its like give such a value in Java.
   *
   * @return a view of the same cells, whose type is unsigned
   * @throws IllegalArgumentException if the cells are not integers
   */
  public DenseView unsigned() {
    ElementType unsigned =
        switch (type) {
          case INT8, UINT8 -> ElementType.UINT8;
          case INT16, UINT16 -> ElementType.UINT16;
          case INT32, UINT32 -> ElementType.UINT32;
          case INT64, UINT64 -> ElementType.UINT64;
          case FLOAT32, FLOAT64, BOOL ->
              throw new IllegalArgumentException("a view of " + type + " cannot be unsigned");
        };
    return new DenseView(
        unsigned, form, storage, capacity, rows, cols, columnOrder, offset, run, stride);
  }

  /** {@return the number of rows} */
  public long rows() {
    return rows;
  }

  /** {@return the number of columns} */
  public long cols() {
    return cols;
  }

  /** {@return the type of the cells} */
  public ElementType type() {
    return type;
  }

  /** Java must check this, since JNI would let the native library write to a read-only buffer. */
  boolean isReadOnly() {
    return form == Storage.BUFFER && ((Buffer) storage).isReadOnly();
  }

  static long cells(long rows, long cols) {
    if (rows < 0 || cols < 0 || (cols > 0 && rows > Long.MAX_VALUE / cols)) {
      throw new IllegalArgumentException("a matrix cannot have the shape " + rows + " x " + cols);
    }
    return rows * cols;
  }

  private static DenseView compact(
      ElementType type, Storage form, Object storage, int capacity, long rows, long cols) {
    long cells = cells(rows, cols);
    if (cells > capacity) {
      throw new IllegalArgumentException(
          "a %d x %d view needs %d cells, but its storage has %d"
              .formatted(rows, cols, cells, capacity));
    }
    return new DenseView(type, form, storage, capacity, rows, cols, false, 0, cells, cells);
  }

  private DenseView strided(boolean columnOrder, int offset, long stride) {
    if (form == Storage.ARRAYS) {
      throw new IllegalArgumentException(
          "a view of several arrays keeps the layout it was made with");
    }
    long lines = columnOrder ? cols : rows;
    long length = columnOrder ? rows : cols;
    if (offset < 0) {
      throw new IllegalArgumentException("the offset " + offset + " is negative");
    }
    if (stride < length) {
      throw new IllegalArgumentException(
          "the leading dimension %d is less than the %d cells of a %s"
              .formatted(stride, length, columnOrder ? "column" : "row"));
    }
    long cells = rows * cols;
    long end = cells == 0 ? offset : offset + (lines - 1) * stride + length;
    if (end > capacity) {
      throw new IllegalArgumentException(
          "a %d x %d view at offset %d with leading dimension %d needs %d cells, but its storage has %d"
              .formatted(rows, cols, offset, stride, end, capacity));
    }
    long run = stride == length ? cells : length;
    return new DenseView(
        type, form, storage, capacity, rows, cols, columnOrder, offset, run, Math.max(run, stride));
  }

  private static DenseView spanning(
      long rows, long cols, double[][] arrays, long run, boolean columnOrder, String noun) {
    long cells = cells(rows, cols);
    long needed = cells == 0 ? 0 : (cells - 1) / run + 1;
    if (needed > arrays.length) {
      throw new IllegalArgumentException(
          "a %d x %d view needs %d %ss, but was given %d"
              .formatted(rows, cols, needed, noun, arrays.length));
    }
    // A copy, so that what is checked here is what the native library sees.
    double[][] checked = Arrays.copyOf(arrays, (int) needed);
    for (int index = 0; index < checked.length; index++) {
      if (checked[index] == null) {
        throw new IllegalArgumentException(noun + " " + index + " is null");
      }
      long wanted = Math.min(run, cells - index * run);
      if (checked[index].length < wanted) {
        throw new IllegalArgumentException(
            "%s %d has %d cells, but needs %d"
                .formatted(noun, index, checked[index].length, wanted));
      }
    }
    return new DenseView(
        ElementType.FLOAT64, Storage.ARRAYS, checked, 0, rows, cols, columnOrder, 0, run, 0);
  }
}
