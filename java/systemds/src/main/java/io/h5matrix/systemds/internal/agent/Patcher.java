package io.h5matrix.systemds.internal.agent;

import io.h5matrix.H5Exception;
import io.h5matrix.H5File;
import java.io.IOException;
import java.io.InputStream;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.security.CodeSource;
import java.security.ProtectionDomain;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.stream.Collectors;
import java.util.zip.ZipFile;

/**
 * Replaces SystemDS's four HDF5 classes with ours and adds every {@link Hook}, as the classes are
 * loaded. If anything is not as expected, it changes none of them.
 */
public final class Patcher implements ClassFileTransformer {
  private static final List<String> VERSIONS = List.of("3.3.0", "3.4.0");
  static final String DESCRIPTOR = "META-INF/maven/org.apache.systemds/systemds/pom.properties";
  private static final List<String> CLASSES =
      List.of(
          "org/apache/sysds/runtime/io/ReaderHDF5",
          "org/apache/sysds/runtime/io/ReaderHDF5Parallel",
          "org/apache/sysds/runtime/io/WriterHDF5",
          "org/apache/sysds/runtime/io/WriterHDF5Parallel");

  private static final Hook SPARK_JARS =
      new Hook(
          "org/apache/spark/util/MutableURLClassLoader",
          "addURL",
          "(Ljava/net/URL;)V",
          "agent/SparkJars",
          "add");

  /** It is null in a JVM without the agent. */
  static volatile Instrumentation instrumentation;

  private static volatile boolean hasHooks;

  private final CodeSource ourJar = Patcher.class.getProtectionDomain().getCodeSource();
  private final Set<String> hooked = Hook.ALL.stream().map(Hook::owner).collect(Collectors.toSet());

  /** For each class loader the classes to swap in, or nothing if its SystemDS stays unchanged. */
  private final Map<ClassLoader, Optional<Map<String, byte[]>>> decided = new WeakHashMap<>();

  private Patcher() {}

  /** An agent that is named twice must not add its calls twice. */
  public static void install(Instrumentation given) {
    if (instrumentation == null) {
      instrumentation = given;
      given.addTransformer(new Patcher());
    }
  }

  public static boolean isInstalled() {
    return instrumentation != null;
  }

  /** Whether SystemDS was found as expected, so that its classes get the hooks. */
  public static boolean hasHooks() {
    return hasHooks;
  }

  @Override
  public byte[] transform(
      ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
    if (SPARK_JARS.owner().equals(name) && loader == Patcher.class.getClassLoader()) {
      return Hook.addCalls(List.of(SPARK_JARS), bytes);
    }
    if (name == null
        || !(CLASSES.contains(name) || hooked.contains(name))
        || ourJar.equals(domain.getCodeSource())) {
      return null;
    }
    synchronized (decided) {
      return decided
          .computeIfAbsent(loader, this::decide)
          .map(ours -> hooked.contains(name) ? Hook.addCalls(Hook.ALL, bytes) : ours.get(name))
          .orElse(null);
    }
  }

  private Optional<Map<String, byte[]>> decide(ClassLoader loader) {
    try {
      checkEngine(loader);
      var linkage = new Linkage(loader);
      for (Hook hook : Hook.ALL) {
        linkage.check(hook);
      }
      checkNativeLibrary();
      Map<String, byte[]> ours = ourClasses();
      hasHooks = true;
      return Optional.of(ours);
    } catch (IOException | URISyntaxException | RuntimeException e) {
      String kept = comesFirst(loader) ? "instructions for HDF5" : "HDF5 reader and writer";
      System.err.println("h5matrix: SystemDS keeps its own " + kept + ": " + e.getMessage());
      return Optional.empty();
    }
  }

  /** Whether the class path gives SystemDS our reader and writer, whatever the agent does. */
  private boolean comesFirst(ClassLoader loader) {
    String found = String.valueOf(loader.getResource(CLASSES.get(0) + ".class"));
    return found.contains(ourJar.getLocation().toString());
  }

  private static void checkEngine(ClassLoader loader) throws IOException {
    if (loader != Patcher.class.getClassLoader()) {
      throw new IOException(
          "it is not on the JVM's class path. Put this jar before it in its own class loader");
    }
    var descriptor = new Properties();
    try (InputStream in = loader.getResourceAsStream(DESCRIPTOR)) {
      if (in != null) {
        descriptor.load(in);
      }
    }
    String version = descriptor.getProperty("version", "unknown");
    if (!VERSIONS.contains(version)) {
      throw new IOException(
          "its version is " + version + ", and this jar serves " + String.join(" and ", VERSIONS));
    }
  }

  private static void checkNativeLibrary() throws H5Exception {
    if (!H5File.isAvailable()) {
      // This throws an exception that says why the library did not load.
      H5File.open("", InputStream.nullInputStream()).close();
    }
  }

  /** Reads our jar directly, because the class loader would find SystemDS's classes first. */
  private Map<String, byte[]> ourClasses() throws IOException, URISyntaxException {
    Map<String, byte[]> classes = new HashMap<>();
    try (var jar = new ZipFile(Path.of(ourJar.getLocation().toURI()).toFile())) {
      for (String name : CLASSES) {
        classes.put(name, jar.getInputStream(jar.getEntry(name + ".class")).readAllBytes());
      }
    }
    return classes;
  }
}
