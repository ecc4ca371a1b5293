package io.h5matrix.spark;

import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.sysds.api.jmlc.Connection;
import org.apache.sysds.api.jmlc.PreparedScript;
import org.apache.sysds.api.mlcontext.MLContext;
import org.apache.sysds.api.mlcontext.ScriptFactory;

/** What {@link DmlDatasetsTest} submits: the steps of a {@link DmlJob}, then MLContext and JMLC. */
public final class DmlDatasetsJob {
  private DmlDatasetsJob() {}

  /** Spark makes one for each context. */
  public static final class Witness extends SparkListener {
    public Witness() {
      System.out.println("> a Spark context starts");
    }
  }

  public static void main(String[] steps) throws Exception {
    DmlJob.run(steps);
    try (var context = new JavaSparkContext(new SparkConf())) {
      String script =
          """
          A = read("in.h5", format="hdf5", dataset="dense")
          B = read("in.h5", format="hdf5", dataset="sparse")
          print("> bound " + nrow(A) + " " + sum(A) + " " + sum(B))
          """;
      new MLContext(context).execute(ScriptFactory.dml(script).in("A", new double[][] {{1, 2}}));
    }
    Files.copy(Path.of("parts/a"), Path.of("changing"));
    try (var connection = new Connection()) {
      String script = "X = read('changing', format='hdf5'); print('> prepared ' + nrow(X))";
      PreparedScript prepared = connection.prepareScript(script, new String[0], new String[0]);
      for (String part : List.of("parts/a", "parts/b")) {
        Files.copy(Path.of(part), Path.of("changing"), StandardCopyOption.REPLACE_EXISTING);
        prepared.executeScript();
      }
    }
  }
}
