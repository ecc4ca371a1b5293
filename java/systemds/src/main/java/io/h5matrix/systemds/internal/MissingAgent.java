package io.h5matrix.systemds.internal;

import io.h5matrix.systemds.internal.agent.Patcher;
import org.apache.sysds.hops.OptimizerUtils;

/** Tells a user who has only put the jar on the class path how to run a script on Spark. */
public final class MissingAgent {
  private MissingAgent() {}

  public static void warnIfNeeded() {
    if (!Patcher.isInstalled() && OptimizerUtils.isSparkExecutionMode()) {
      String jar = MissingAgent.class.getProtectionDomain().getCodeSource().getLocation().getPath();
      System.err.println(
          "h5matrix: SystemDS's Spark instructions refuse HDF5 without the agent. Start the JVM with"
              + " -javaagent:"
              + jar
              + ", or run with -exec singlenode");
    }
  }
}
