package io.h5matrix;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** Loads the native library, once for each class loader. */
final class NativeLibrary {
  private static final String PATH_PROPERTY = "h5matrix.library.path";
  private static final String FOLDER_PROPERTY = "h5matrix.tmpdir";
  private static final String FILE_NAME = System.mapLibraryName("h5matrix_jni");

  private static volatile boolean loaded;

  private NativeLibrary() {}

  /** A failure is not remembered, so that a program can set the properties and try again. */
  static void require() throws H5Exception {
    if (!loaded) {
      load();
    }
  }

  private static synchronized void load() throws H5Exception {
    if (loaded) {
      return;
    }
    String chosen = System.getProperty(PATH_PROPERTY);
    try {
      if (chosen == null) {
        loadBundled();
      } else {
        loadChosen(NativePaths.ofProperty(PATH_PROPERTY));
      }
    } catch (H5Exception e) {
      throw e;
    } catch (IOException | LinkageError | RuntimeException e) {
      String advice =
          chosen == null
              ? "If the temporary folder is full or forbids running programs, name another with -D"
                  + FOLDER_PROPERTY
              : "Check the file that is named with -D" + PATH_PROPERTY;
      throw new H5Exception(
          H5Exception.Kind.UNAVAILABLE,
          "cannot load h5matrix's native library (" + e + "). " + advice,
          e);
    }
    loaded = true;
  }

  private static void loadBundled() throws IOException {
    String platform = platform(System.getProperty("os.name"), System.getProperty("os.arch"));
    try (InputStream library =
        NativeLibrary.class.getResourceAsStream("native/" + platform + "/" + FILE_NAME)) {
      if (library == null) {
        throw new H5Exception(
            H5Exception.Kind.UNAVAILABLE,
            ("this h5matrix jar has no native library for %s. Build the jar on that platform with"
                    + " `./gradlew assemble`, or build %s with `cargo build --release -p"
                    + " h5matrix-jni` and name it with -D%s=FILE")
                .formatted(platform, FILE_NAME, PATH_PROPERTY));
      }
      loadCopy(library);
    }
  }

  private static void loadChosen(Path file) throws IOException {
    try {
      System.load(file.toString());
    } catch (UnsatisfiedLinkError inPlace) {
      // Only one class loader can load a given file, so any other needs a copy.
      try (InputStream library = Files.newInputStream(file)) {
        loadCopy(library);
      } catch (IOException | UnsatisfiedLinkError asCopy) {
        inPlace.addSuppressed(asCopy);
        throw inPlace;
      }
    }
  }

  private static void loadCopy(InputStream library) throws IOException {
    Path copy = Files.createTempFile(temporaryFolder(), "h5matrix-", "-" + FILE_NAME);
    try {
      try (OutputStream out = Files.newOutputStream(copy)) {
        library.transferTo(out);
      }
      System.load(copy.toString());
    } finally {
      // Windows refuses to delete a library that is loaded.
      if (!copy.toFile().delete()) {
        copy.toFile().deleteOnExit();
      }
    }
  }

  static Path temporaryFolder() throws H5Exception {
    return NativePaths.ofProperty(
        System.getProperty(FOLDER_PROPERTY) == null ? "java.io.tmpdir" : FOLDER_PROPERTY);
  }

  /** The folder of the jar that holds a platform's library; build.gradle uses the same names. */
  static String platform(String osName, String osArch) {
    String system = osName.toLowerCase(Locale.ROOT).split(" ")[0];
    String processor = osArch.toLowerCase(Locale.ROOT);
    return (system.equals("mac") ? "macos" : system)
        + "-"
        + switch (processor) {
          case "amd64" -> "x86_64";
          case "arm64" -> "aarch64";
          default -> processor;
        };
  }
}
