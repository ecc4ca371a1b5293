package io.h5matrix.hadoop.internal;

import java.io.Closeable;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileAlreadyExistsException;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * A file or folder that replaces whatever is at a path once it is complete.
 *
 * <p>It is built under a hidden name. Hadoop's rename does not overwrite, so the commit moves the
 * old content aside, renames the new content, and deletes the old content last. Where a stream is
 * an upload, a file goes straight to the path instead, and the commit completes the upload.
 */
public final class Replacement implements Closeable {
  /** Another writer may put something at the path between the two renames. */
  private static final int ATTEMPTS = 16;

  private final FileSystem fs;
  private final Path destination;
  private final Path temporary;
  private FSDataOutputStream upload;
  private boolean committed;

  public Replacement(FileSystem fs, Path destination) throws IOException {
    this.fs = fs;
    this.destination = fs.makeQualified(destination);
    if (this.destination.isRoot()) {
      throw new IOException(this.destination + ": the root folder cannot be replaced");
    }
    temporary = hidden("new");
    Locations.makeParent(fs, destination);
  }

  /** Replaces a path with a file of these bytes. */
  public static void write(FileSystem fs, Path path, boolean sync, NewFile.Bytes bytes)
      throws IOException {
    try (var replacement = new Replacement(fs, path)) {
      replacement.writeFile(sync, bytes);
      replacement.commit();
    }
  }

  private Path hidden(String role) {
    return Locations.temporary(destination.getParent(), role);
  }

  /** Where to build the new content, unless {@link #writeFile} supplies it. */
  public Path temporary() {
    return temporary;
  }

  /** Makes the new content a file of these bytes. */
  public void writeFile(boolean sync, NewFile.Bytes bytes) throws IOException {
    if (NewFile.isUpload(fs, destination) && !Locations.isFolder(fs, destination)) {
      upload = fs.create(destination, true);
      bytes.writeTo(upload);
    } else {
      NewFile.write(fs, temporary, sync, bytes);
    }
  }

  /** If this fails, the path has its old content, or else the exception says where that is. */
  public void commit() throws IOException {
    List<Path> displaced = new ArrayList<>();
    try {
      if (upload != null) {
        upload.close();
      } else {
        swap(displaced);
      }
    } catch (IOException | RuntimeException e) {
      if (!displaced.isEmpty()) {
        restore(displaced.get(displaced.size() - 1), e);
      }
      throw e;
    }
    committed = true;
    for (Path old : displaced) {
      Cleanup.run(old, () -> fs.delete(old, true));
    }
  }

  private void swap(List<Path> displaced) throws IOException {
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
      if (fs.exists(destination)) {
        Path aside = hidden("old");
        if (!moveAside(aside)) {
          continue;
        }
        displaced.add(aside);
      }
      if (install()) {
        return;
      }
    }
    throw cannotRename();
  }

  private IOException cannotRename() {
    return new IOException(
        Locations.name(fs, destination) + ": the new content cannot be renamed to this path");
  }

  /** An object store may fail after it has moved some of the objects, so those are moved back. */
  private boolean moveAside(Path aside) throws IOException {
    boolean moved = false;
    try {
      moved = fs.rename(destination, aside);
    } catch (FileNotFoundException e) {
      // S3A's way of saying that another writer has moved it first.
    } finally {
      if (!moved && fs.exists(aside)) {
        try {
          moveBack(fs.getFileStatus(aside), destination);
        } catch (IOException e) {
          throw new IOException(destination + ": some of the old content is at " + aside, e);
        }
        Cleanup.run(aside, () -> fs.delete(aside, true));
      }
    }
    return moved;
  }

  private void moveBack(FileStatus moved, Path home) throws IOException {
    if (moved.isDirectory()) {
      fs.mkdirs(home);
      for (FileStatus child : fs.listStatus(moved.getPath())) {
        moveBack(child, new Path(home, child.getPath().getName()));
      }
    } else if (!fs.exists(home) && !fs.rename(moved.getPath(), home)) {
      throw new IOException(moved.getPath() + " cannot be renamed to " + home);
    }
  }

  /** Returns false if it is worth trying again, as when another writer has taken the path. */
  private boolean install() throws IOException {
    if (Locations.renamesAtomically(fs)) {
      return fs.rename(temporary, destination);
    }
    boolean isFolder = Locations.isFolder(fs, temporary);
    try {
      boolean renamed = fs.rename(temporary, destination);
      if (isFolder && !renamed) {
        // Some of its files may have left it, so a second attempt would install only the others.
        throw cannotRename();
      }
      return renamed;
    } catch (FileAlreadyExistsException e) {
      return false;
    } catch (IOException | RuntimeException e) {
      Cleanup.run(destination, () -> fs.delete(destination, true));
      throw e;
    }
  }

  private void restore(Path old, Exception failure) {
    try {
      if (fs.exists(destination) || !fs.rename(old, destination)) {
        failure.addSuppressed(new IOException("the old content is at " + old));
      }
    } catch (IOException | RuntimeException e) {
      failure.addSuppressed(new IOException("the old content is at " + old, e));
    }
  }

  /** Discards the new content unless it was committed. */
  @Override
  public void close() {
    if (!committed && upload != null) {
      Cleanup.run(destination, upload::abort);
    } else if (!committed) {
      Cleanup.run(temporary, () -> fs.delete(temporary, true));
    }
  }
}
