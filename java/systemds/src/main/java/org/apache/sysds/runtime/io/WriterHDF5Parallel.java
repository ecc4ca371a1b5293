package org.apache.sysds.runtime.io;

import org.apache.sysds.hops.OptimizerUtils;

/** Replaces SystemDS's class of this name. */
public class WriterHDF5Parallel extends WriterHDF5 {
  public WriterHDF5Parallel(FileFormatPropertiesHDF5 properties) {
    super(properties);
  }

  @Override
  int threads() {
    return OptimizerUtils.getParallelTextWriteParallelism();
  }
}
