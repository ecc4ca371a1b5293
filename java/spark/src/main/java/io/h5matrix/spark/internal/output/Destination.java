package io.h5matrix.spark.internal.output;

import io.h5matrix.hadoop.internal.Locations;
import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileAlreadyExistsException;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SaveMode;

/** The path that a job writes, and what it may do to anything that is already there. */
public record Destination(FileSystem fs, Path path, SaveMode mode) {
  public static Destination of(String text, SaveMode mode, Configuration hadoop)
      throws IOException {
    Path path = new Path(text);
    FileSystem fs = path.getFileSystem(hadoop);
    return new Destination(fs, fs.makeQualified(path), mode);
  }

  public String name() {
    return Locations.name(fs, path);
  }

  /** An overwrite of the root would delete a whole file system or bucket. */
  public void requireNotRoot() throws IOException {
    if (path.isRoot()) {
      throw new IOException(path + ": the root folder cannot be replaced");
    }
  }

  /**
   * Whether the job may put new content at the path. It asks before it starts and again before it
   * commits, because another job may take the path in between.
   */
  public boolean mayReplace() throws IOException {
    if (mode == SaveMode.Overwrite || !fs.exists(path)) {
      return true;
    }
    if (mode == SaveMode.Ignore) {
      return false;
    }
    throw new FileAlreadyExistsException(
        name() + ": the path already exists; the mode \"overwrite\" would replace it");
  }
}
