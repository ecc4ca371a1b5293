package io.h5matrix.spark.internal;

import io.h5matrix.H5Exception;
import io.h5matrix.H5Exception.Kind;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.Serializable;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Which failures skip a file, under Spark's ignoreMissingFiles and ignoreCorruptFiles. */
public record SkippedFiles(boolean missing, boolean corrupt) implements Serializable {
  private static final Set<Kind> CORRUPTION = Set.of(Kind.NOT_HDF5, Kind.TRUNCATED, Kind.CORRUPT);

  /** Reads something from a file. */
  @FunctionalInterface
  public interface Read<T> {
    T run() throws IOException;
  }

  /** An option takes precedence over Spark's setting of the same name. */
  static SkippedFiles of(Options options, UnaryOperator<String> settings) {
    return new SkippedFiles(
        isOn("ignoreMissingFiles", options, settings),
        isOn("ignoreCorruptFiles", options, settings));
  }

  private static boolean isOn(String name, Options options, UnaryOperator<String> settings) {
    return options.get(name) != null
        ? options.isOn(name)
        : Boolean.parseBoolean(settings.apply("spark.sql.files." + name).strip());
  }

  public boolean any() {
    return missing || corrupt;
  }

  /** For a file that was deleted while it was open, Hadoop's exception lies two causes down. */
  private static boolean comesFromMissingFile(Throwable failure) {
    return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
        .limit(3)
        .anyMatch(FileNotFoundException.class::isInstance);
  }

  /** Returns the result of the read, or logs a failure that is ignored and returns the fallback. */
  public <T> T tryRead(Read<T> read, T fallback) throws IOException {
    try {
      return read.run();
    } catch (IOException e) {
      Kind kind = e instanceof H5Exception ours ? ours.kind() : Kind.IO;
      boolean isMissing = kind == Kind.FILE_NOT_FOUND || comesFromMissingFile(e);
      if (isMissing ? !missing : !(corrupt && CORRUPTION.contains(kind))) {
        throw e;
      }
      System.getLogger("io.h5matrix")
          .log(
              System.Logger.Level.WARNING,
              "Skipped a %s file: %s".formatted(isMissing ? "missing" : "corrupt", e.getMessage()));
      return fallback;
    }
  }
}
