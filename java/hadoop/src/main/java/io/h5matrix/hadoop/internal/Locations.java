package io.h5matrix.hadoop.internal;

import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.util.Set;
import java.util.UUID;
import org.apache.hadoop.fs.ChecksumFileSystem;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;

/** Answers questions about Hadoop's paths and file systems. */
public final class Locations {
  private static final String TEMPORARY_PREFIX = ".h5matrix-";
  private static final Set<String> ATOMIC_RENAME_SCHEMES =
      Set.of("file", "hdfs", "viewfs", "webhdfs", "swebhdfs");

  private Locations() {}

  public static boolean isLocal(FileSystem fs) {
    return "file".equals(fs.getUri().getScheme());
  }

  /**
   * Whether a rename is known to happen completely or not at all. An object store copies and then
   * deletes each object, and Hadoop has no path capability that tells the two apart.
   */
  public static boolean renamesAtomically(FileSystem fs) {
    return ATOMIC_RENAME_SCHEMES.contains(fs.getUri().getScheme());
  }

  /** The scheme would not tell, since S3A and other clients are also installed as {@code s3}. */
  static boolean isOnS3a(FileStatus file) {
    return file.getClass().getPackageName().equals("org.apache.hadoop.fs.s3a");
  }

  public static java.nio.file.Path local(FileSystem fs, Path path) {
    URI uri = fs.makeQualified(path).toUri();
    // Hadoop takes the server of a UNC name for an authority. Without it the path is another
    // file's.
    String server = Path.WINDOWS && uri.getAuthority() != null ? "//" + uri.getAuthority() : "";
    return new File(server + uri.getPath()).toPath();
  }

  /** The name of a file in error messages. */
  public static String name(FileSystem fs, Path path) {
    return (isLocal(fs) ? local(fs, path) : fs.makeQualified(path)).toString();
  }

  /** A new hidden path in the folder. The role, such as "old", ends its name. */
  public static Path temporary(Path folder, String role) {
    return new Path(folder, TEMPORARY_PREFIX + UUID.randomUUID() + "." + role);
  }

  /** Whether a path is a {@link #temporary} one, or lies within one. */
  public static boolean isTemporary(Path path) {
    return path.toUri().getPath().contains(Path.SEPARATOR + TEMPORARY_PREFIX);
  }

  /** Whether Hadoop's conventions hide this name. {@code hdfs dfs -put} uses the suffix. */
  private static boolean isHidden(String name) {
    return name.startsWith("_") || name.startsWith(".") || name.endsWith("._COPYING_");
  }

  /** Whether a path is neither hidden nor one of SystemDS's metadata files. */
  public static boolean isData(Path path) {
    return !isHidden(path.getName()) && !path.getName().endsWith(".mtd");
  }

  /** This asks only once, because another writer may move the path aside between two questions. */
  public static boolean isFolder(FileSystem fs, Path path) throws IOException {
    try {
      return fs.getFileStatus(path).isDirectory();
    } catch (FileNotFoundException e) {
      return false;
    }
  }

  public static void makeParent(FileSystem fs, Path path) throws IOException {
    Path parent = fs.makeQualified(path).getParent();
    if (parent != null && !fs.exists(parent) && !fs.mkdirs(parent)) {
      throw new IOException(name(fs, parent) + ": the folder cannot be created");
    }
  }

  /** The same file system, without the checksum files that Hadoop keeps beside local files. */
  public static FileSystem withoutChecksums(FileSystem fs) {
    return fs instanceof LocalFileSystem local ? local.getRawFileSystem() : fs;
  }

  /** Hadoop would check a local file that was written natively against the old file's checksums. */
  static void dropChecksums(FileSystem fs, Path path) throws IOException {
    if (fs instanceof ChecksumFileSystem checked) {
      Files.deleteIfExists(local(fs, checked.getChecksumFile(fs.makeQualified(path))));
    }
  }
}
