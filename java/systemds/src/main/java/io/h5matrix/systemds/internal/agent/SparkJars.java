package io.h5matrix.systemds.internal.agent;

import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.net.URL;
import java.util.function.Predicate;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.apache.spark.util.ChildFirstURLClassLoader;
import org.apache.spark.util.MutableURLClassLoader;

/**
 * Puts SystemDS on the JVM's class path when Spark adds it as an application's jar. An agent's
 * classes are on that path, and could not see SystemDS in Spark's class loader.
 *
 * <p>The loader's other jars follow in their order, since whatever shares a jar with SystemDS must
 * still see them. A program without SystemDS is left alone.
 */
public final class SparkJars {
  /** The loader to which SystemDS was added. */
  private static ClassLoader application;

  private SparkJars() {}

  /** Spark goes on to add the jar to its own class loader, which asks the JVM's first. */
  public static synchronized boolean add(MutableURLClassLoader loader, URL url) {
    if (application == null
        && !(loader instanceof ChildFirstURLClassLoader)
        && ClassLoader.getSystemResource(Patcher.DESCRIPTOR) == null
        && withJar(url, jar -> jar.getEntry(Patcher.DESCRIPTOR) != null)) {
      application = loader;
      Stream.of(loader.getURLs()).forEach(earlier -> withJar(earlier, SparkJars::append));
    }
    if (loader == application) {
      withJar(url, SparkJars::append);
    }
    return false;
  }

  private static boolean append(JarFile jar) {
    Patcher.instrumentation.appendToSystemClassLoaderSearch(jar);
    return true;
  }

  private static boolean withJar(URL url, Predicate<JarFile> action) {
    try (var jar = new JarFile(new File(url.toURI()))) {
      return action.test(jar);
    } catch (IOException | URISyntaxException | IllegalArgumentException e) {
      // What is not a readable, local jar stays with Spark's class loader.
      return false;
    }
  }
}
