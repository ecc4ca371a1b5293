package io.h5matrix;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.BufferedWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Runs Python scripts through tests/script_server.py, which lives as long as this JVM. */
final class Python {
  static final Path SCRIPTS = Path.of(System.getProperty("test.scripts"));

  private static Process server;

  private Python() {}

  /** Fails unless the script succeeds, and gives what it prints. */
  static synchronized String run(Path script, Path argument) throws IOException {
    if (server == null) {
      var builder =
          new ProcessBuilder(
              System.getenv("H5MATRIX_PYTHON"),
              "-Xutf8",
              SCRIPTS.resolve("script_server.py").toString());
      builder.environment().put("LC_ALL", "C.UTF-8");
      server = builder.redirectError(ProcessBuilder.Redirect.INHERIT).start();
    }
    Path log = Files.createTempFile("h5matrix-test", ".log");
    try {
      BufferedWriter requests = server.outputWriter(UTF_8);
      requests.write(log + "\t" + script + "\t" + argument + "\n");
      requests.flush();
      String status = server.inputReader(UTF_8).readLine();
      String output = new String(Files.readAllBytes(log), UTF_8);
      assertEquals("0", status, output);
      return output.replace("\r\n", "\n").strip();
    } finally {
      Files.delete(log);
    }
  }

  /** Runs the code as a script. */
  static String run(String code, Path argument) throws IOException {
    Path script = Files.createTempFile("h5matrix-test", ".py");
    try {
      return run(Files.writeString(script, code), argument);
    } finally {
      Files.delete(script);
    }
  }
}
