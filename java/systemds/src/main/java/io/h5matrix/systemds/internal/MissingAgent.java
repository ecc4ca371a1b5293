package io.h5matrix.systemds.internal;

import io.h5matrix.systemds.internal.agent.Patcher;
import org.apache.sysds.hops.OptimizerUtils;
import org.apache.sysds.runtime.DMLRuntimeException;

/** Tells a user who has only put the jar on the class path what needs the agent. */
public final class MissingAgent {
  private MissingAgent() {}

  public static void warnIfNeeded() {
    if (!Patcher.isInstalled() && OptimizerUtils.isSparkExecutionMode()) {
      System.err.println(
          "h5matrix: SystemDS's Spark instructions refuse HDF5 without the agent. %s, or run with -exec singlenode"
              .formatted(advice()));
    }
  }

  /** SystemDS writes an unchanged matrix by copying its file over the destination. */
  public static void refuseAppending() {
    if (!Patcher.hasHooks() && OutputFile.appends()) {
      throw new DMLRuntimeException(
          "h5matrix: %s needs the agent, or a write could lose the file's datasets. %s"
              .formatted(OutputFile.APPEND, advice()));
    }
  }

  private static String advice() {
    return "Start the JVM with -javaagent:"
        + MissingAgent.class.getProtectionDomain().getCodeSource().getLocation().getPath();
  }
}
