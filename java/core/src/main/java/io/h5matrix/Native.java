package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystems;
import java.nio.file.Path;

/**
 * The boundary to rust/jni, whose lib.rs registers these methods. Call {@link
 * NativeLibrary#require} before one that takes no handle.
 *
 * <p>Text crosses as UTF-8 bytes, and a view as its storage and layout. A new object is given as
 * its id, and a matrix as its id, rows and columns.
 */
final class Native {
  private Native() {}

  static native void release(long id);

  /** The number of native objects that are alive, by which tests find leaks. */
  static native long count();

  static native long openFile(byte[] path) throws H5Exception;

  static native long[] openMatrix(Handle file, byte[] path, boolean raw) throws H5Exception;

  static native byte[] matrixPath(Handle matrix) throws H5Exception;

  static native long[] slice(Handle matrix, long top, long bottom, long left, long right)
      throws H5Exception;

  static native long[] transpose(Handle matrix) throws H5Exception;

  static native long openCursor(Handle matrix) throws H5Exception;

  static native long read(
      Handle matrix,
      Object storage,
      long[] layout,
      boolean zeroed,
      int threads,
      ProgressListener listener)
      throws H5Exception;

  static native long readRows(
      Handle cursor,
      long first,
      Object storage,
      long[] layout,
      int threads,
      ProgressListener listener)
      throws H5Exception;

  static native long createWriter(byte[] path) throws H5Exception;

  static native void write(
      Handle writer, byte[] path, long[] shape, Object storage, long[] layout, WriteOptions options)
      throws H5Exception;

  static native long start(
      Handle writer, byte[] path, int type, long[] shape, boolean byRows, WriteOptions options)
      throws H5Exception;

  static native void append(Handle stream, Object storage, long[] layout) throws H5Exception;

  static native void writeTile(
      Handle tiles, long[] corner, long[] shape, Object storage, long[] layout) throws H5Exception;

  static native void commit(Handle writer, boolean sync) throws H5Exception;

  static native void abort(Handle writer);

  static native long rootOfFile(byte[] path) throws H5Exception;

  static native long rootOfReader(byte[] name, ByteChannel reader) throws H5Exception;

  static native long rootOfStream(byte[] name, ByteChannel stream, byte[] spoolFolder)
      throws H5Exception;

  static native long rootForFile(byte[] path, long rows, long cols) throws H5Exception;

  static native long rootForStream(
      byte[] name, ByteChannel stream, byte[] spoolFolder, long rows, long cols) throws H5Exception;

  /** Gives a matrix, followed by the dataset's extents. */
  static native long[] openDataset(Handle root, byte[] name) throws H5Exception;

  static native void createDataset(Handle root, long maxRows, long maxCols, byte[] name)
      throws H5Exception;

  static native void writeHeaders(Handle root) throws H5Exception;

  static native void writeValues(Handle root, Object storage, long[] layout) throws H5Exception;

  static native void closeRoot(Handle root) throws H5Exception;

  static byte[] utf8(String text) throws H5Exception {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    for (byte value : bytes) {
      // The encoder puts a question mark for what it cannot encode, which would name something
      // else.
      if (value == '?' && !text(bytes).equals(text)) {
        throw new H5Exception(
            Kind.INVALID_ARGUMENT, text(bytes) + ": the name has an unpaired surrogate");
      }
    }
    return bytes;
  }

  static byte[] utf8(Path path) throws H5Exception {
    if (path.getFileSystem() != FileSystems.getDefault()) {
      throw new H5Exception(
          Kind.UNSUPPORTED, path + ": the path is not on the default file system");
    }
    return utf8(path.toString());
  }

  static String text(byte[] utf8) {
    return new String(utf8, StandardCharsets.UTF_8);
  }

  /** Called by the native library to throw. The kind has its Rust name, such as NotFound. */
  private static void fail(byte[] kindName, byte[] message, Throwable cause) throws H5Exception {
    if (cause instanceof Error error) {
      throw error;
    }
    Kind found = Kind.INTERNAL;
    for (Kind kind : Kind.values()) {
      if (kind.name().replace("_", "").equalsIgnoreCase(text(kindName))) {
        found = kind;
      }
    }
    throw new H5Exception(found, text(message), cause);
  }

  /** Called by the native library during a read, on the thread that started it. */
  private static boolean proceed(ProgressListener listener, long done, long total) {
    return !Thread.currentThread().isInterrupted()
        && (listener == null || listener.proceed(done, total));
  }

  /** Called by the native library. */
  private static void warn(byte[] message) {
    System.getLogger("io.h5matrix").log(System.Logger.Level.WARNING, text(message));
  }
}
