package io.h5matrix;

import java.io.InputStream;
import java.nio.file.Path;

/**
 * Imports CSV, TSV, NumPy and Matrix Market files, which may be gzipped. Matrix Market's
 * coordinates become a CSR group, and all else a dataset. Either can be given more rows later.
 *
 * <pre>{@code
 * H5Import.from(Path.of("counts.mtx.gz"), Path.of("counts.h5"), "/X", ImportOptions.defaults());
 * }</pre>
 */
public final class H5Import {
  private H5Import() {}

  /**
   * Imports a file.
   *
   * @param input the file to read
   * @param out the HDF5 file to create or add to
   * @param path where the matrix goes in it; missing groups are made
   * @param options the format, the storage, and whether rows are added
   * @throws H5Exception if the input is faulty, the path is taken, or the thread is interrupted.
   *     {@code out} then stays as it was
   */
  public static void from(Path input, Path out, String path, ImportOptions options)
      throws H5Exception {
    NativeLibrary.require();
    Native.importFile(input, out, path, options.settings, options.listener);
  }

  /**
   * Imports a stream.
   *
   * @param name its name in error messages, whose ending tells the format as a file's does
   * @param input the bytes; it is read to its end on this thread, and you must close it
   * @param out the HDF5 file to create or add to
   * @param path where the matrix goes in it
   * @param options the format, the storage, and whether rows are added
   * @throws H5Exception as {@link #from(Path, Path, String, ImportOptions)} does, or if the stream
   *     fails
   */
  public static void from(
      String name, InputStream input, Path out, String path, ImportOptions options)
      throws H5Exception {
    NativeLibrary.require();
    Native.importStream(
        name, ByteChannel.from(input), out, path, options.settings, options.listener);
  }
}
