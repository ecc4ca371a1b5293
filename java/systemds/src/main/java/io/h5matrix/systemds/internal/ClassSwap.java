package io.h5matrix.systemds.internal;

import io.h5matrix.H5Exception;
import io.h5matrix.H5File;
import java.io.IOException;
import java.io.InputStream;
import java.lang.instrument.ClassFileTransformer;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.security.CodeSource;
import java.security.ProtectionDomain;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.WeakHashMap;
import java.util.zip.ZipFile;

/** Replaces all four of SystemDS's HDF5 classes with ours as they are loaded, or none of them. */
public final class ClassSwap implements ClassFileTransformer {
  private static final List<String> VERSIONS = List.of("3.3.0", "3.4.0");
  private static final String DESCRIPTOR =
      "META-INF/maven/org.apache.systemds/systemds/pom.properties";
  private static final List<String> CLASSES =
      List.of(
          "org/apache/sysds/runtime/io/ReaderHDF5",
          "org/apache/sysds/runtime/io/ReaderHDF5Parallel",
          "org/apache/sysds/runtime/io/WriterHDF5",
          "org/apache/sysds/runtime/io/WriterHDF5Parallel");

  private final CodeSource ourJar = ClassSwap.class.getProtectionDomain().getCodeSource();
  private final Map<ClassLoader, Map<String, byte[]>> decided = new WeakHashMap<>();

  @Override
  public byte[] transform(
      ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
    if (name == null || !CLASSES.contains(name) || ourJar.equals(domain.getCodeSource())) {
      return null;
    }
    synchronized (decided) {
      return decided.computeIfAbsent(loader, this::decide).get(name);
    }
  }

  private Map<String, byte[]> decide(ClassLoader loader) {
    try {
      checkEngine(loader);
      checkNativeLibrary();
      return ourClasses();
    } catch (IOException | URISyntaxException | RuntimeException e) {
      System.err.println(
          "h5matrix: SystemDS keeps its own HDF5 reader and writer: " + e.getMessage());
      return Map.of();
    }
  }

  private static void checkEngine(ClassLoader loader) throws IOException {
    if (loader != ClassSwap.class.getClassLoader()) {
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
