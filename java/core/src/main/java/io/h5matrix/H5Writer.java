package io.h5matrix;

import java.io.Closeable;
import java.nio.file.Path;
import java.util.Objects;

/**
 * Writes an HDF5 file, all or nothing: until {@link #commit()}, the destination stays as it was. It
 * may be shared among threads.
 *
 * <pre>{@code
 * try (H5Writer out = H5Writer.create(Path.of("out.h5"))) {
 *   out.write("/data", DenseArray.wrap(rows, cols, values), WriteOptions.defaults().gzip(4));
 *   out.commit();
 * }
 * }</pre>
 *
 * <p>The groups in a dataset's path are made as needed. Where a call takes a {@code shape}, it may
 * have any rank, and views hold it as {@link H5File#matrix(String)} would give it back: one row for
 * each index of the first axis, with the other axes laid along the row.
 */
public final class H5Writer implements Closeable {
  /** As the first extent of a {@linkplain #stream stream}: as many rows as are appended. */
  public static final long UNKNOWN_ROWS = -1;

  private final Handle handle;

  private H5Writer(Handle handle) {
    this.handle = handle;
  }

  /**
   * Starts a new file, which replaces any file of that name when it is committed.
   *
   * @param path a file of the default file system
   * @return the writer
   * @throws H5Exception if a file cannot be made in the folder
   */
  public static H5Writer create(Path path) throws H5Exception {
    NativeLibrary.require();
    long id = Native.createWriter(Native.utf8(path));
    return new H5Writer(new Handle(id, path.toString(), "writer"));
  }

  /**
   * Writes a matrix of doubles, uncompressed.
   *
   * @param path the dataset's path in the file
   * @param values the matrix
   * @throws H5Exception if the path is taken or the write fails
   */
  public void write(String path, DenseArray values) throws H5Exception {
    write(path, values.view());
  }

  /**
   * Writes a matrix of doubles.
   *
   * @param path the dataset's path in the file
   * @param values the matrix
   * @param options how to store it
   * @throws H5Exception if the path is taken, the options do not suit or the write fails
   */
  public void write(String path, DenseArray values, WriteOptions options) throws H5Exception {
    write(path, values.view(), options);
  }

  /**
   * Writes a matrix from your own storage, in the view's type, uncompressed.
   *
   * @param path the dataset's path in the file
   * @param values the matrix
   * @throws H5Exception if the path is taken or the write fails
   */
  public void write(String path, DenseView values) throws H5Exception {
    write(path, values, WriteOptions.defaults());
  }

  /**
   * Writes a matrix from your own storage, in the view's type.
   *
   * @param path the dataset's path in the file
   * @param values the matrix
   * @param options how to store it
   * @throws H5Exception if the path is taken, the options do not suit or the write fails
   */
  public void write(String path, DenseView values, WriteOptions options) throws H5Exception {
    write(path, new long[] {values.rows(), values.cols()}, values, options);
  }

  /**
   * Writes a dataset of any rank, in the view's type.
   *
   * @param path the dataset's path in the file
   * @param shape its extents: {@code {n}} stores an n x 1 view as a vector
   * @param values the cells
   * @param options how to store them
   * @throws H5Exception if the path is taken, the view or the options do not suit the shape, or the
   *     write fails
   */
  public void write(String path, long[] shape, DenseView values, WriteOptions options)
      throws H5Exception {
    Objects.requireNonNull(shape);
    Objects.requireNonNull(options);
    Native.write(handle, Native.utf8(path), shape, values.storage, values.layout, options);
  }

  /**
   * Starts a dataset whose rows come in order, a few at a time. Several may be open at once.
   *
   * @param path the dataset's path in the file
   * @param type the type of its cells, to which views of another are converted
   * @param shape its extents; the first may be {@link #UNKNOWN_ROWS}, and otherwise that many rows
   *     must come before the commit
   * @param options how to store it
   * @return what takes the rows
   * @throws H5Exception if the path is taken or the options do not suit the shape
   */
  public RowStream stream(String path, ElementType type, long[] shape, WriteOptions options)
      throws H5Exception {
    Objects.requireNonNull(shape);
    Objects.requireNonNull(options);
    long id = Native.start(handle, Native.utf8(path), type.code, shape, true, options);
    return new RowStream(handle.derive(id, "stream"));
  }

  /**
   * Starts a dataset whose cells come as tiles, in any order. Those never given read as zero.
   *
   * @param path the dataset's path in the file
   * @param type the type of its cells, to which tiles of another are converted
   * @param shape its extents
   * @param options how to store it; where that is in chunks, choose a {@linkplain
   *     WriteOptions#chunks chunk shape} that divides your tiles
   * @return what takes the tiles
   * @throws H5Exception if the path is taken or the options do not suit the shape
   */
  public TileWriter tiles(String path, ElementType type, long[] shape, WriteOptions options)
      throws H5Exception {
    Objects.requireNonNull(shape);
    Objects.requireNonNull(options);
    long id = Native.start(handle, Native.utf8(path), type.code, shape, false, options);
    return new TileWriter(handle.derive(id, "tile writer"), shape.length);
  }

  /**
   * Completes the file, syncs it to disk and puts it in place. The writer is then closed, even
   * after a failure.
   *
   * @throws H5Exception if a stream lacks declared rows, rows or a tile could not be converted or
   *     written, or this write fails; the destination is then unchanged
   */
  public void commit() throws H5Exception {
    commit(true);
  }

  /**
   * As {@link #commit()}, but does not wait for the disk, so a power failure may lose the file.
   *
   * @throws H5Exception as {@link #commit()} does
   */
  public void commitWithoutSync() throws H5Exception {
    commit(false);
  }

  private void commit(boolean sync) throws H5Exception {
    try {
      Native.commit(handle, sync);
    } finally {
      handle.close();
    }
  }

  /** Discards what was written and closes the writer. It does nothing to a closed one. */
  public void abort() {
    try {
      Native.abort(handle);
    } finally {
      handle.close();
    }
  }

  /**
   * Closes the writer. Without a commit that discards what was written, and unless {@link #abort()}
   * was called it logs a warning.
   *
   * @throws H5Exception if the file cannot be released
   */
  @Override
  public void close() throws H5Exception {
    handle.close();
  }
}
