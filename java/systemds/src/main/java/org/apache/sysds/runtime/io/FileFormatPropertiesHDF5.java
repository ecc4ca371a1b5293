package org.apache.sysds.runtime.io;

import io.h5matrix.systemds.internal.MissingAgent;
import java.io.Serializable;

/**
 * Stands in for SystemDS's class of this name, if our jar is first on the class path. It is the
 * only class for HDF5 that SystemDS loads before it refuses a Spark instruction, and so the only
 * place from which to say what is missing.
 */
public class FileFormatPropertiesHDF5 extends FileFormatProperties implements Serializable {
  // Another JVM of the job may have SystemDS's class, so the serialized form must be the same.
  private static final long serialVersionUID = 8646275033790103030L;

  static {
    MissingAgent.warnIfNeeded();
  }

  /** The dataset's path in the file. */
  private final String datasetName;

  public FileFormatPropertiesHDF5() {
    this("systemdsh5");
  }

  public FileFormatPropertiesHDF5(String dataset) {
    datasetName = dataset;
  }

  public String getDatasetName() {
    return datasetName;
  }

  /** This is the only call that reaches us before SystemDS's write deletes the destination. */
  @Override
  public int getBlocksize() {
    MissingAgent.refuseAppending();
    return super.getBlocksize();
  }

  @Override
  public String toString() {
    return "dataset " + datasetName;
  }
}
