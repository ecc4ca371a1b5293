package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.List;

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
  final Handle handle;

  /** Held while the root is opened or the file refreshed, so that no older state comes back. */
  private final Object refreshing = new Object();

  /** Opened when it is first needed. */
  private volatile H5Group root;

  /** For a file that was opened by its URL. Otherwise null. */
  private final WebSession session;

  private H5File(long id, String name) {
    this(id, name, null);
  }

  private H5File(long id, String name, WebSession session) {
    this.session = session;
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
   * Sets the most off-heap memory that the cache of decoded chunks may take, for all files of this
   * JVM together. The cache serves programs that come back to a compressed chunk, by reading row by
   * row for example. Whole reads pass it by, and closing a file frees its chunks.
   *
   * <p>By default the cache has 128 MiB, and grows to as much as 512 MiB where that lets it hold a
   * whole dataset that is read at random.
   *
   * @param bytes the bound; 0 turns the cache off
   * @throws H5Exception if the native library cannot be loaded
   * @throws IllegalArgumentException if {@code bytes} is negative
   */
  public static void setChunkCacheBytes(long bytes) throws H5Exception {
    if (bytes < 0) {
      throw new IllegalArgumentException("the size of the chunk cache is negative: " + bytes);
    }
    NativeLibrary.require();
    Native.setChunkCacheBytes(bytes);
  }

  /**
   * Opens a file.
   *
   * @param path a file of any file system, such as the default one or a zip archive
   * @return the open file
   * @throws H5Exception if the file is missing, is not HDF5 or is damaged
   */
  public static H5File open(Path path) throws H5Exception {
    return open(path, OpenOptions.defaults());
  }

  /**
   * Opens a file with options.
   *
   * @param path a file of any file system, such as the default one or a zip archive
   * @param options the limits, the convention, and the other folders in which links may be followed
   * @return the open file
   * @throws H5Exception as {@link #open(Path)} does
   */
  public static H5File open(Path path, OpenOptions options) throws H5Exception {
    NativeLibrary.require();
    String name = path.toString();
    if (path.getFileSystem() == FileSystems.getDefault()) {
      return new H5File(Native.openFile(path, options.forLocalFile()), name);
    }
    H5Source source;
    try {
      source = NioSource.open(path);
    } catch (IOException | RuntimeException e) {
      throw SourceFailure.ofOpening(e).inFile(name);
    }
    return open(name, source, options);
  }

  /**
   * Opens a file on a web server, and reads it in place with many range requests at once. Failures
   * that may pass are retried. If the file is replaced, reads fail with {@link Kind#STALE} until it
   * is {@linkplain #refresh refreshed}.
   *
   * <p>The URL may be presigned. Its user info is sent as basic authorization. Neither that nor the
   * query appears in the file's {@link #name} or in any message.
   *
   * @param uri an {@code http}, {@code https} or {@code file} URL
   * @return the open file
   * @throws H5Exception if the file is missing, is not HDF5 or is damaged, or if the server fails
   *     or does not send ranges
   */
  public static H5File open(URI uri) throws H5Exception {
    return open(uri, OpenOptions.defaults());
  }

  /**
   * Opens a file on a web server with options.
   *
   * @param uri as for {@link #open(URI)}
   * @param options the headers, the timeout, the retries and the limits
   * @return the open file
   * @throws H5Exception as {@link #open(URI)} does
   */
  public static H5File open(URI uri, OpenOptions options) throws H5Exception {
    if (!WebAddress.hasWebScheme(uri)) {
      return open(localPath(uri), options);
    }
    NativeLibrary.require();
    var session = new WebSession(uri, options.http());
    String name = session.address.toString();
    H5Source source;
    try {
      source = HttpSource.open(session, session.address);
    } catch (IOException e) {
      throw SourceFailure.of(e).inFile(name);
    }
    return new H5File(openSource(name, source, options), name, session);
  }

  /** The messages leave out the URL, which may hold credentials. */
  private static Path localPath(URI uri) throws H5Exception {
    if (!"file".equalsIgnoreCase(uri.getScheme())) {
      throw new H5Exception(
          Kind.UNSUPPORTED,
          "the URL's scheme is not http, https or file; for another one, open the Path of an NIO"
              + " provider, or use h5matrix-hadoop");
    }
    try {
      return Path.of(uri);
    } catch (IllegalArgumentException e) {
      throw new H5Exception(
          Kind.INVALID_ARGUMENT, "the URL names no local file: " + e.getMessage());
    }
  }

  /**
   * Opens a file whose bytes you supply, and reads it in place. Links to other files are followed
   * only if the source has a {@linkplain H5Source#pathInStore path in a store}.
   *
   * @param name the file's name in error messages
   * @param source the bytes; it is closed if this fails, and otherwise once the file is closed and
   *     its last read has ended
   * @return the open file
   * @throws H5Exception if the bytes are not HDF5 or are damaged, or the source fails
   */
  public static H5File open(String name, H5Source source) throws H5Exception {
    return open(name, source, OpenOptions.defaults());
  }

  /**
   * Opens a file whose bytes you supply, with options.
   *
   * @param name the file's name in error messages
   * @param source as for {@link #open(String, H5Source)}
   * @param options the limits, the convention, and the other folders in which links may be followed
   * @return the open file
   * @throws H5Exception as {@link #open(String, H5Source)} does
   */
  public static H5File open(String name, H5Source source, OpenOptions options) throws H5Exception {
    return new H5File(openSource(name, source, options), name);
  }

  private static long openSource(String name, H5Source source, OpenOptions options)
      throws H5Exception {
    var reader = new SourceReader(name, source);
    try {
      NativeLibrary.require();
      return Native.openSource(name, reader, options.forSource());
    } catch (H5Exception | RuntimeException | Error e) {
      reader.release();
      throw e;
    }
  }

  /**
   * Copies a stream to an anonymous temporary file, and opens that. Links to other files are not
   * followed from it.
   *
   * @param name the file's name in error messages
   * @param stream the bytes; it is read to its end, and you must close it
   * @return the open file
   * @throws H5Exception if the bytes are not HDF5 or are damaged, or the stream fails
   */
  public static H5File open(String name, InputStream stream) throws H5Exception {
    return open(name, stream, OpenOptions.defaults());
  }

  /**
   * Opens a copy of a stream, with options.
   *
   * @param name the file's name in error messages
   * @param stream as for {@link #open(String, InputStream)}
   * @param options the limits and the convention
   * @return the open file
   * @throws H5Exception as {@link #open(String, InputStream)} does
   */
  public static H5File open(String name, InputStream stream, OpenOptions options)
      throws H5Exception {
    NativeLibrary.require();
    long id =
        Native.openStream(
            name,
            ByteChannel.from(stream),
            NativeLibrary.temporaryFolder(),
            options.withoutFolders());
    return new H5File(id, name);
  }

  /** {@return the path or name that the file was opened with, or its URL without credentials} */
  public String name() {
    return handle.file();
  }

  /**
   * Shows what has been committed since the file was opened or last refreshed, and what a SWMR
   * writer has flushed. If another file has taken its path, that one is shown.
   *
   * <p>Objects and matrices that were opened before keep the state that they have, so open them
   * again. If a commit has overwritten elements of their state, reading those fails with {@link
   * H5Exception.Kind#STALE}.
   *
   * @throws H5Exception if the file is closed, or cannot be opened now; it then stays as it was
   */
  public void refresh() throws H5Exception {
    synchronized (refreshing) {
      Native.refresh(handle);
      root = null;
    }
  }

  /**
   * Tells whether the file is marked as open for writing: a program is writing it, or ended without
   * closing it. Values that the program has not flushed are then missing, or read as the fill
   * value.
   *
   * <p>Only files in the format of HDF5 1.10 and later have such a mark. It is read when the file
   * is opened, and again if an unmarked file is seen to change. A warning about it goes to the
   * {@link System.Logger} named {@code io.h5matrix}.
   *
   * @return whether the file has the mark
   * @throws H5Exception if the file is closed
   */
  public boolean isMarkedForWriting() throws H5Exception {
    return Native.isMarkedForWriting(handle);
  }

  /**
   * Opens the group {@code /}.
   *
   * @return the group
   * @throws H5Exception if the file is closed
   */
  public H5Group root() throws H5Exception {
    handle.requireOpen();
    H5Group known = root;
    if (known != null) {
      return known;
    }
    synchronized (refreshing) {
      if (root == null) {
        root = (H5Group) Native.root(handle);
      }
      return root;
    }
  }

  /**
   * Opens an object of any kind, following soft and external links.
   *
   * @param path the path in the file
   * @return the object
   * @throws H5Exception as {@link H5Group#object} does
   */
  public H5Object object(String path) throws H5Exception {
    return root().object(path);
  }

  /**
   * Opens a group, following soft and external links.
   *
   * @param path the path in the file
   * @return the group
   * @throws H5Exception as {@link H5Group#group} does
   */
  public H5Group group(String path) throws H5Exception {
    return root().group(path);
  }

  /**
   * Opens a dataset as it is stored, following soft and external links.
   *
   * @param path the path in the file
   * @return the dataset
   * @throws H5Exception as {@link H5Group#dataset} does
   */
  public H5Dataset dataset(String path) throws H5Exception {
    return root().dataset(path);
  }

  /**
   * Lists the matrices. Their parts, such as the three arrays of a sparse matrix, are left out. A
   * matrix that cannot be opened is listed too, and {@link #matrix(String)} then gives the reason.
   *
   * @return their paths, in the order of a {@linkplain H5Group#walk walk}
   * @throws H5Exception if the file is closed, the paths do not fit the heap, or a remote file's
   *     source fails
   */
  public List<String> matrices() throws H5Exception {
    return Heap.within(
        (kind, cause) -> new H5Exception(kind, name() + ": " + cause),
        "",
        () -> Native.matrices(handle));
  }

  /**
   * Describes each matrix and table at or below a path. What cannot be opened is listed with its
   * error. This reads the indexes of chunks, and a few values for a {@link Summary#suspicion}.
   *
   * @param path {@code "/"} for all, {@code "*"} for the main matrix, or any other path
   * @return the entries, in the order of {@link #matrices}
   * @throws H5Exception if there is neither a group, a matrix nor a table at the path, or as {@link
   *     #matrices} does
   */
  public List<Summary.Entry> summaries(String path) throws H5Exception {
    return Heap.within(
        (kind, cause) -> new H5Exception(kind, name() + ": " + cause),
        "",
        () -> Native.summaries(handle, path).stream().map(Summary.Entry::of).toList());
  }

  /**
   * Opens the file's main matrix, such as {@code /X} in AnnData, or else its only one. It reads no
   * values. The table in {@code docs/conventions.md} has the main matrix of each ecosystem.
   *
   * @return the matrix
   * @throws H5Exception if there is none, or several, which the message then lists
   */
  public H5Matrix matrix() throws H5Exception {
    return matrix("*");
  }

  /**
   * Opens a matrix as the file's own {@linkplain Convention ecosystem} would load it, reading no
   * values. A dataset of rank 0 is 1 x 1, one of rank 1 is a column, and one of a higher rank has
   * all but its first axis laid along the rows.
   *
   * @param path the path in the file, or {@code "*"} for the {@linkplain #matrix() main} matrix
   * @return the matrix
   * @throws H5Exception if there is no such object, or it does not hold numbers
   */
  public H5Matrix matrix(String path) throws H5Exception {
    return new H5Matrix(Native.openMatrix(handle, path, false), Reading.DEFAULTS);
  }

  /**
   * Opens a matrix with the values and axes that are stored, whatever conventions the program that
   * wrote the file has for them.
   *
   * @param path the path of a dataset, or {@code "*"} for the file's only dataset of numbers
   * @return the matrix
   * @throws H5Exception as {@link #matrix(String)} does
   */
  public H5Matrix rawMatrix(String path) throws H5Exception {
    return new H5Matrix(Native.openMatrix(handle, path, true), Reading.DEFAULTS);
  }

  /**
   * Opens a table, reading no values.
   *
   * @param path the path of a compound dataset, an AnnData data frame, or a pandas frame or series
   * @return the table
   * @throws H5Exception if there is no such object, or it is not a table
   */
  public H5Table table(String path) throws H5Exception {
    return new H5Table(Native.openTable(handle, path), Reading.DEFAULTS);
  }

  /**
   * Opens a dataset as a netCDF variable, whatever wrote the file. It reads no values.
   *
   * @param path its path in the file
   * @return the variable
   * @throws H5Exception if there is no such dataset, or it is a dimension without a variable
   */
  public NetCdfVariable variable(String path) throws H5Exception {
    return new NetCdfVariable(Native.openVariable(handle, path));
  }

  /**
   * Writes the whole file again, without the space that nothing uses. The options change chunks and
   * filters, and all else stays as {@link H5Writer#copy} keeps it.
   *
   * @param out a local file, which is replaced in one step. It may be this file, whose latest
   *     commit is then taken; this object goes on showing the old one until it is refreshed
   * @param options the changes of storage
   * @return the sizes before and after
   * @throws H5Exception if a writer has {@code out} open, if the options do not suit the file, or
   *     after a fault in reading or writing; {@code out} is then as it was
   */
  public Repacked repack(Path out, RepackOptions options) throws H5Exception {
    return Reading.interruptibly(
        (kind, cause) -> new H5Exception(kind, name() + ": " + cause),
        () -> new Repacked(Native.repack(handle, out, options.settings, options.listener)));
  }

  /**
   * Closes the file and frees its objects and matrices. Reads that are running finish, later ones
   * fail, and a second close does nothing. A read that is waiting for a web server fails at once.
   *
   * @throws H5Exception if the file cannot be released
   */
  @Override
  public void close() throws H5Exception {
    if (session != null) {
      session.close();
    }
    handle.close();
  }
}
