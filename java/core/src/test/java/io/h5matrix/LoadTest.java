package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs {@link Load} and {@link ChangingLoad} on several JDKs and collectors. */
class LoadTest {
  @TempDir static Path folder;
  private static Path input;

  @BeforeAll
  static void writeFile() throws IOException {
    input = folder.resolve("in.h5");
    new Libhdf5(folder)
        .add(input, "/gzip", "<f4", Load.CELLS, Libhdf5.gzipChunks(40, 100))
        .add(input, "/plain", "<f8", Load.CELLS, Libhdf5.CONTIGUOUS)
        .write();
  }

  private static String java(int jdk) {
    String java = System.getProperty("test.java" + jdk, "");
    assumeTrue(!java.isEmpty(), "there is no JDK " + jdk + " for this platform");
    return java;
  }

  private static String run(int jdk, List<String> options, String part, Path own)
      throws IOException {
    return Programs.java(java(jdk), options, Load.class, part, input.toString(), own.toString());
  }

  @ParameterizedTest
  @CsvSource({"17, G1, 96", "17, Z, 160", "25, G1, 96", "25, Z, 160"})
  void threadsReadWriteAndCloseSharedHandles(int jdk, String collector, int heap, @TempDir Path own)
      throws IOException {
    assumeTrue(
        !(collector.equals("Z") && Boolean.getBoolean("test.wine")),
        "ZGC cannot reserve its heap under Wine 8");
    List<String> options =
        List.of("-Xmx" + heap + "m", "-XX:+ExitOnOutOfMemoryError", "-XX:+Use" + collector + "GC");
    assertEquals("0 native objects are left", run(jdk, options, "crowd", own));
    Expect.files(own, "shared.h5");
  }

  /** {@code H5MATRIX_CHECKPOINTS} sets their number. */
  @ParameterizedTest
  @ValueSource(ints = {17, 25})
  void readersKeepTheirStatesWhileAWriterChangesTheFile(int jdk, @TempDir Path own)
      throws IOException {
    String checkpoints = System.getenv().getOrDefault("H5MATRIX_CHECKPOINTS", "40");
    String file = own.resolve("changing.h5").toString();
    List<String> options = List.of(Programs.QUICK_JVM.split(" "));
    String output = Programs.java(java(jdk), options, ChangingLoad.class, file, checkpoints);
    assertEquals("0 native objects are left", output);
  }

  @Test
  @EnabledOnOs(value = OS.LINUX, disabledReason = "it reads Linux's /proc")
  void memoryAndDescriptorsStayFlatOver100000Opens(@TempDir Path own) throws IOException {
    // The heap would otherwise grow on its own, and the compiler take megabytes at any moment.
    List<String> options = List.of("-Xms32m", "-Xmx32m", "-XX:+AlwaysPreTouch", "-Xint");
    String[] growth = run(25, options, "opens", own).split(" ");
    assertEquals("0", growth[0], "descriptors");
    assertTrue(Long.parseLong(growth[1]) < 4096, () -> "grew by " + growth[1] + " KiB");
  }
}
