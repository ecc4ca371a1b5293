package io.h5matrix.systemds;

import io.h5matrix.systemds.internal.agent.Patcher;
import java.lang.instrument.Instrumentation;

/**
 * Makes SystemDS use h5matrix for HDF5. As the JVM loads SystemDS's classes, it swaps the reader
 * and the writer, and adds calls to the methods that plan and run reads and writes.
 */
public final class Agent {
  private Agent() {}

  /**
   * Called by the JVM. It has no effect on a program without SystemDS.
   *
   * @param arguments unused
   * @param instrumentation the JVM's
   */
  public static void premain(String arguments, Instrumentation instrumentation) {
    Patcher.install(instrumentation);
  }
}
