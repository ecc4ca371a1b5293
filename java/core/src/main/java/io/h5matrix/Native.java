package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * The boundary to rust/jni, whose lib.rs registers these methods. Call {@link
 * NativeLibrary#require} before one that takes no handle.
 *
 * <p>Text crosses as UTF-8 bytes, a path as {@link NativePaths} gives it, and a view as its storage
 * and layout. A new object is given as its id, and a matrix as its id, rows and columns. Anything
 * with more structure is a {@link Message}.
 */
final class Native {
  private Native() {}

  static native void release(long id);

  /** The number of native objects that are alive, by which tests find leaks. */
  static native long count();

  /** Panics on the calling thread or on one of the pool, so that tests can see what follows. */
  static native void panic(boolean onThePool) throws H5Exception;

  static native long openFile(byte[] path, byte[][] allowedFolders, long[] limits)
      throws H5Exception;

  static native long openSource(byte[] name, SourceReader reader, long[] limits) throws H5Exception;

  static native long openStream(byte[] name, ByteChannel stream, byte[] spoolFolder, long[] limits)
      throws H5Exception;

  static native boolean isMarkedForWriting(Handle file) throws H5Exception;

  static native long[] openMatrix(Handle file, byte[] path, boolean raw) throws H5Exception;

  static native byte[] matrixPath(Handle matrix) throws H5Exception;

  static native long[] slice(Handle matrix, long top, long bottom, long left, long right)
      throws H5Exception;

  static native long[] select(Handle matrix, long[] indices, boolean columns) throws H5Exception;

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

  static native byte[] matrices(Handle file) throws H5Exception;

  static native byte[] convention(Handle matrix) throws H5Exception;

  static native byte[] names(Handle matrix, boolean ofColumns) throws H5Exception;

  static native byte[] annotationNames(Handle matrix, boolean ofColumns) throws H5Exception;

  static native byte[] annotation(Handle matrix, byte[] name, boolean ofColumns) throws H5Exception;

  static native boolean isSparse(Handle matrix) throws H5Exception;

  static native long estimateNonZeros(Handle matrix, int threads) throws H5Exception;

  static native long csrBlockHeight(Handle matrix) throws H5Exception;

  /** Calls the reader back until it holds the smaller form. */
  static native void readAuto(Handle matrix, int mostEntries, int threads, SparseReader reader)
      throws H5Exception;

  /** Gives arrays that may be too long, or null if there are more non-zeros than the limit. */
  static native Lines readLines(
      Handle matrix, boolean byColumns, int limit, int threads, ProgressListener listener)
      throws H5Exception;

  static native long[] readPacked(
      Handle matrix, long scratchBytes, long maxBlockRows, int threads, ProgressListener listener)
      throws H5Exception;

  static native double packedCell(Handle array, long row, long col) throws H5Exception;

  static native long packedTile(Handle array, long row, long col, Object storage, long[] layout)
      throws H5Exception;

  static native void packedProduct(Handle array, double[] x, double[] out, boolean fromLeft)
      throws H5Exception;

  static native byte[] root(Handle file) throws H5Exception;

  static native byte[] openObject(Handle group, byte[] path, int kind) throws H5Exception;

  static native byte[] follow(Handle origin, byte[] file, long address) throws H5Exception;

  static native byte[] links(Handle group) throws H5Exception;

  static native byte[] walk(Handle group) throws H5Exception;

  static native byte[] attributeNames(Handle object) throws H5Exception;

  static native byte[] attribute(Handle object, byte[] name, boolean required) throws H5Exception;

  static native byte[] readAttribute(Handle object, byte[] name, int form) throws H5Exception;

  static native long storedSize(Handle dataset) throws H5Exception;

  static native byte[] member(Handle dataset, byte[] name) throws H5Exception;

  static native long[] asMatrix(Handle dataset) throws H5Exception;

  static native long[] slabShape(Handle dataset, long[] slab) throws H5Exception;

  static native void readSlab(
      Handle dataset,
      long[] slab,
      Object storage,
      long[] layout,
      boolean zeroed,
      boolean unsigned,
      int threads,
      ProgressListener listener)
      throws H5Exception;

  static native long openValues(Handle dataset, long start, long end, int threads)
      throws H5Exception;

  static native byte[] nextValues(Handle cursor) throws H5Exception;

  static native long openWriter(byte[] path, boolean appends) throws H5Exception;

  static native long openStreamWriter(byte[] name, ByteChannel stream, byte[] spoolFolder)
      throws H5Exception;

  static native void write(
      Handle writer, byte[] path, long[] shape, Object storage, long[] layout, WriteOptions options)
      throws H5Exception;

  static native long start(
      Handle writer, byte[] path, int type, long[] shape, boolean byRows, WriteOptions options)
      throws H5Exception;

  static native void append(Handle stream, Object storage, long[] layout) throws H5Exception;

  static native void writeTile(
      Handle tiles, long[] corner, long[] shape, Object storage, long[] layout) throws H5Exception;

  static native long rowsPerChunk(Handle matrix) throws H5Exception;

  static native long[] rowOffsets(Handle matrix, long[] rows) throws H5Exception;

  static native long openWriterAround(
      byte[] name, ByteChannel head, long gap, ByteChannel tail, byte[] spoolFolder)
      throws H5Exception;

  /** Empty for contiguous storage. */
  static native long[] chunkShape(Handle tiles) throws H5Exception;

  static native void adopt(Handle tiles, Handle part, long offset) throws H5Exception;

  static native void numberAttribute(
      Handle writer, byte[] path, byte[] name, long[] shape, int type, byte[] numbers)
      throws H5Exception;

  static native void stringAttribute(
      Handle writer, byte[] path, byte[] name, long[] shape, byte[][] strings) throws H5Exception;

  static native void writeStrings(
      Handle writer, byte[] path, byte[][] strings, WriteOptions options) throws H5Exception;

  static native void group(Handle writer, byte[] path) throws H5Exception;

  static native void softLink(Handle writer, byte[] path, byte[] target) throws H5Exception;

  static native void copy(Handle writer, Handle source, byte[] path) throws H5Exception;

  static native void writeLines(
      Handle writer,
      byte[] path,
      long rows,
      long cols,
      boolean byColumns,
      Lines lines,
      WriteOptions options)
      throws H5Exception;

  static native void writeBands(
      Handle writer, byte[] path, long rows, long cols, BandSupply bands, WriteOptions options)
      throws H5Exception;

  static native void writeMatrix(
      Handle writer,
      byte[] path,
      Handle matrix,
      WriteOptions options,
      int threads,
      ProgressListener listener)
      throws H5Exception;

  static native void setReplace(Handle writer, boolean replace) throws H5Exception;

  static native void commit(Handle writer, boolean sync) throws H5Exception;

  static native void abort(Handle writer);

  static native long rootOfFile(byte[] path, long[] limits) throws H5Exception;

  static native long rootOfReader(byte[] name, ByteChannel reader, long[] limits)
      throws H5Exception;

  static native long rootOfStream(
      byte[] name, ByteChannel stream, byte[] spoolFolder, long[] limits) throws H5Exception;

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
            Kind.INVALID_ARGUMENT, text(bytes) + ": the text has an unpaired surrogate");
      }
    }
    return bytes;
  }

  static byte[][] utf8(List<String> texts) throws H5Exception {
    List<byte[]> encoded = new ArrayList<>(texts.size());
    for (String text : texts) {
      encoded.add(utf8(text));
    }
    return encoded.toArray(byte[][]::new);
  }

  static String text(byte[] utf8) {
    return new String(utf8, StandardCharsets.UTF_8);
  }

  /** Called by the native library to throw. The kind has its Rust name, such as NotFound. */
  private static void fail(byte[] kindName, byte[] message, Throwable cause) throws H5Exception {
    if (cause instanceof Error error) {
      throw error;
    }
    if (cause instanceof SourceReader.Interrupted) {
      throw new H5Exception(Kind.CANCELLED, text(message));
    }
    Kind found = Message.named(Kind.values(), text(kindName)).orElse(Kind.INTERNAL);
    throw new H5Exception(found, text(message), cause);
  }

  /** Called by the native library during a read, on the thread that started it. */
  private static boolean proceed(ProgressListener listener, long done, long total) {
    return !Thread.currentThread().isInterrupted()
        && (listener == null || listener.proceed(done, total));
  }

  /** Called by the native library. */
  private static void warn(byte[] message) {
    warn(text(message));
  }

  static void warn(String message) {
    System.getLogger("io.h5matrix").log(System.Logger.Level.WARNING, message);
  }
}
