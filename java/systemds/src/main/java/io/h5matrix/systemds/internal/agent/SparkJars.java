package io.h5matrix.systemds.internal.agent;

import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.net.URL;
import java.util.jar.JarFile;
import org.apache.spark.util.ChildFirstURLClassLoader;
import org.apache.spark.util.MutableURLClassLoader;

/**
 * Puts SystemDS on the JVM's class path when Spark adds it as an application's jar. An agent's
 * classes are on that path, and could not see SystemDS in Spark's class loader.
 */
public final class SparkJars {
  private SparkJars() {}

  /** Spark goes on to add the jar to its own class loader, which asks the JVM's first. */
  public static boolean add(MutableURLClassLoader loader, URL url) {
    if (loader instanceof ChildFirstURLClassLoader
        || !url.getProtocol().equals("file")
        || ClassLoader.getSystemResource(Patcher.DESCRIPTOR) != null) {
      return false;
    }
    try (var jar = new JarFile(new File(url.toURI()))) {
      if (jar.getEntry(Patcher.DESCRIPTOR) != null) {
        Patcher.instrumentation.appendToSystemClassLoaderSearch(jar);
      }
    } catch (IOException | URISyntaxException | IllegalArgumentException e) {
      // What is not a readable jar is not SystemDS.
    }
    return false;
  }
}
