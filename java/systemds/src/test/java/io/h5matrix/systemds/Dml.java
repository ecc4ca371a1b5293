package io.h5matrix.systemds;

import io.h5matrix.Programs;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Runs SystemDS in a JVM of its own. A script that fails still exits 0, so check what it made. */
record Dml(Path folder, List<String> options) {
  static final String BUNDLE = System.getProperty("test.bundle");
  static final Path HOME = Path.of(System.getProperty("test.systemds"));
  static final String ENGINE = HOME.resolve("SystemDS.jar").toString();
  static final String AGENT = "-javaagent:" + BUNDLE;

  static String classPath(String... jars) {
    return String.join(File.pathSeparator, jars)
        + File.pathSeparator
        + HOME.resolve("lib")
        + File.separator
        + "*";
  }

  static Dml ours(Path folder) {
    return new Dml(folder, List.of("-cp", classPath(BUNDLE, ENGINE)));
  }

  static Dml stock(Path folder) {
    return new Dml(folder, List.of("-cp", classPath(ENGINE)));
  }

  String run(String script, String... arguments) throws IOException {
    return runIn("singlenode", script, arguments);
  }

  String runIn(String mode, String script, String... arguments) throws IOException {
    Path file = Files.writeString(Files.createTempFile(folder, "script", ".dml"), script);
    List<String> command = Programs.quickJava("-Xmx1g", "--add-modules=jdk.incubator.vector");
    command.addAll(options);
    command.addAll(List.of("org.apache.sysds.api.DMLScript", "-f", file.toString(), "-exec", mode));
    command.addAll(List.of(arguments));
    return Programs.run(new ProcessBuilder(command).directory(folder.toFile()));
  }
}
