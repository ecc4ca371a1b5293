package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** Runs other processes. */
public final class Programs {
  public static final Path JAR = Path.of(System.getProperty("test.jar"));

  public static final String JAVA =
      Path.of(System.getProperty("java.home"), "bin", "java").toString();

  /** The options, with spaces between them, that save a short-lived JVM the most time. */
  public static final String QUICK_JVM = System.getProperty("test.quickJvm");

  /** A JVM prints a warning if another one that starts is probing the lock of its counter file. */
  public static final String NO_COUNTER_FILE = "-XX:+PerfDisableSharedMem";

  /** Only tells a hang from slowness. */
  private static final int PATIENCE_SECONDS = 900;

  private Programs() {}

  /** The command for a JVM with {@link #QUICK_JVM}. More arguments can be added to it. */
  public static List<String> quickJava(String... arguments) {
    List<String> command = new ArrayList<>(List.of(JAVA, NO_COUNTER_FILE));
    command.addAll(List.of(QUICK_JVM.split(" ")));
    command.addAll(List.of(arguments));
    return command;
  }

  /** Fails unless the program ends, and with success; gives its output. */
  public static String run(List<String> command) throws IOException {
    return run(new ProcessBuilder(command));
  }

  public static String run(ProcessBuilder builder) throws IOException {
    Path log = Files.createTempFile("h5matrix-test", ".log");
    // The same pool on any machine, and paths in UTF-8 under any locale.
    builder.environment().putAll(Map.of("RAYON_NUM_THREADS", "4", "LC_ALL", "C.UTF-8"));
    Process process = builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
    try {
      boolean ended = process.waitFor(PATIENCE_SECONDS, TimeUnit.SECONDS);
      String output = new String(Files.readAllBytes(log), StandardCharsets.UTF_8);
      assertTrue(ended, () -> builder.command() + " does not end: " + output);
      assertEquals(0, process.exitValue(), output);
      return output.replace("\r\n", "\n").strip();
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    } finally {
      process.destroyForcibly();
      // Windows may not have closed the process's files yet.
      if (!log.toFile().delete()) {
        log.toFile().deleteOnExit();
      }
    }
  }

  /** Windows may take a moment to unload the libraries of a process that has ended. */
  public static void awaitUnloading(Path folder) throws IOException {
    long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS);
    try (Stream<Path> files = Files.walk(folder)) {
      for (Path library : files.filter(file -> file.toString().endsWith(".dll")).toList()) {
        while (!opensForWriting(library)) {
          assertTrue(System.nanoTime() < end, () -> library + " stays loaded");
          LockSupport.parkNanos(10_000_000);
        }
      }
    }
  }

  private static boolean opensForWriting(Path file) {
    try {
      FileChannel.open(file, StandardOpenOption.WRITE).close();
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  /** Runs a class of the tests in a JVM of its own, with the jar as the only library. */
  public static String java(List<String> options, Class<?> main, String... arguments)
      throws IOException {
    return java(JAVA, options, main, arguments);
  }

  public static String java(String java, List<String> options, Class<?> main, String... arguments)
      throws IOException {
    String output = run(javaCommand(java, options, main, arguments));
    assertFalse(output.matches("(?is).*warning[^\n]*(JNI|native method).*"), output);
    return output;
  }

  public static List<String> javaCommand(
      String java, List<String> options, Class<?> main, String... arguments) {
    List<String> command = new ArrayList<>();
    command.add(java);
    command.addAll(List.of("-Xcheck:jni", "--enable-native-access=ALL-UNNAMED", NO_COUNTER_FILE));
    command.addAll(options);
    String classPath =
        String.join(File.pathSeparator, JAR.toString(), home(main) + "", home(Programs.class) + "");
    command.addAll(List.of("-cp", classPath, main.getName()));
    command.addAll(List.of(arguments));
    return command;
  }

  /** The folder or jar that a class comes from. */
  public static Path home(Class<?> type) {
    try {
      return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI());
    } catch (URISyntaxException e) {
      throw new AssertionError(e);
    }
  }
}
