package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** Runs other processes. */
final class Programs {
  static final Path JAR = Path.of(System.getProperty("test.jar"));

  /** Only tells a hang from slowness. */
  private static final int PATIENCE_SECONDS = 300;

  private Programs() {}

  /** Fails unless the program ends, and with success; gives its output. */
  static String run(List<String> command) throws IOException {
    Path log = Files.createTempFile("h5matrix-test", ".log");
    ProcessBuilder builder = new ProcessBuilder(command);
    // The same pool on any machine, and paths in UTF-8 under any locale.
    builder.environment().putAll(Map.of("RAYON_NUM_THREADS", "4", "LC_ALL", "C.UTF-8"));
    Process process = builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
    try {
      boolean ended = process.waitFor(PATIENCE_SECONDS, TimeUnit.SECONDS);
      String output = new String(Files.readAllBytes(log), StandardCharsets.UTF_8);
      assertTrue(ended, () -> command + " does not end: " + output);
      assertEquals(0, process.exitValue(), output);
      return output.strip();
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    } finally {
      process.destroyForcibly();
      Files.delete(log);
    }
  }

  /** Runs a class of the tests in a JVM of its own, with the jar as the only library. */
  static String java(List<String> options, Class<?> main, String... arguments) throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-Xcheck:jni", "--enable-native-access=ALL-UNNAMED"));
    command.addAll(options);
    command.addAll(List.of("-cp", JAR + File.pathSeparator + testClasses(), main.getName()));
    command.addAll(List.of(arguments));
    String output = run(command);
    assertFalse(output.matches("(?is).*warning[^\n]*(JNI|native method).*"), output);
    return output;
  }

  static Path testClasses() {
    try {
      return Path.of(Programs.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    } catch (URISyntaxException e) {
      throw new AssertionError(e);
    }
  }
}
