package io.h5matrix.systemds.internal;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Set;
import org.apache.spark.storage.StorageLevel;
import org.apache.sysds.runtime.controlprogram.caching.CacheableData;
import org.apache.sysds.runtime.controlprogram.context.ExecutionContext;
import org.apache.sysds.runtime.instructions.spark.data.LineageObject;
import org.apache.sysds.runtime.instructions.spark.data.RDDObject;

/** Spark reads a file again whenever it needs a tile, so a script's write must not take it away. */
final class OverwrittenInput {
  private OverwrittenInput() {}

  /** The name of the RDD that reads this qualified path. */
  static String rddName(String path) {
    return "HDF5 tiles of " + path;
  }

  /**
   * Stores on the executors' disks the tiles of this file from which any variable derives. SystemDS
   * frees them with the last such variable.
   */
  static void keep(ExecutionContext context, String file) throws IOException {
    Deque<LineageObject> pending = new ArrayDeque<>();
    for (var variable : context.getVariables().entrySet()) {
      if (variable.getValue() instanceof CacheableData<?> data && data.getRDDHandle() != null) {
        pending.add(data.getRDDHandle());
      }
    }
    String name = rddName(Engine.qualified(file));
    Set<LineageObject> seen = new HashSet<>();
    while (!pending.isEmpty()) {
      LineageObject next = pending.pop();
      if (!seen.add(next)) {
        continue;
      }
      pending.addAll(next.getLineageChilds());
      if (next instanceof RDDObject handle
          && name.equals(handle.getRDD().name())
          && !handle.getRDD().getStorageLevel().isValid()) {
        handle.getRDD().persist(StorageLevel.DISK_ONLY()).count();
      }
    }
  }
}
