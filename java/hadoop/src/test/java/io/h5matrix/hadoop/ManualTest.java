package io.h5matrix.hadoop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.Libhdf5;
import io.h5matrix.Programs;
import io.h5matrix.WebServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compiles and runs the Java of the README and of docs/java.md, which needs Hadoop too. */
class ManualTest {
  /** What the examples take for granted. Each gets a new one. */
  private static final String SETTING =
      """
      import io.h5matrix.*;
      import io.h5matrix.hadoop.HadoopFiles;
      import java.net.URI;
      import java.nio.file.*;
      import java.time.Duration;
      import java.util.List;
      import org.ejml.data.*;
      import org.ejml.dense.row.CommonOps_DDRM;

      public class Manual {
        org.apache.hadoop.fs.FileSystem fs = org.apache.hadoop.fs.FileSystem.getLocal(new org.apache.hadoop.conf.Configuration());
        org.apache.hadoop.fs.Path source = new org.apache.hadoop.fs.Path("in.h5"), target = source.suffix(".copy");
        H5File file = H5File.open(Path.of("in.h5"));
        H5Matrix x = file.matrix("/data");
        H5Writer out = H5Writer.create(Path.of("open.h5"));
        int rows = 3000, cols = 50;
        double[] values = new double[rows * cols], weights = new double[cols], residuals = new double[rows];
        int[] labels = new int[rows];
        WriteOptions options = WriteOptions.defaults();

        Manual() throws Exception {}

        void finish() throws Exception {
          out.commitWithoutSync();
          file.close();
          System.out.println("finished");
        }
      """;

  @Test
  void everyExampleRuns(@TempDir Path folder) throws IOException {
    Libhdf5.script(
        folder.resolve("in.h5"),
        """
        import zipfile
        with h5py.File(path, "w") as file:
            file["data"] = np.arange(150_000.0).reshape(3000, 50) % 7
        with zipfile.ZipFile(path.removesuffix(".h5") + ".zip", "w") as archive:
            archive.write(path, "in.h5")
        """);
    Path docs = Path.of(System.getProperty("test.docs"));
    String pages =
        Files.readString(docs.resolveSibling("README.md"))
            + Files.readString(docs.resolve("java.md"))
            + Files.readString(docs.resolve("anndata.md"))
            + Files.readString(docs.resolve("jobs.md"))
            + Files.readString(docs.resolve("remote.md"))
            + Files.readString(docs.resolve("tables.md"))
            + Files.readString(docs.resolve("matlab.md"))
            + Files.readString(docs.resolve("netcdf.md"))
            + Files.readString(docs.resolve("element-types.md"))
            + Files.readString(docs.resolve("types.md"));
    List<String> examples =
        Pattern.compile("```java\n(.*?)```", Pattern.DOTALL)
            .matcher(pages)
            .results()
            .map(example -> example.group(1))
            .toList();
    assertTrue(examples.size() > 10);

    var program =
        new StringBuilder(SETTING + "public static void main(String[] args) throws Exception {\n");
    for (String example : examples) {
      program.append(
          "new Manual() { void run() throws Exception {\n%s finish(); }}.run();\n"
              .formatted(example));
    }
    var java =
        new ProcessBuilder(
            Programs.quickJava("-cp", System.getProperty("java.class.path"), "Manual.java"));
    String output;
    try (var server = new WebServer()) {
      server.files.put("/in.h5", Files.readAllBytes(folder.resolve("in.h5")));
      // Whatever host an example names, it gets the test's server.
      String onLoopback = (program + "}}").replaceAll("https?://[^/\"]+", server.uri("") + "");
      Files.writeString(folder.resolve("Manual.java"), onLoopback);
      output = Programs.run(java.directory(folder.toFile()));
    }
    assertEquals(examples.size(), output.lines().filter("finished"::equals).count(), output);
  }
}
