package io.h5matrix;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;

/**
 * The calls of Apache SystemDS's {@code H5} class, so that code that uses them moves over by
 * changing its imports. They read any layout and any numeric type, on all cores. Each throws {@link
 * H5RuntimeException} when it fails.
 *
 * <pre>{@code
 * try (H5RootObject root = H5.H5Screate(Path.of("out.h5"), rows, cols)) {
 *   H5.H5Dcreate(root, rows, cols, "data");
 *   H5.H5WriteHeaders(root);
 *   H5.H5Dwrite(root, values);
 * }
 * try (H5RootObject root = H5.H5Fopen(Path.of("out.h5"))) {
 *   H5ContiguousDataset dataset = H5.H5Dopen(root, "data");
 *   H5.H5Dread(root, dataset, values);
 * }
 * }</pre>
 */
public final class H5 {
  // The names that error messages use for a file that has no path.
  private static final String READER = "H5ByteReader";
  private static final String INPUT = "input stream";
  private static final String OUTPUT = "output stream";

  private H5() {}

  /**
   * Opens a file.
   *
   * @param path a file of the default file system
   * @return the open file
   */
  public static H5RootObject H5Fopen(Path path) {
    return H5RootObject.open(path.toString(), null, () -> Native.rootOfFile(path, limits()));
  }

  /**
   * Copies a stream to its end, into an anonymous temporary file, and opens that.
   *
   * @param stream the file's bytes; you must close it
   * @return the open file
   */
  public static H5RootObject H5Fopen(BufferedInputStream stream) {
    ByteChannel channel = ByteChannel.from(Objects.requireNonNull(stream));
    return H5RootObject.open(
        INPUT,
        null,
        () -> Native.rootOfStream(INPUT, channel, NativeLibrary.temporaryFolder(), limits()));
  }

  /**
   * Opens a file that is read in place through a reader.
   *
   * @param reader the file's bytes; it is closed with the root, or at once if this call fails
   * @return the open file
   */
  public static H5RootObject H5Fopen(H5ByteReader reader) {
    ByteChannel channel = ByteChannel.from(Objects.requireNonNull(reader));
    try {
      return H5RootObject.open(
          READER, reader, () -> Native.rootOfReader(READER, channel, limits()));
    } catch (H5RuntimeException failure) {
      try {
        reader.close();
      } catch (IOException e) {
        failure.addSuppressed(e);
      }
      throw failure;
    }
  }

  /**
   * Opens a dataset, as it is stored. The root then reports this dataset's shape.
   *
   * @param root a file from {@code H5Fopen}
   * @param name the dataset's path
   * @return the dataset, which keeps its own shape when another is opened
   */
  public static H5ContiguousDataset H5Dopen(H5RootObject root, String name) {
    return root.openDataset(name);
  }

  /**
   * Reads all rows.
   *
   * @param root the dataset's file
   * @param dataset the dataset
   * @param data an array for each row, with room for its columns
   */
  public static void H5Dread(H5RootObject root, H5ContiguousDataset dataset, double[][] data) {
    dataset.readAll(data);
  }

  /**
   * Reads one row. Going row by row decodes each chunk once.
   *
   * @param dataset the dataset
   * @param row the row, from 0
   * @param data room for the columns
   */
  public static void H5Dread(H5ContiguousDataset dataset, int row, double[] data) {
    dataset.readRowDoubles(row, data, 0);
  }

  /**
   * Starts a file of one matrix of doubles. It replaces any file of that name once its last value
   * is written.
   *
   * @param path a file of the default file system
   * @param rows the number of rows
   * @param cols the number of columns
   * @return the file, ready for {@link #H5Dcreate}
   */
  public static H5RootObject H5Screate(Path path, long rows, long cols) {
    return H5RootObject.create(
        path.toString(), rows, cols, () -> Native.rootForFile(path, rows, cols));
  }

  /**
   * Starts a file of one matrix of doubles on a stream. A chunked one goes through a temporary
   * file.
   *
   * @param stream takes the file's bytes; it is flushed after the last, and you must close it
   * @param rows the number of rows
   * @param cols the number of columns
   * @return the file, ready for {@link #H5Dcreate}
   */
  public static H5RootObject H5Screate(BufferedOutputStream stream, long rows, long cols) {
    ByteChannel channel = ByteChannel.to(Objects.requireNonNull(stream));
    return H5RootObject.create(
        OUTPUT,
        rows,
        cols,
        () -> Native.rootForStream(OUTPUT, channel, NativeLibrary.temporaryFolder(), rows, cols));
  }

  /**
   * Declares the dataset. A maximum above the shape makes it chunked.
   *
   * @param root a file from {@code H5Screate}
   * @param maxRows the rows to which other programs may extend it, or -1 for no limit
   * @param maxCols the same for the columns
   * @param name the dataset's path
   */
  public static void H5Dcreate(H5RootObject root, long maxRows, long maxCols, String name) {
    root.run(handle -> Native.createDataset(handle, maxRows, maxCols, name));
  }

  /**
   * Writes the metadata.
   *
   * @param root a file after {@link #H5Dcreate}
   */
  public static void H5WriteHeaders(H5RootObject root) {
    root.run(Native::writeHeaders);
  }

  /**
   * Appends values in row order. With the last one the file is complete, even without a close.
   *
   * @param root a file after {@link #H5WriteHeaders}
   * @param data any number of values, which need not be whole rows
   */
  public static void H5Dwrite(H5RootObject root, double[] data) {
    long cols = root.getCol();
    // Whole rows are written faster than single values.
    long width = cols > 0 && data.length % cols == 0 ? cols : 1;
    DenseView values = DenseView.of(data.length / width, width, data);
    root.run(handle -> Native.writeValues(handle, values));
  }

  /**
   * Appends rows. With the last one the file is complete, even without a close.
   *
   * @param root a file after {@link #H5WriteHeaders}
   * @param data any number of rows, each with exactly the matrix's columns
   */
  public static void H5Dwrite(H5RootObject root, double[][] data) {
    root.run(
        handle -> {
          long cols = root.getCol();
          for (int row = 0; row < data.length; row++) {
            if (data[row] == null || data[row].length != cols) {
              String found =
                  data[row] == null
                      ? "is null"
                      : "has " + data[row].length + " values instead of " + cols;
              throw new H5Exception(
                  H5Exception.Kind.INVALID_ARGUMENT, handle.file() + ": row " + row + " " + found);
            }
          }
          DenseView values = DenseView.of(data.length, cols, data);
          Native.writeValues(handle, values);
        });
  }

  /**
   * Closes the file, as {@link H5RootObject#close()} does.
   *
   * @param root the file
   */
  public static void H5Fclose(H5RootObject root) {
    root.close();
  }

  private static List<Wire.OpenSetting> limits() throws H5Exception {
    return OpenOptions.defaults().withoutFolders();
  }
}
