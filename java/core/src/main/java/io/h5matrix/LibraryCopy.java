package io.h5matrix;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.Charset;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Loads a library from a new temporary file, and never from one that was there before.
 *
 * <p>On Unix the file is deleted once it is loaded. Windows refuses that until the process has
 * ended, so there each load first deletes the copies that nobody uses any more.
 */
final class LibraryCopy {
  /** Opens the library's bytes, as often as needed. */
  interface Original {
    InputStream open() throws IOException;
  }

  private static final boolean ON_WINDOWS = File.separatorChar == '\\';
  private static final String WINDOWS_NAME = "h5matrix_jni-%s.dll";
  private static final int RANDOM_DIGITS = 16;
  private static final int MAX_PATH = 260;
  private static final int ATTEMPTS = 16;
  private static final int BLOCK_BYTES = 1 << 16;

  private LibraryCopy() {}

  /** Unless the user chose the folder, another may take its place. */
  static void load(Original library, Path folder, boolean isChosen) throws IOException {
    if (ON_WINDOWS) {
      loadOnWindows(library, loadable(folder.toRealPath(), isChosen));
      return;
    }
    String name = System.mapLibraryName("h5matrix_jni");
    try (InputStream bytes = library.open()) {
      Path copy = Files.createTempFile(folder, "h5matrix-", "-" + name);
      try {
        try (OutputStream out = Files.newOutputStream(copy)) {
          bytes.transferTo(out);
        }
        System.load(copy.toString());
      } finally {
        copy.toFile().delete();
      }
    }
  }

  /**
   * The JVM calls LoadLibraryA, which takes only short paths in the system's code page. The usual
   * temporary folder has the user's name in it, which that code page may lack.
   */
  private static Path loadable(Path folder, boolean isChosen) throws IOException {
    String path = folder.resolve(WINDOWS_NAME.formatted("0".repeat(RANDOM_DIGITS))).toString();
    Charset codePage = Charset.forName(System.getProperty("sun.jnu.encoding", "UTF-8"));
    if (codePage.newEncoder().canEncode(path) && path.getBytes(codePage).length < MAX_PATH) {
      return folder;
    }
    String shared = System.getenv("ProgramData");
    if (isChosen || shared == null) {
      throw new IOException(
          "%s: the JVM loads a library only from a path in %s that is shorter than %d characters"
              .formatted(folder, codePage, MAX_PATH));
    }
    // Any user could own a folder inside it, and swap that between the comparing and the loading.
    return Path.of(shared).toRealPath();
  }

  private static void loadOnWindows(Original library, Path folder) throws IOException {
    deleteUnusedCopies(folder);
    for (int attempt = 1; ; attempt++) {
      String digits = HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong());
      Path copy = folder.resolve(WINDOWS_NAME.formatted(digits));
      boolean isWritten = false;
      try {
        try (InputStream bytes = library.open();
            OutputStream out = Files.newOutputStream(copy, unshared(CREATE_NEW))) {
          bytes.transferTo(out);
          isWritten = true;
        }
        loadUnchanged(library, copy);
        return;
      } catch (IOException | UnsatisfiedLinkError e) {
        // Between writing and loading, another JVM may have taken the copy for an unused one.
        boolean isLost = isWritten && (e instanceof IOException || !Files.exists(copy));
        copy.toFile().delete();
        if (attempt == ATTEMPTS || !(isLost || e instanceof FileAlreadyExistsException)) {
          throw e;
        }
      }
    }
  }

  /**
   * A file that is open for writing cannot be loaded, so the copy had to be closed, and in a shared
   * folder another user may have changed it then. It is compared and loaded under one handle.
   */
  static void loadUnchanged(Original library, Path copy) throws IOException {
    try (InputStream held = Files.newInputStream(copy, unshared(NOFOLLOW_LINKS));
        InputStream bytes = library.open()) {
      byte[] block;
      do {
        block = bytes.readNBytes(BLOCK_BYTES);
        if (!Arrays.equals(block, held.readNBytes(BLOCK_BYTES))) {
          throw new IOException(copy + ": another program has changed this copy");
        }
      } while (block.length > 0);
      System.load(copy.toString());
    }
  }

  /** Adds the options that keep others from writing, renaming or deleting the open file. */
  private static OpenOption[] unshared(OpenOption option) {
    if (!ON_WINDOWS) {
      return new OpenOption[] {option};
    }
    try {
      Class<?> options = Class.forName("com.sun.nio.file.ExtendedOpenOption");
      return new OpenOption[] {
        option,
        (OpenOption) options.getField("NOSHARE_WRITE").get(null),
        (OpenOption) options.getField("NOSHARE_DELETE").get(null)
      };
    } catch (ReflectiveOperationException withoutJdkUnsupported) {
      return new OpenOption[] {option};
    }
  }

  /** Windows itself refuses to delete the copies that are loaded or held open. */
  private static void deleteUnusedCopies(Path folder) {
    String pattern = WINDOWS_NAME.formatted("[0-9a-f]".repeat(RANDOM_DIGITS));
    try (DirectoryStream<Path> copies = Files.newDirectoryStream(folder, pattern)) {
      copies.forEach(copy -> copy.toFile().delete());
    } catch (IOException | DirectoryIteratorException e) {
      // A folder may take new files without letting us list it.
    }
  }
}
