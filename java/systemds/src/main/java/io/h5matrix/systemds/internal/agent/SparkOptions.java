package io.h5matrix.systemds.internal.agent;

import io.h5matrix.hadoop.internal.ReadSettings;
import io.h5matrix.systemds.internal.Engine;
import java.util.Map;
import java.util.Set;
import org.apache.spark.SparkConf;

/** Supplies the JVM options that SystemDS needs on Spark, and that spark-submit does not give. */
public final class SparkOptions {
  private static final String VECTORS = "jdk.incubator.vector";
  private static final String FOR_EXECUTORS = "spark.executor.extraJavaOptions";

  private SparkOptions() {}

  /** SystemDS passes this package on to Spark, and fails unless it is already open. */
  public static boolean openReferences() {
    Map<String, Set<Module>> opens =
        Map.of("java.lang.ref", Set.of(SparkOptions.class.getModule()));
    Patcher.instrumentation.redefineModule(
        Object.class.getModule(), Set.of(), Map.of(), opens, Set.of(), Map.of());
    return false;
  }

  /** SystemDS goes on to make Spark's configuration, which starts from the system properties. */
  public static SparkConf passOn() {
    if (ModuleLayer.boot().findModule(VECTORS).isPresent()) {
      giveExecutors(VECTORS, "--add-modules=" + VECTORS);
    }
    // A read in a remote parfor runs on an executor, and must give what it would on the driver.
    for (String name : ReadSettings.NAMES) {
      String property = Engine.PROPERTIES + name;
      String value = System.getProperty(property);
      if (value != null) {
        String option = "-D" + property + "=" + value.strip();
        giveExecutors(option, option);
      }
    }
    return null;
  }

  private static void giveExecutors(String unlessThere, String option) {
    String given = System.getProperty(FOR_EXECUTORS, "");
    if (!given.contains(unlessThere)) {
      System.setProperty(FOR_EXECUTORS, (given + " " + option).strip());
    }
  }
}
