package io.h5matrix.hadoop;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A real HDFS on loopback. It has a JVM of its own, so that clients keep their own class path. */
public final class Hdfs {
  private static Hdfs shared;

  private final Process server;
  private final String address;

  /** Starting takes seconds, so all tests of a JVM share one server. It stops with the JVM. */
  public static synchronized Hdfs shared() throws IOException {
    if (shared == null) {
      shared =
          new Hdfs(
              Files.createTempDirectory(Path.of(System.getProperty("test.hdfs.folder")), "hdfs"));
    }
    return shared;
  }

  private Hdfs(Path folder) throws IOException {
    Path log = folder.resolve("hdfs.log");
    server =
        new ProcessBuilder(
                Programs.quickJava(
                    "-Xmx512m",
                    // None of the code under test runs in this JVM.
                    "-XX:+UnlockDiagnosticVMOptions",
                    "-XX:-BytecodeVerificationRemote",
                    "--add-opens=java.base/java.lang=ALL-UNNAMED",
                    "-cp",
                    System.getProperty("test.hdfs"),
                    "io.h5matrix.hadoop.MiniHdfs",
                    folder.resolve("storage").toString()))
            .directory(folder.toFile())
            .redirectError(log.toFile())
            .start();
    address = server.inputReader().readLine();
    assertTrue(address != null && address.startsWith("hdfs://"), address + Files.readString(log));
  }

  /** The URI of an absolute path. */
  public String uri(String path) {
    return address + path;
  }

  /** How often the data node has synced a block to disk. */
  public long syncs() throws IOException {
    server.getOutputStream().write('\n');
    server.getOutputStream().flush();
    return Long.parseLong(server.inputReader().readLine());
  }
}
