package org.apache.sysds.runtime.io;

import org.apache.sysds.hops.OptimizerUtils;

/** Replaces SystemDS's class of this name. */
public class ReaderHDF5Parallel extends ReaderHDF5 {
  public ReaderHDF5Parallel(FileFormatPropertiesHDF5 properties) {
    super(properties);
  }

  @Override
  int threads() {
    int usual = OptimizerUtils.getParallelBinaryReadParallelism();
    return Math.max(1, Integer.getInteger("sysds.hdf5.read.parallel.threads", usual));
  }
}
