package io.h5matrix.systemds.internal;

import io.h5matrix.hadoop.internal.ReadSettings;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.sysds.conf.ConfigurationManager;
import org.apache.sysds.runtime.controlprogram.caching.CacheableData;
import org.apache.sysds.runtime.io.FileFormatProperties;
import org.apache.sysds.runtime.io.FileFormatPropertiesHDF5;
import org.apache.sysds.runtime.io.IOUtilFunctions;

/** The SystemDS settings that the reader and the writer share. */
public final class Engine {
  /** What the names of our system properties start with. */
  public static final String PROPERTIES = "h5matrix.systemds.";

  /** The dataset name that SystemDS uses if its caller gives none. */
  static final String DEFAULT_DATASET = new FileFormatPropertiesHDF5().getDatasetName();

  /** The dataset of a read that names none, in SystemDS's instructions and in h5matrix alike. */
  static final String MAIN_DATASET = "*";

  static {
    // This bypasses SystemDS's log, which by default shows only errors.
    System.err.println("h5matrix: reading and writing HDF5 for SystemDS");
  }

  private Engine() {}

  public static String dataset(FileFormatProperties properties) {
    String name = properties instanceof FileFormatPropertiesHDF5 own ? own.getDatasetName() : null;
    return name == null ? DEFAULT_DATASET : name;
  }

  static String dataset(CacheableData<?> variable) {
    return dataset(variable.getFileFormatProperties());
  }

  /** They are looked up for each read, since a program may change them between scripts. */
  static ReadSettings readSettings() {
    return ReadSettings.parse(PROPERTIES, System::getProperty);
  }

  /** Spark may have another default file system than SystemDS. */
  static String qualified(String file) throws IOException {
    var path = new Path(file);
    return fileSystem(path).makeQualified(path).toString();
  }

  /** The names along a dataset's path, which are the same for {@code a/b} and {@code /a/b}. */
  static List<String> steps(String dataset) {
    return Stream.of(dataset.split("/")).filter(step -> !step.isEmpty()).toList();
  }

  /** This bypasses SystemDS's log too. */
  public static void warn(String message) {
    System.err.println("h5matrix: warning: " + message);
  }

  static FileSystem fileSystem(Path path) throws IOException {
    return IOUtilFunctions.getFileSystem(path, ConfigurationManager.getCachedJobConf());
  }
}
