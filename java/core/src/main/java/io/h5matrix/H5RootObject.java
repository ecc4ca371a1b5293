package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.util.Arrays;

/**
 * A file that the {@link H5} calls read or write. It has the shape of the dataset that was last
 * opened, or of the one being written. One that is never closed is freed once it is unreachable.
 */
public final class H5RootObject implements AutoCloseable {
  /** Makes the native root, and gives its id. */
  interface Maker {
    long make() throws H5Exception;
  }

  interface Call {
    void run(Handle root) throws H5Exception;
  }

  private final Handle handle;

  /** Null unless there is one to close. */
  private H5ByteReader reader;

  private long rows;
  private long cols;
  private long[] extents = {};

  private H5RootObject(Handle handle, H5ByteReader reader) {
    this.handle = handle;
    this.reader = reader;
  }

  static H5RootObject open(String name, H5ByteReader reader, Maker maker) {
    try {
      NativeLibrary.require();
      return new H5RootObject(new Handle(maker.make(), name, "file"), reader);
    } catch (H5Exception e) {
      throw new H5RuntimeException(e);
    }
  }

  static H5RootObject create(String name, long rows, long cols, Maker maker) {
    if (rows < 0 || cols < 0) {
      throw new H5RuntimeException(
          new H5Exception(
              Kind.INVALID_ARGUMENT,
              name + ": a matrix cannot have the shape " + rows + " x " + cols));
    }
    H5RootObject root = open(name, null, maker);
    root.setShape(rows, cols, new long[] {rows, cols});
    return root;
  }

  synchronized void run(Call call) {
    try {
      call.run(handle);
    } catch (H5Exception e) {
      throw new H5RuntimeException(e);
    }
  }

  synchronized H5ContiguousDataset openDataset(String name) {
    try {
      Wire.OpenedDataset opened = Native.openDataset(handle, name);
      H5Matrix matrix = new H5Matrix(opened.matrix(), Reading.DEFAULTS);
      setShape(matrix.rows(), matrix.cols(), opened.extents());
      return new H5ContiguousDataset(matrix);
    } catch (H5Exception e) {
      throw new H5RuntimeException(e);
    }
  }

  private synchronized void setShape(long rows, long cols, long[] extents) {
    this.rows = rows;
    this.cols = cols;
    this.extents = extents;
  }

  /** {@return the number of rows} */
  public synchronized long getRow() {
    return rows;
  }

  /** {@return the number of columns: the product of the extents after the first} */
  public synchronized long getCol() {
    return cols;
  }

  /** {@return the number of extents} */
  public synchronized int getRank() {
    return extents.length;
  }

  /**
   * Gives the shape as it is stored.
   *
   * @return the extents
   * @throws H5RuntimeException if one exceeds an {@code int}
   */
  public synchronized int[] getDimensions() {
    if (Arrays.stream(extents).anyMatch(extent -> extent > Integer.MAX_VALUE)) {
      String cause =
          ": the shape " + Arrays.toString(extents) + " exceeds an int; use getRow() and getCol()";
      throw new H5RuntimeException(new H5Exception(Kind.TOO_LARGE, handle.file() + cause));
    }
    return Arrays.stream(extents).mapToInt(extent -> (int) extent).toArray();
  }

  /**
   * Releases the file, its datasets and its {@link H5ByteReader}. A second close does nothing.
   *
   * @throws H5RuntimeException if the file was being written and values are missing; a path then
   *     keeps what it had
   */
  @Override
  public synchronized void close() {
    try {
      run(Native::closeRoot);
    } finally {
      handle.close();
      closeReader();
    }
  }

  private void closeReader() {
    H5ByteReader closing = reader;
    reader = null;
    if (closing != null) {
      // ByteChannel holds this lock while it reads, so the close waits for that.
      synchronized (closing) {
        try {
          closing.close();
        } catch (IOException e) {
          throw new H5RuntimeException(new H5Exception(Kind.IO, handle.file() + ": " + e, e));
        }
      }
    }
  }
}
