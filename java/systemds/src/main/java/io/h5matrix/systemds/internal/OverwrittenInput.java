package io.h5matrix.systemds.internal;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.apache.hadoop.fs.Path;
import org.apache.spark.storage.StorageLevel;
import org.apache.sysds.hops.OptimizerUtils;
import org.apache.sysds.runtime.DMLRuntimeException;
import org.apache.sysds.runtime.controlprogram.caching.CacheBlock;
import org.apache.sysds.runtime.controlprogram.caching.CacheableData;
import org.apache.sysds.runtime.controlprogram.context.ExecutionContext;
import org.apache.sysds.runtime.instructions.spark.data.LineageObject;
import org.apache.sysds.runtime.instructions.spark.data.RDDObject;
import org.apache.sysds.runtime.util.HDFSTool;

/**
 * SystemDS and Spark read a variable's file whenever they need its values. So before a write
 * changes that file, the values must be kept elsewhere.
 */
final class OverwrittenInput {
  private OverwrittenInput() {}

  /** The name of the RDD that reads this qualified path. */
  static String rddName(String path) {
    return "HDF5 at " + path;
  }

  static void keep(ExecutionContext context, String file, String dataset) {
    try {
      keep(LiveVariables.of(context), Engine.qualified(file), dataset);
    } catch (IOException e) {
      throw new DMLRuntimeException(e.getMessage(), e);
    }
  }

  private static void keep(List<CacheableData<?>> variables, String target, String dataset)
      throws IOException {
    // A variable may stand for the folder that holds the file.
    List<String> paths = List.of(target, String.valueOf(new Path(target).getParent()));
    if (OptimizerUtils.isSparkExecutionMode()) {
      // Here a reblock has followed each read, and has filled a new variable or given it an RDD.
      keepOnExecutors(variables, paths.stream().map(OverwrittenInput::rddName).toList());
      return;
    }
    for (CacheableData<?> variable : variables) {
      if (ReadHooks.isHdf5(variable)
          && !variable.isDirty()
          && paths.contains(Engine.qualified(variable.getFileName()))
          && !survives(Engine.dataset(variable), dataset)
          && HDFSTool.existsFileOnHDFS(variable.getFileName())) {
        keepOnDriver(variable);
      }
    }
  }

  private static boolean survives(String read, String written) {
    boolean isNamed = !read.equals(Engine.MAIN_DATASET) && !read.equals(Engine.DEFAULT_DATASET);
    String one = String.join("/", Engine.steps(read)) + "/";
    String other = String.join("/", Engine.steps(written)) + "/";
    return OutputFile.appends() && isNamed && !one.startsWith(other) && !other.startsWith(one);
  }

  /** Makes it a variable like any computed one, which SystemDS evicts to its own files. */
  private static <T extends CacheBlock<?>> void keepOnDriver(CacheableData<T> variable) {
    synchronized (variable) {
      variable.acquireModify(variable.acquireReadAndRelease());
      variable.release();
      variable.setFileName(OptimizerUtils.getUniqueTempFileName());
      variable.setHDFSFileExists(false);
    }
  }

  /** SystemDS frees the blocks on the executors' disks with the last variable made from them. */
  private static void keepOnExecutors(List<CacheableData<?>> variables, List<String> names) {
    Deque<LineageObject> pending = new ArrayDeque<>();
    variables.stream()
        .map(CacheableData::getRDDHandle)
        .filter(Objects::nonNull)
        .forEach(pending::add);
    Set<LineageObject> seen = new HashSet<>();
    while (!pending.isEmpty()) {
      LineageObject next = pending.pop();
      if (!seen.add(next)) {
        continue;
      }
      pending.addAll(next.getLineageChilds());
      if (next instanceof RDDObject handle
          && names.contains(handle.getRDD().name())
          && !handle.getRDD().getStorageLevel().isValid()) {
        handle.getRDD().persist(StorageLevel.DISK_ONLY()).count();
      }
    }
  }
}
