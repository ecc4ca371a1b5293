package io.h5matrix.systemds;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.h5matrix.Cells;
import io.h5matrix.Expect;
import io.h5matrix.Libhdf5;
import io.h5matrix.Programs;
import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The ways in which the jar takes over, and those in which it leaves SystemDS alone. */
class LaunchTest {
  private static final Cells CELLS = Blocks.random(60, 40, 0.9);
  private static final String TAKEN_OVER = "h5matrix: reading and writing HDF5 for SystemDS";
  private static final String TRANSPOSE =
      """
      X = read("in.h5", format="hdf5", dataset="%s")
      T = t(X)
      write(T, "out.h5", format="hdf5", dataset="T")
      """;

  @TempDir static Path inputs;
  @TempDir Path folder;

  @BeforeAll
  static void author() throws IOException {
    Path file = inputs.resolve("in.h5");
    new Libhdf5(inputs)
        .add(file, "/plain", "<f8", CELLS, Libhdf5.CONTIGUOUS)
        .add(file, "/gzip", "<f4", CELLS, Libhdf5.gzipChunks(16, 16))
        .write();
  }

  @BeforeEach
  void copyInput() throws IOException {
    Files.copy(inputs.resolve("in.h5"), folder.resolve("in.h5"));
  }

  private static List<String> ourLines(String output) {
    return output.lines().filter(line -> line.startsWith("h5matrix:")).toList();
  }

  private void judge() throws IOException {
    new Libhdf5(folder)
        .add(folder.resolve("out.h5"), "/T", "<f8", CELLS.transposed(), Libhdf5.CONTIGUOUS)
        .judge();
  }

  @ParameterizedTest
  @CsvSource({
    "3.4.0, true, false",
    "3.4.0, false, true",
    "3.4.0, true, true",
    "3.3.0, true, false",
    "3.3.0, false, true"
  })
  void takesOverAndSaysSoOnce(String version, boolean first, boolean agent) throws IOException {
    String engine = version.equals("3.4.0") ? Dml.ENGINE : System.getProperty("test.olderSystemds");
    String path = first ? Dml.classPath(Dml.BUNDLE, engine) : Dml.classPath(engine);
    var dml = new Dml(folder, agent ? List.of(Dml.AGENT, "-cp", path) : List.of("-cp", path));
    String output = dml.run(TRANSPOSE.formatted("gzip"));
    assertEquals(List.of(TAKEN_OVER), ourLines(output), output);
    judge();
  }

  @Test
  void takesOverUnderThePythonPackage() throws IOException {
    // The JVM shares Python's output. A capture would go through a thread that may lag behind.
    String program =
        """
        from systemds.context import SystemDSContext
        with SystemDSContext() as sds:
            x = sds.read("in.h5", format="hdf5", dataset='"gzip"', data_type="matrix")
            x.t().write("out.h5", format="hdf5", dataset='"T"').compute()
        """;
    var python =
        new ProcessBuilder(System.getenv("H5MATRIX_PYTHON"), "-B", "-c", program)
            .directory(folder.toFile());
    python.environment().put("PYTHONPATH", Dml.HOME.getParent().toString());
    python.environment().put("JAVA_TOOL_OPTIONS", Programs.QUICK_JVM + " " + Dml.AGENT);
    python
        .environment()
        .merge(
            "PATH",
            Path.of(Programs.JAVA).getParent().toString(),
            (rest, java) -> java + File.pathSeparator + rest);
    String output = Programs.run(python);
    assertEquals(List.of(TAKEN_OVER), ourLines(output), output);
    judge();
  }

  private void expectStock(String output, String reason) throws IOException {
    assertEquals(1, ourLines(output).size(), output);
    Expect.mentions(ourLines(output).get(0), "keeps its own", reason);
    judge();
  }

  @Test
  void keepsTheStockClassesOfAnotherVersion() throws IOException {
    Path other = folder.resolve("other");
    Path descriptor =
        Files.createDirectories(other.resolve("META-INF/maven/org.apache.systemds/systemds"));
    Files.writeString(descriptor.resolve("pom.properties"), "version=9.1.0");
    var dml =
        new Dml(folder, List.of(Dml.AGENT, "-cp", Dml.classPath(other.toString(), Dml.ENGINE)));
    expectStock(dml.run(TRANSPOSE.formatted("plain")), "9.1.0");
  }

  @Test
  void changesNothingIfAMethodIsNotAsExpected() throws IOException {
    String name = "org/apache/sysds/runtime/instructions/spark/ReblockSPInstruction.class";
    Path changed = folder.resolve("other").resolve(name);
    Files.createDirectories(changed.getParent());
    try (var jar = new ZipFile(Dml.ENGINE)) {
      String bytes = new String(jar.getInputStream(jar.getEntry(name)).readAllBytes(), ISO_8859_1);
      Files.writeString(
          changed, bytes.replace("getOutputEmptyBlocks", "hasOutputEmptyBlocks"), ISO_8859_1);
    }
    var dml = new Dml(folder, List.of(Dml.AGENT, "-cp", Dml.classPath("other", Dml.ENGINE)));
    expectStock(dml.run(TRANSPOSE.formatted("plain")), "getOutputEmptyBlocks is not as expected");
  }

  @Test
  void namesTheAgentWhereSparksInstructionsWouldNeedIt() throws IOException {
    String output = Dml.ours(folder).runIn("hybrid", TRANSPOSE.formatted("plain"));
    Expect.mentions(output, "without the agent", Dml.AGENT);
  }

  @Test
  void runsTheDefaultModeWithoutSpark() throws IOException {
    var dml = new Dml(folder, List.of(Dml.AGENT, "-cp", Dml.classPath(Dml.ENGINE)));
    String sized = TRANSPOSE.formatted("gzip").replace("\"gzip\"", "\"gzip\", rows=60, cols=40");
    String output = dml.runIn("hybrid", sized);
    assertEquals(List.of(TAKEN_OVER), ourLines(output), output);
    judge();
  }

  @Test
  void keepsTheStockClassesWithoutANativeLibrary() throws IOException {
    var dml =
        new Dml(
            folder,
            List.of(
                Dml.AGENT, "-Dh5matrix.library.path=absent.so", "-cp", Dml.classPath(Dml.ENGINE)));
    expectStock(dml.run(TRANSPOSE.formatted("plain")), "absent.so");
  }

  /**
   * Loads SystemDS's reader from the jar that it is given, as spark-submit loads an application.
   */
  static final class Host {
    private Host() {}

    public static void main(String[] jars) throws Exception {
      for (String jar : jars) {
        try (var loader =
            new URLClassLoader(
                new URL[] {Path.of(jar).toUri().toURL()}, ClassLoader.getPlatformClassLoader())) {
          System.out.println(
              loader.loadClass("org.apache.sysds.runtime.io.ReaderHDF5").getSimpleName());
        }
      }
    }
  }

  @Test
  void leavesOtherProgramsAndClassLoadersAlone() throws IOException {
    String home = Programs.home(Host.class).toString();
    assertEquals(
        "", Programs.run(Programs.quickJava(Dml.AGENT, "-cp", home, Host.class.getName())));
    String output =
        Programs.run(Programs.quickJava(Dml.AGENT, "-cp", home, Host.class.getName(), Dml.ENGINE));
    Expect.mentions(output, "keeps its own", "class path", "ReaderHDF5");
    assertFalse(output.contains(TAKEN_OVER));
  }
}
