package io.h5matrix;

import java.io.Closeable;
import java.nio.file.Path;

/**
 * An HDF5 file that is open for reading. It may be shared among threads.
 *
 * <pre>{@code
 * try (H5File file = H5File.open(Path.of("in.h5"))) {
 *   DenseArray x = file.matrix("/data").readDense();
 * }
 * }</pre>
 */
public final class H5File implements Closeable {
  private final Handle handle;

  private H5File(long id, String name) {
    handle = new Handle(id, name, "file");
  }

  /**
   * Loads the native library if need be, and says whether that worked. It never throws; {@link
   * #open} gives the reason for a failure.
   *
   * @return whether files can be read and written in this JVM
   */
  public static boolean isAvailable() {
    try {
      NativeLibrary.require();
      return true;
    } catch (H5Exception | RuntimeException | LinkageError e) {
      return false;
    }
  }

  /**
   * Opens a file.
   *
   * @param path a file of the default file system
   * @return the open file
   * @throws H5Exception if the file is missing, is not HDF5 or is damaged
   */
  public static H5File open(Path path) throws H5Exception {
    NativeLibrary.require();
    return new H5File(Native.openFile(Native.utf8(path)), path.toString());
  }

  /**
   * Opens the file's only matrix, reading no values.
   *
   * @return the matrix
   * @throws H5Exception if there is none, or several, which the message then lists
   */
  public H5Matrix matrix() throws H5Exception {
    return matrix("*");
  }

  /**
   * Opens a matrix, reading no values. A dataset of rank 0 is 1 x 1, one of rank 1 is a column, and
   * one of a higher rank has all but its first axis laid along the rows.
   *
   * @param path the path in the file, or {@code "*"} for the only matrix
   * @return the matrix
   * @throws H5Exception if there is no such object, or it does not hold numbers
   */
  public H5Matrix matrix(String path) throws H5Exception {
    return new H5Matrix(handle, Native.openMatrix(handle, Native.utf8(path), false), 0, null);
  }

  /**
   * Opens a matrix with the values and axes that are stored, whatever conventions the program that
   * wrote the file has for them.
   *
   * @param path as for {@link #matrix(String)}
   * @return the matrix
   * @throws H5Exception as {@link #matrix(String)} does
   */
  public H5Matrix rawMatrix(String path) throws H5Exception {
    return new H5Matrix(handle, Native.openMatrix(handle, Native.utf8(path), true), 0, null);
  }

  /**
   * Closes the file and frees its matrices. Reads that are running finish, later ones fail, and a
   * second close does nothing.
   *
   * @throws H5Exception if the file cannot be released
   */
  @Override
  public void close() throws H5Exception {
    handle.close();
  }
}
