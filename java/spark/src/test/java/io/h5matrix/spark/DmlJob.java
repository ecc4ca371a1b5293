package io.h5matrix.spark;

import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.sysds.api.DMLScript;

/**
 * What {@link DmlTest} submits, so that many scripts share a JVM. Each argument is a system
 * property as {@code name=value}, or SystemDS's command line.
 */
public final class DmlJob {
  private DmlJob() {}

  public static void main(String[] steps) throws Exception {
    run(steps);
    try (SparkSession spark = SparkSession.builder().getOrCreate()) {
      var context = JavaSparkContext.fromSparkContext(spark.sparkContext());
      long tiles = SystemdsTiles.read(context, "in.h5", Map.of("dataset", "X")).count();
      long rows = spark.read().format("hdf5").option("dataset", "X").load("in.h5").count();
      System.out.println(tiles + " tiles, " + rows + " rows");
    }
  }

  static void run(String[] steps) throws Exception {
    for (String step : steps) {
      if (step.startsWith("h5matrix.")) {
        System.setProperty(step.split("=")[0], step.split("=")[1]);
        continue;
      }
      try {
        DMLScript.executeScript(step.split(" "));
      } catch (RuntimeException e) {
        System.out.println("failed: " + step);
        Stream.<Throwable>iterate(e, Objects::nonNull, Throwable::getCause)
            .forEach(cause -> System.out.println("  " + cause));
      }
    }
  }
}
