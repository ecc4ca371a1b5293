package io.h5matrix;

/**
 * A matrix of doubles on the Java heap, in row order. It is one array for up to about
 * 2<sup>31</sup> cells, and several beyond that. The arrays are exposed, never copied.
 */
public final class DenseArray implements DenseOrCsr {
  /** The longest array that every JVM allows. */
  static final int LONGEST_ARRAY = Integer.MAX_VALUE - 8;

  private static final long NOT_COUNTED = -1;

  private final long rows;
  private final long cols;
  private final double[][] arrays;
  private final int cellsPerArray;
  private final long nonZeros;

  private DenseArray(long rows, long cols, double[][] arrays, int cellsPerArray, long nonZeros) {
    this.rows = rows;
    this.cols = cols;
    this.arrays = arrays;
    this.cellsPerArray = cellsPerArray;
    this.nonZeros = nonZeros;
  }

  /**
   * Makes a matrix of an array, without copying it.
   *
   * @param rows the number of rows
   * @param cols the number of columns
   * @param values the cells in row order
   * @return the matrix
   * @throws IllegalArgumentException unless there are exactly {@code rows * cols} values
   */
  public static DenseArray wrap(long rows, long cols, double[] values) {
    long cells = DenseView.cells(rows, cols);
    if (cells != values.length) {
      throw new IllegalArgumentException(
          "a %d x %d matrix has %d cells, but the array has %d"
              .formatted(rows, cols, cells, values.length));
    }
    return new DenseArray(rows, cols, new double[][] {values}, values.length, NOT_COUNTED);
  }

  /** Fills a view and counts its non-zero cells. */
  interface Filler {
    long fill(DenseView target) throws H5Exception;
  }

  /** Allocates a matrix in arrays of at most {@code span} cells, and has it filled. */
  static DenseArray read(H5Matrix source, long rows, int span, Filler filler) throws H5Exception {
    long cols = source.cols();
    if (cols > 0 && rows > Heap.BYTES / Double.BYTES / cols) {
      throw tooLarge(source, rows);
    }
    long cells = rows * cols;
    int cellsPerArray = (int) (cells <= span ? cells : cols > span ? span : span / cols * cols);
    double[][] arrays;
    try {
      arrays = allocate(cells, cellsPerArray);
    } catch (OutOfMemoryError e) {
      throw tooLarge(source, rows);
    }
    long nonZeros = filler.fill(view(rows, cols, arrays, cellsPerArray));
    return new DenseArray(rows, cols, arrays, cellsPerArray, nonZeros);
  }

  private static double[][] allocate(long cells, int cellsPerArray) {
    double[][] arrays = new double[cells == 0 ? 1 : (int) ((cells - 1) / cellsPerArray + 1)][];
    for (int index = 0; index < arrays.length; index++) {
      arrays[index] =
          new double[(int) Math.min(cellsPerArray, cells - (long) index * cellsPerArray)];
    }
    return arrays;
  }

  private static H5Exception tooLarge(H5Matrix source, long rows) throws H5Exception {
    double mebibytes = (double) rows * source.cols() * Double.BYTES / (1 << 20);
    return source.failure(
        H5Exception.Kind.TOO_LARGE,
        ("%d x %d doubles take %.0f MiB, more than is free of the Java heap's %d MiB;"
                + " raise -Xmx, or read a slice or row blocks")
            .formatted(rows, source.cols(), mebibytes, Heap.BYTES >> 20));
  }

  private static DenseView view(long rows, long cols, double[][] arrays, int cellsPerArray) {
    return arrays.length == 1
        ? DenseView.of(rows, cols, arrays[0])
        : DenseView.ofBlocks(rows, cols, arrays, cellsPerArray);
  }

  @Override
  public long rows() {
    return rows;
  }

  @Override
  public long cols() {
    return cols;
  }

  static void checkCell(long row, long col, long rows, long cols) {
    if (row < 0 || row >= rows || col < 0 || col >= cols) {
      throw new IndexOutOfBoundsException(
          "cell (%d, %d) lies outside the %d x %d matrix".formatted(row, col, rows, cols));
    }
  }

  @Override
  public double get(long row, long col) {
    checkCell(row, col, rows, cols);
    long cell = row * cols + col;
    return arrays.length == 1
        ? arrays[0][(int) cell]
        : arrays[(int) (cell / cellsPerArray)][(int) (cell % cellsPerArray)];
  }

  /**
   * Gives the number of cells that are not zero; NaN counts, and -0.0 does not. A matrix that was
   * read has the count made during the read, and a wrapped one counts at each call.
   *
   * @return the count
   */
  @Override
  public long nonZeros() {
    if (nonZeros != NOT_COUNTED) {
      return nonZeros;
    }
    long count = 0;
    for (double value : arrays[0]) {
      count += value != 0 ? 1 : 0;
    }
    return count;
  }

  /**
   * Gives the arrays that hold the cells in row order. There is at least one. All but the last have
   * the same length, which is a whole number of rows unless one row is longer than an array can be.
   *
   * @return the matrix's own arrays
   */
  public double[][] arrays() {
    return arrays.clone();
  }

  /** {@return a view of the matrix's own arrays} */
  public DenseView view() {
    return view(rows, cols, arrays, cellsPerArray);
  }
}
