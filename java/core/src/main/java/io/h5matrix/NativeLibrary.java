package io.h5matrix;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Pattern;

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
    String platform = platform();
    String resource = "native/" + platform + "/" + FILE_NAME;
    loadCopy(
        () -> {
          InputStream library = NativeLibrary.class.getResourceAsStream(resource);
          if (library == null) {
            throw new H5Exception(
                H5Exception.Kind.UNAVAILABLE,
                ("this h5matrix jar has no native library for %s. Build the jar on that platform"
                        + " with `./gradlew assemble`, or build %s with `cargo build --release -p"
                        + " h5matrix-jni` and name it with -D%s=FILE")
                    .formatted(platform, FILE_NAME, PATH_PROPERTY));
          }
          return library;
        });
  }

  private static void loadChosen(Path file) throws IOException {
    try {
      System.load(file.toString());
    } catch (UnsatisfiedLinkError inPlace) {
      // Only one class loader can load a given file, so any other needs a copy.
      try {
        loadCopy(() -> Files.newInputStream(file));
      } catch (IOException | UnsatisfiedLinkError asCopy) {
        inPlace.addSuppressed(asCopy);
        throw inPlace;
      }
    }
  }

  private static void loadCopy(LibraryCopy.Original library) throws IOException {
    LibraryCopy.load(library, temporaryFolder(), System.getProperty(FOLDER_PROPERTY) != null);
  }

  static Path temporaryFolder() throws H5Exception {
    return NativePaths.ofProperty(
        System.getProperty(FOLDER_PROPERTY) == null ? "java.io.tmpdir" : FOLDER_PROPERTY);
  }

  /** The folder of the jar that holds this JVM's library; build.gradle uses the same names. */
  static String platform() {
    String osName = System.getProperty("os.name");
    String mappedFiles = osName.equals("Linux") ? mappedFiles() : "";
    return platform(osName, System.getProperty("os.arch"), mappedFiles);
  }

  private static String mappedFiles() {
    try {
      return Files.readString(Path.of("/proc/self/maps"), StandardCharsets.ISO_8859_1);
    } catch (IOException | SecurityException e) {
      return "";
    }
  }

  /**
   * A machine may have both C libraries, so what counts is the one that the JVM runs on. Except on
   * Alpine, musl's loader is a link to libc.so, which in glibc is no library and is never mapped.
   */
  private static boolean runsOnMusl(String mappedFiles) {
    return Pattern.compile("/ld-musl-|/libc\\.musl-|/libc\\.so(?!\\.)").matcher(mappedFiles).find()
        && !Pattern.compile("/libc(\\.so\\.6|-2\\.\\d+\\.so)").matcher(mappedFiles).find();
  }

  static String platform(String osName, String osArch, String mappedFiles) {
    String system = osName.toLowerCase(Locale.ROOT).split(" ")[0];
    String processor = osArch.toLowerCase(Locale.ROOT);
    return (system.equals("mac") ? "macos" : system)
        + (runsOnMusl(mappedFiles) ? "-musl-" : "-")
        + switch (processor) {
          case "amd64" -> "x86_64";
          case "arm64" -> "aarch64";
          default -> processor;
        };
  }
}
