package io.h5matrix;

import java.util.List;
import java.util.Optional;

/**
 * A netCDF variable, or a part of one, with the values that netCDF4-python gives it: masked and
 * scaled. It comes from {@link H5File#variable}, holds no values, and needs no close.
 *
 * <pre>{@code
 * H5Matrix byTime = file.variable("air").select("lev", 2).matrix("time");
 * }</pre>
 */
public final class NetCdfVariable {
  private final Handle handle;
  private final List<NetCdfDimension> dimensions;

  NetCdfVariable(Wire.OpenedVariable opened) {
    handle = opened.handle();
    dimensions = opened.dimensions().stream().map(NetCdfDimension::new).toList();
  }

  /** {@return the dimensions in their order, without those of which one index is selected} */
  public List<NetCdfDimension> dimensions() {
    return dimensions;
  }

  /**
   * Gives the dataset that stores all of the variable, and has its attributes.
   *
   * @return the dataset, whose numbers are neither masked nor scaled
   * @throws H5Exception if the file is closed
   */
  public H5Dataset dataset() throws H5Exception {
    return (H5Dataset) Native.variableDataset(handle);
  }

  /**
   * Finds the coordinate variable of a dimension, as far as that is selected.
   *
   * @param dimension its name; if one index of it is selected, the result is a scalar
   * @return the coordinates, if the dimension has any
   * @throws H5Exception if the variable has no such dimension
   */
  public Optional<NetCdfVariable> coordinates(String dimension) throws H5Exception {
    return Native.coordinates(handle, dimension).map(NetCdfVariable::new);
  }

  /**
   * Takes one index of a dimension, which the result then lacks.
   *
   * @param dimension its name; if the variable has it twice, the first is meant
   * @param index the index
   * @return that part of the variable
   * @throws H5Exception if there is no such dimension, or the index lies outside it
   * @throws IllegalArgumentException if the index is negative
   */
  public NetCdfVariable select(String dimension, long index) throws H5Exception {
    return select(dimension, Slab.all().index(index));
  }

  /**
   * Takes a range of a dimension.
   *
   * @param dimension its name
   * @param start the first index
   * @param end one past the last
   * @return that part of the variable
   * @throws H5Exception if there is no such dimension, or the range lies outside it
   * @throws IllegalArgumentException if an end is negative
   */
  public NetCdfVariable select(String dimension, long start, long end) throws H5Exception {
    return select(dimension, start, end, 1);
  }

  /**
   * Takes evenly spaced indices of a dimension.
   *
   * @param dimension its name
   * @param start the first index
   * @param end a limit that the indices stay below, at most the dimension's length
   * @param step the distance from one to the next
   * @return that part of the variable
   * @throws H5Exception if there is no such dimension, or the range lies outside it
   * @throws IllegalArgumentException if an end is negative or the step is not positive
   */
  public NetCdfVariable select(String dimension, long start, long end, long step)
      throws H5Exception {
    return select(dimension, Slab.all().range(start, end, step));
  }

  private NetCdfVariable select(String dimension, Slab part) throws H5Exception {
    return new NetCdfVariable(Native.selectPart(handle, dimension, part.axes.get(0)));
  }

  /**
   * Gives the matrix that has a row for each combination of some dimensions, and a column for each
   * of the others. The last dimension changes fastest. Coordinates give it {@linkplain
   * H5Matrix#rowNames names}.
   *
   * @param rows the names of the dimensions that make the rows
   * @return the matrix
   * @throws H5Exception if there is no such dimension, or the values are not numbers
   */
  public H5Matrix matrix(String... rows) throws H5Exception {
    return new H5Matrix(Native.variableMatrix(handle, List.of(rows)), Reading.DEFAULTS);
  }

  /**
   * Reads the values, flat and in row order. For other types or your own arrays, read a {@link
   * #matrix}.
   *
   * @return the values, with NaN where one is missing
   * @throws H5Exception if they are not numbers, cannot be read, or do not fit one array
   */
  public double[] readDoubles() throws H5Exception {
    H5Matrix row = matrix();
    if (row.cols() > DenseArray.LONGEST_ARRAY) {
      throw row.failure(
          H5Exception.Kind.TOO_LARGE, row.cols() + " values exceed a Java array; select fewer");
    }
    if (!Heap.holds((int) row.cols(), Double.BYTES)) {
      throw Heap.isFull(row::failure, "select fewer");
    }
    double[] values = Heap.within(row::failure, "select fewer", () -> new double[(int) row.cols()]);
    row.readInto(DenseView.of(1, row.cols(), values));
    return values;
  }

  /**
   * Reads a variable of strings, flat and in row order.
   *
   * @return the strings, which are empty beyond the variable's own end
   * @throws H5Exception if the values are not strings, cannot be read, or do not fit the heap
   */
  public List<String> readStrings() throws H5Exception {
    return Heap.within(dataset()::failure, "select fewer", () -> Native.variableStrings(handle));
  }
}
