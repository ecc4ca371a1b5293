package io.h5matrix;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntBinaryOperator;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/**
 * A caller's storage in one of the forms that a view takes, with spare cells around the matrix.
 *
 * @param size the number of cells in the storage
 * @param place gives the index of a row and column among them
 */
record Memory(
    String name,
    DenseView view,
    int size,
    IntBinaryOperator place,
    IntToDoubleFunction getter,
    Setter setter) {
  private static final double SPARE = 777;

  interface Setter {
    void set(int index, double value);
  }

  private static final List<ElementType> TYPES =
      List.of(ElementType.FLOAT64, ElementType.FLOAT32, ElementType.INT32, ElementType.INT64);

  /** Storage of every form, type and order, holding no value of a {@link Cells#random} matrix. */
  static List<Memory> everyForm(Random random, int rows, int cols) {
    List<Memory> forms = new ArrayList<>();
    for (ElementType type : TYPES) {
      for (boolean direct : new boolean[] {false, true}) {
        for (boolean columnOrder : new boolean[] {false, true}) {
          forms.add(strided(random, rows, cols, type, direct, columnOrder));
        }
      }
    }
    int block = 1 + random.nextInt(rows * cols + 1);
    double[][] byRow = new double[rows][cols + 1];
    double[][] byColumn = new double[cols][rows + 1];
    double[][] byBlock = new double[rows * cols / block + 1][block + 1];
    forms.add(arrays("rows", DenseView.of(rows, cols, byRow), byRow, (r, c) -> r * (cols + 1) + c));
    forms.add(
        arrays(
            "columns",
            DenseView.ofColumns(rows, cols, byColumn),
            byColumn,
            (r, c) -> c * (rows + 1) + r));
    forms.add(
        arrays(
            "blocks of " + block,
            DenseView.ofBlocks(rows, cols, byBlock, block),
            byBlock,
            (r, c) -> r * cols + c + (r * cols + c) / block));
    forms.forEach(form -> IntStream.range(0, form.size).forEach(i -> form.setter.set(i, SPARE)));
    return forms;
  }

  static Memory anyForm(Random random, Cells cells, ElementType type) {
    List<Memory> forms =
        everyForm(random, cells.rows(), cells.cols()).stream()
            .filter(form -> form.view.type() == type)
            .toList();
    return forms.get(random.nextInt(forms.size())).fill(cells);
  }

  Memory fill(Cells cells) {
    place(cells, setter);
    return this;
  }

  double[] contents() {
    return IntStream.range(0, size).mapToDouble(getter).toArray();
  }

  /** What the storage holds once the matrix is in it and nothing else was touched. */
  double[] expected(Cells cells) {
    double[] contents = new double[size];
    Arrays.fill(contents, SPARE);
    place(cells, (index, value) -> contents[index] = value);
    return contents;
  }

  private void place(Cells cells, Setter target) {
    for (int row = 0; row < cells.rows(); row++) {
      for (int col = 0; col < cells.cols(); col++) {
        target.set(place.applyAsInt(row, col), cells.get(row, col));
      }
    }
  }

  private static Memory arrays(
      String name, DenseView view, double[][] arrays, IntBinaryOperator place) {
    int length = arrays.length == 0 ? 0 : arrays[0].length;
    return new Memory(
        name,
        view,
        arrays.length * length,
        place,
        index -> arrays[index / length][index % length],
        (index, value) -> arrays[index / length][index % length] = value);
  }

  private static Memory strided(
      Random random, int rows, int cols, ElementType type, boolean direct, boolean columnOrder) {
    int offset = random.nextInt(4);
    int stride = (columnOrder ? rows : cols) + random.nextInt(2) * random.nextInt(5);
    int size = offset + (columnOrder ? cols : rows) * stride + 2;
    Memory flat = direct ? buffer(random, rows, cols, type, size) : array(rows, cols, type, size);
    return new Memory(
        "%s, column order %b, offset %d, stride %d"
            .formatted(flat.name, columnOrder, offset, stride),
        columnOrder ? flat.view.columnOrder(offset, stride) : flat.view.rowOrder(offset, stride),
        size,
        (r, c) -> offset + (columnOrder ? c * stride + r : r * stride + c),
        flat.getter,
        flat.setter);
  }

  private static Memory array(int rows, int cols, ElementType type, int size) {
    Object array;
    DenseView view =
        switch (type) {
          case FLOAT64 -> DenseView.of(rows, cols, (double[]) (array = new double[size]));
          case FLOAT32 -> DenseView.of(rows, cols, (float[]) (array = new float[size]));
          case INT32 -> DenseView.of(rows, cols, (int[]) (array = new int[size]));
          default -> DenseView.of(rows, cols, (long[]) (array = new long[size]));
        };
    return new Memory(
        type + " array",
        view,
        size,
        null,
        index -> Array.getDouble(array, index),
        (index, value) -> Array.setInt(array, index, (int) value));
  }

  private static Memory buffer(Random random, int rows, int cols, ElementType type, int size) {
    // Half of the buffers are not aligned, and all have one cell before their position.
    int skipped = random.nextInt(2);
    ByteBuffer bytes =
        ByteBuffer.allocateDirect(8 * size + 9).position(skipped).order(ByteOrder.nativeOrder());
    var cells =
        switch (type) {
          case FLOAT64 -> bytes.asDoubleBuffer();
          case FLOAT32 -> bytes.asFloatBuffer();
          case INT32 -> bytes.asIntBuffer();
          default -> bytes.asLongBuffer();
        };
    int wide = skipped + 8;
    int narrow = skipped + 4;
    return new Memory(
        type + " buffer at byte " + skipped,
        DenseView.of(rows, cols, cells.position(1)),
        size,
        null,
        index ->
            switch (type) {
              case FLOAT64 -> bytes.getDouble(wide + 8 * index);
              case FLOAT32 -> bytes.getFloat(narrow + 4 * index);
              case INT32 -> bytes.getInt(narrow + 4 * index);
              default -> bytes.getLong(wide + 8 * index);
            },
        (index, value) -> {
          switch (type) {
            case FLOAT64 -> bytes.putDouble(wide + 8 * index, value);
            case FLOAT32 -> bytes.putFloat(narrow + 4 * index, (float) value);
            case INT32 -> bytes.putInt(narrow + 4 * index, (int) value);
            default -> bytes.putLong(wide + 8 * index, (long) value);
          }
        });
  }
}
