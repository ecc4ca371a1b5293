package io.h5matrix.hadoop;

import io.h5matrix.H5File;
import io.h5matrix.H5Writer;
import io.h5matrix.OpenOptions;
import io.h5matrix.hadoop.internal.HadoopSource;
import io.h5matrix.hadoop.internal.Locations;
import io.h5matrix.hadoop.internal.Output;
import java.io.FileNotFoundException;
import java.io.IOException;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * Reads and writes HDF5 files on any Hadoop file system. Local files bypass Hadoop's streams.
 *
 * <pre>{@code
 * Path path = new Path("hdfs://namenode/data/in.h5");
 * try (H5File file = HadoopFiles.open(path.getFileSystem(conf), path)) {
 *   DenseArray x = file.matrix("/data").readDense();
 * }
 * }</pre>
 */
public final class HadoopFiles {
  private HadoopFiles() {}

  /** What goes into a file. */
  @FunctionalInterface
  public interface Content {
    /**
     * Adds the file's objects.
     *
     * @param out the writer, which you neither commit nor close
     * @throws IOException to give up, and leave the destination as it was
     */
    void writeTo(H5Writer out) throws IOException;
  }

  /**
   * Opens a file, to be read in place. Several ranges are fetched at once, on threads that have the
   * Hadoop user and the context class loader of a caller: on HDFS of the thread that reads, and
   * elsewhere of the thread that opens. Links to other files are followed within the file's folder.
   * A read fails if the file has been replaced meanwhile.
   *
   * @param fs the path's file system
   * @param path the file
   * @return the open file
   * @throws FileNotFoundException if the file is missing
   * @throws IOException if the file is not HDF5 or is damaged
   */
  public static H5File open(FileSystem fs, Path path) throws IOException {
    return open(fs, path, OpenOptions.defaults());
  }

  /**
   * Opens a file with options.
   *
   * @param fs the path's file system
   * @param path the file
   * @param options the limits, the convention, and the other folders in which links may be followed
   * @return the open file
   * @throws IOException as {@link #open(FileSystem, Path)} does
   */
  public static H5File open(FileSystem fs, Path path, OpenOptions options) throws IOException {
    if (Locations.isLocal(fs)) {
      if (!Locations.local(fs, path).toFile().exists()) {
        throw new FileNotFoundException(Locations.name(fs, path) + ": no such file or folder");
      }
      return H5File.open(Locations.local(fs, path), options);
    }
    return HadoopSource.open(fs, fs.getFileStatus(path), options);
  }

  /**
   * Writes a file and syncs it to disk. It replaces any file at the path once it is complete, and
   * missing parent folders are created. Unless it is local, it is first built in the JVM's
   * temporary folder, because Hadoop's streams cannot seek.
   *
   * @param fs the path's file system
   * @param path the file
   * @param content what goes into it
   * @throws IOException if the path is a folder or cannot be written; the old content then stays
   */
  public static void write(FileSystem fs, Path path, Content content) throws IOException {
    Output.write(fs, unlessFolder(fs, path), true, content);
  }

  /**
   * Writes a file as {@link #write} does, without the wait for the disk.
   *
   * @param fs the path's file system
   * @param path the file
   * @param content what goes into it
   * @throws IOException as {@link #write} does
   */
  public static void writeWithoutSync(FileSystem fs, Path path, Content content)
      throws IOException {
    Output.write(fs, unlessFolder(fs, path), false, content);
  }

  private static Path unlessFolder(FileSystem fs, Path path) throws IOException {
    if (Locations.isFolder(fs, path)) {
      throw new IOException(Locations.name(fs, path) + ": this is a folder, so it is not replaced");
    }
    return path;
  }
}
