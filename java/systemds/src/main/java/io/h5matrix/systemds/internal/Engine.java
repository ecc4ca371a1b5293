package io.h5matrix.systemds.internal;

import java.io.IOException;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.sysds.conf.ConfigurationManager;
import org.apache.sysds.runtime.io.FileFormatPropertiesHDF5;
import org.apache.sysds.runtime.io.IOUtilFunctions;

/** The SystemDS settings that the reader and the writer share. */
public final class Engine {
  /** The dataset name that SystemDS uses if its caller gives none. */
  static final String DEFAULT_DATASET = new FileFormatPropertiesHDF5().getDatasetName();

  static {
    // This bypasses SystemDS's log, which by default shows only errors.
    System.err.println("h5matrix: reading and writing HDF5 for SystemDS");
  }

  private Engine() {}

  public static String dataset(FileFormatPropertiesHDF5 properties) {
    String name = properties == null ? null : properties.getDatasetName();
    return name == null ? DEFAULT_DATASET : name;
  }

  static FileSystem fileSystem(Path path) throws IOException {
    return IOUtilFunctions.getFileSystem(path, ConfigurationManager.getCachedJobConf());
  }
}
