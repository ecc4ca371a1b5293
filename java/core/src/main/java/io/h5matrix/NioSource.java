package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.Optional;
import java.util.StringJoiner;

/** One version of a file on another file system than the default one. */
final class NioSource implements H5Source {
  /** Each request needs a channel, and the providers for object stores give each a large buffer. */
  private static final int REQUESTS_IN_FLIGHT = 8;

  private final Path path;

  /** The file that the caller opened, which led to this one. */
  private final Path first;

  /** Some providers' attributes ask the store anew at each call, so their values are kept. */
  private record Version(long size, FileTime modified) {
    Version(BasicFileAttributes attributes) {
      this(attributes.size(), attributes.lastModifiedTime());
    }
  }

  private final Version pinned;
  private final NioReader reader;

  private NioSource(Path path, Path first) throws IOException {
    this.path = path;
    this.first = first;
    BasicFileAttributes attributes = Files.readAttributes(path, BasicFileAttributes.class);
    if (attributes.isDirectory()) {
      throw new SourceFailure(Kind.NOT_HDF5, "this is a folder, not a file");
    }
    pinned = new Version(attributes);
    reader = NioReader.of(path, path.equals(first));
  }

  static H5Source open(Path path) throws IOException {
    Path absolute = path.toAbsolutePath().normalize();
    return new NioSource(absolute, absolute);
  }

  /** The absolute path with slashes, whatever the file system's root and separator are. */
  static String inStore(Path path) {
    var text = new StringJoiner("/", "/", "");
    for (Path part : path.toAbsolutePath().normalize()) {
      // Object stores spell a folder with a slash at its end.
      text.add(part.toString().replace("/", ""));
    }
    return text.toString();
  }

  @Override
  public long size() {
    return pinned.size();
  }

  @Override
  public boolean isPinned() {
    return true;
  }

  @Override
  public int requestsInFlight() {
    return REQUESTS_IN_FLIGHT;
  }

  /** NIO cannot ask for a version, so the bytes count only if the file is unchanged afterwards. */
  @Override
  public int read(long position, byte[] buffer, int offset, int length) throws IOException {
    if (position >= size()) {
      return -1;
    }
    int count;
    try {
      count = reader.read(position, buffer, offset, (int) Math.min(length, size() - position));
    } catch (IOException e) {
      requireUnchanged();
      throw e;
    }
    requireUnchanged();
    return count;
  }

  private void requireUnchanged() throws IOException {
    try {
      if (!pinned.equals(new Version(Files.readAttributes(path, BasicFileAttributes.class)))) {
        throw SourceFailure.replaced();
      }
    } catch (NoSuchFileException e) {
      throw SourceFailure.replaced();
    }
  }

  @Override
  public Optional<String> pathInStore() {
    return Optional.of(inStore(path));
  }

  @Override
  public H5Source openInStore(String wanted) throws IOException {
    if (wanted.equals(inStore(first))) {
      return new NioSource(first, first);
    }
    Path root = first.getRoot();
    Path found;
    try {
      found = root.resolve(wanted.substring(1).replace("/", root.getFileSystem().getSeparator()));
    } catch (InvalidPathException e) {
      throw new NoSuchFileException(wanted);
    }
    // The provider may read a drive or a bucket into a name, and may have symbolic links.
    if (!root.equals(found.getRoot()) || leavesThroughLink(found)) {
      throw new SourceFailure(Kind.FORBIDDEN, "it lies outside the file's own folder");
    }
    return new NioSource(found, first);
  }

  private boolean leavesThroughLink(Path found) throws IOException {
    try {
      Path real = found.toRealPath();
      return !real.equals(found) && !real.startsWith(first.getParent().toRealPath());
    } catch (UnsupportedOperationException hasNoLinks) {
      return false;
    }
  }

  @Override
  public void close() throws IOException {
    reader.close();
  }
}
