package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.io.File;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystems;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;

/** Paths as the native library takes them: the system's own bytes on Unix, and UTF-8 on Windows. */
final class NativePaths {
  private NativePaths() {}

  static byte[] bytes(Path path) throws H5Exception {
    if (path.getFileSystem() != FileSystems.getDefault()) {
      throw new H5Exception(
          Kind.UNSUPPORTED, path + ": the path is not on the default file system");
    }
    String text = path.toString();
    if (File.separatorChar == '\\' || StandardCharsets.US_ASCII.newEncoder().canEncode(text)) {
      return Encoder.utf8(text);
    }
    // The text is the locale's reading of the bytes, and may have lost some. The URI has them all.
    List<String> names = List.of(path.toUri().getRawPath().split("/"));
    int first = path.isAbsolute() ? 0 : names.size() - path.getNameCount();
    String escaped = String.join("/", names.subList(first, names.size())).replace("+", "%2B");
    // In Latin-1 each byte is one character.
    return URLDecoder.decode(escaped, StandardCharsets.ISO_8859_1)
        .getBytes(StandardCharsets.ISO_8859_1);
  }

  /** The absolute path that a system property names. */
  static Path ofProperty(String property) throws H5Exception {
    try {
      return Path.of(System.getProperty(property)).toAbsolutePath();
    } catch (InvalidPathException e) {
      throw new H5Exception(
          Kind.UNAVAILABLE,
          ("the JVM cannot use the path in -D%s (%s). A name that is not ASCII needs a locale that"
                  + " can spell it, such as LC_ALL=C.UTF-8")
              .formatted(property, e.getMessage()),
          e);
    }
  }
}
