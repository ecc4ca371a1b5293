package io.h5matrix;

import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * Adds dimensions, variables and attributes to a netCDF-4 file, so that netCDF can go on changing
 * it. It comes from {@link H5Writer#netcdf}, which commits them and can {@linkplain H5Writer#extend
 * extend} and {@linkplain H5Writer#update update} the variables. It needs no close.
 *
 * <p>A variable names its dimensions, which lie in its group or one above. One that has the name of
 * its only dimension is that dimension's coordinate variable. Its type is that of its values, or
 * the one that they are {@linkplain WriteOptions#storedAs stored as}. {@link
 * WriteOptions#fillValue} gives it a {@code _FillValue}, which is stored for NaN.
 */
public final class NetCdfWriter {
  private final Handle handle;

  NetCdfWriter(Handle handle) {
    this.handle = handle;
  }

  /**
   * Defines a dimension for the variables of its group and those below.
   *
   * @param path its path in the file
   * @param length its length, or {@link H5Dataset#UNLIMITED} for one that is as long as the longest
   *     of its variables
   * @throws H5Exception if netCDF would not take the name or the length, or the name is taken
   * @throws IllegalArgumentException if the length is any other negative number
   */
  public void dimension(String path, long length) throws H5Exception {
    if (length < H5Dataset.UNLIMITED) {
      throw new IllegalArgumentException("a dimension cannot have the length " + length);
    }
    Native.defineDimension(handle, path, Optional.of(length).filter(given -> given >= 0));
  }

  /**
   * Makes an empty group, and the groups above it. The other calls make the groups in their paths
   * too.
   *
   * @param path the group's path in the file
   * @throws H5Exception if netCDF would not take a name, or something else has the path
   */
  public void group(String path) throws H5Exception {
    Native.netcdfGroup(handle, path);
  }

  /**
   * Writes a variable of numbers.
   *
   * @param path its path in the file
   * @param dimensions their names; after the first, at most one may be unlimited
   * @param values one row for each index of the first dimension, with the others laid along the
   *     row; a vector is n x 1, and a scalar 1 x 1
   * @param options how to store it
   * @throws H5Exception if netCDF would not take the name, the name is taken, the values or the
   *     options do not suit the dimensions, or the write fails; nothing is then added
   */
  public void write(String path, List<String> dimensions, DenseView values, WriteOptions options)
      throws H5Exception {
    Native.writeVariable(
        handle, path, dimensions, Objects.requireNonNull(values), options.settings);
  }

  /**
   * Streams a matrix of an open file into a variable, in bounded memory and in its own type.
   *
   * <p>From a netCDF variable come its attributes, dimensions, coordinates, their bounds and its
   * grid mapping, sliced as the matrix is. Any other matrix gets the dimensions {@code NAME_row}
   * and {@code NAME_col}, whose coordinates are its names. A dimension that this file has already
   * must fit, and must not have other coordinates.
   *
   * @param path the variable's path in the file
   * @param source the matrix
   * @param options how to store it
   * @throws H5Exception as {@link #write(String, List, DenseView, WriteOptions)} does, or if the
   *     read fails
   */
  public void write(String path, H5Matrix source, WriteOptions options) throws H5Exception {
    source.readBy(
        (matrix, threads, listener) ->
            Native.writeVariableMatrix(handle, path, matrix, options.settings, threads, listener));
  }

  /**
   * Writes a variable of strings, which netCDF does not compress. {@link H5Writer#extendValues}
   * adds records to it.
   *
   * @param path its path in the file
   * @param dimensions their names; at most one may be unlimited
   * @param strings the strings in row order, which cannot hold U+0000
   * @param options how to store them
   * @throws H5Exception as {@link #write(String, List, DenseView, WriteOptions)} does
   */
  public void writeStrings(
      String path, List<String> dimensions, List<String> strings, WriteOptions options)
      throws H5Exception {
    Native.writeVariableStrings(handle, path, dimensions, Encoder.utf8(strings), options.settings);
  }

  /**
   * Starts a variable that is given in rows of its first dimension: all of them, or any number if
   * that is unlimited.
   *
   * @param path its path in the file
   * @param dimensions their names; only the first may be unlimited
   * @param type the type of its cells, to which views of another are converted
   * @param options how to store it
   * @return the writer for the rows
   * @throws H5Exception as {@link #write(String, List, DenseView, WriteOptions)} does
   */
  public RowWriter stream(
      String path, List<String> dimensions, ElementType type, WriteOptions options)
      throws H5Exception {
    long id =
        Native.startVariable(handle, path, dimensions, type, Optional.empty(), options.settings);
    return new RowWriter(handle.derive(id, "stream"));
  }

  /**
   * Starts a variable whose cells come as tiles, in any order. Those never given are missing.
   *
   * @param path its path in the file
   * @param dimensions their names
   * @param type the type of its cells, to which tiles of another are converted
   * @param shape the lengths of the dimensions, with any length where one is unlimited
   * @param options how to store it
   * @return the writer for the tiles
   * @throws H5Exception as {@link #write(String, List, DenseView, WriteOptions)} does
   */
  public TileWriter tiles(
      String path, List<String> dimensions, ElementType type, long[] shape, WriteOptions options)
      throws H5Exception {
    long id =
        Native.startVariable(handle, path, dimensions, type, Optional.of(shape), options.settings);
    return new TileWriter(handle.derive(id, "tile writer"));
  }

  /**
   * Sets an attribute, and replaces any of that name. One string becomes netCDF's text, and a
   * vector of them its type {@code string}.
   *
   * <p>Attributes such as {@code scale_factor} do not change values that are written already. They
   * apply to those that {@link H5Writer#extend} and {@link H5Writer#update} are given later.
   *
   * @param path the path of a variable or a group
   * @param name the attribute's name
   * @param value a scalar or a vector
   * @throws H5Exception if there is no such object, or netCDF would not take the name or the value
   */
  public void attribute(String path, String name, AttributeValue value) throws H5Exception {
    value.write(handle, new Wire.AttributeKey(path, name, true));
  }
}
