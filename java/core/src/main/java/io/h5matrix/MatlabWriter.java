package io.h5matrix;

import java.util.Objects;

/**
 * Adds variables to a MATLAB 7.3 file, so that MATLAB's {@code A(i + 1, j + 1)} is the cell {@code
 * (i, j)}. It comes from {@link H5Writer#matlab}, which commits them, and needs no close.
 *
 * <p>A variable's class is the type of its values, or the one that they are {@linkplain
 * WriteOptions#storedAs stored as}; {@link ElementType#BOOL} is logical. The options for gzip,
 * shuffle, the checksum, chunks, threads and replacing apply, and the others are refused. A call
 * that fails adds nothing.
 */
public final class MatlabWriter {
  private final Handle handle;

  MatlabWriter(Handle handle) {
    this.handle = handle;
  }

  /**
   * Writes a matrix, which is dense unless the options say {@linkplain WriteOptions#sparse sparse}.
   *
   * @param name the variable's name
   * @param values the matrix
   * @param options how to store it
   * @throws H5Exception if MATLAB would not take the name, the name is taken, the options do not
   *     suit or the write fails
   */
  public void write(String name, DenseView values, WriteOptions options) throws H5Exception {
    write(name, new long[] {values.rows(), values.cols()}, values, options);
  }

  /**
   * Writes an array of any rank.
   *
   * @param name the variable's name
   * @param shape MATLAB's {@code size}
   * @param values one row for each index of the first axis, with the other axes laid along the row
   *     so that the last changes fastest
   * @param options how to store it
   * @throws H5Exception as {@link #write(String, DenseView, WriteOptions)} does, or if the view
   *     does not suit the shape
   */
  public void write(String name, long[] shape, DenseView values, WriteOptions options)
      throws H5Exception {
    Native.writeMatlabArray(handle, name, shape, Objects.requireNonNull(values), options.settings);
  }

  /**
   * Writes a dense array of complex numbers from its two parts, as MATLAB's {@code complex(real,
   * imaginary)} makes one.
   *
   * @param name the variable's name
   * @param shape MATLAB's {@code size}
   * @param real the real parts, laid out as for {@link #write(String, long[], DenseView,
   *     WriteOptions)}
   * @param imaginary the imaginary parts, of the same type unless the options name one
   * @param options how to store it
   * @throws H5Exception as {@link #write(String, DenseView, WriteOptions)} does, or if a view does
   *     not suit the shape
   */
  public void writeComplex(
      String name, long[] shape, DenseView real, DenseView imaginary, WriteOptions options)
      throws H5Exception {
    Objects.requireNonNull(real);
    Objects.requireNonNull(imaginary);
    Native.writeMatlabComplex(handle, name, shape, real, imaginary, options.settings);
  }

  /**
   * Writes a sparse matrix, which is double unless it is stored as logical. MATLAB stores columns,
   * so this takes memory outside the heap for a little more than one copy of the entries.
   *
   * @param name the variable's name
   * @param values the matrix
   * @param options how to store it
   * @throws H5Exception as {@link #write(String, DenseView, WriteOptions)} does
   */
  public void write(String name, CsrArray values, WriteOptions options) throws H5Exception {
    Native.writeMatlabLines(
        handle, name, values.rows(), values.cols(), false, values.lines, options.settings);
  }

  /**
   * Writes a sparse matrix, which is double unless it is stored as logical.
   *
   * @param name the variable's name
   * @param values the matrix
   * @param options how to store it
   * @throws H5Exception as {@link #write(String, DenseView, WriteOptions)} does
   */
  public void write(String name, CscArray values, WriteOptions options) throws H5Exception {
    Native.writeMatlabLines(
        handle, name, values.rows(), values.cols(), true, values.lines, options.settings);
  }

  /**
   * Streams a matrix of an open file into this one, in bounded memory and in its own type. Sparse
   * storage stays sparse, and is then logical or double.
   *
   * @param name the variable's name
   * @param source the matrix
   * @param options how to store it
   * @throws H5Exception as {@link #write(String, DenseView, WriteOptions)} does, or if the read
   *     fails
   */
  public void write(String name, H5Matrix source, WriteOptions options) throws H5Exception {
    source.readBy(
        (matrix, threads, listener) ->
            Native.writeMatlabMatrix(handle, name, matrix, options.settings, threads, listener));
  }

  /**
   * Writes a row of characters, as MATLAB's {@code 'text'} is.
   *
   * @param name the variable's name
   * @param text the characters
   * @throws H5Exception if MATLAB would not take the name, the name is taken or the write fails
   */
  public void writeText(String name, String text) throws H5Exception {
    Native.writeMatlabText(handle, name, text);
  }
}
