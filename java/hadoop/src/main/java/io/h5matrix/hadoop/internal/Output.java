package io.h5matrix.hadoop.internal;

import io.h5matrix.H5Exception;
import io.h5matrix.H5Writer;
import io.h5matrix.hadoop.HadoopFiles.Content;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Writes one HDF5 file, all or nothing, by the route that suits its file system. */
public final class Output {
  private Output() {}

  /** The file replaces any file or folder at the path, as the output of Spark or SystemDS does. */
  public static void write(FileSystem fs, Path path, boolean sync, Content content)
      throws IOException {
    if (!Locations.isLocal(fs)) {
      Replacement.write(fs, path, sync, bytes(Locations.name(fs, path), content));
    } else if (Locations.local(fs, path).toFile().isDirectory()) {
      try (var replacement = new Replacement(fs, path)) {
        write(fs, replacement.temporary(), sync, content);
        replacement.commit();
      }
    } else {
      Locations.makeParent(fs, path);
      fill(H5Writer.create(Locations.local(fs, path)), sync, content);
      Locations.dropChecksums(fs, path);
    }
  }

  /**
   * Adds to an existing file, all or nothing. Hadoop's files cannot be changed in place, so unless
   * the file is local, a changed copy replaces it.
   */
  public static void add(FileSystem fs, Path path, boolean sync, Content content)
      throws IOException {
    String name = Locations.name(fs, path);
    FileStatus before = fs.getFileStatus(path);
    if (before.isDirectory()) {
      throw new IOException(name + ": this is a folder, so nothing can be added to it");
    }
    if (Locations.isLocal(fs)) {
      fill(H5Writer.open(Locations.local(fs, path)), sync, content);
      Locations.dropChecksums(fs, path);
      return;
    }
    var copy = Files.createTempFile("h5matrix-", ".h5");
    try (var replacement = new Replacement(fs, path)) {
      try (InputStream in = fs.open(path);
          OutputStream out = Files.newOutputStream(copy)) {
        in.transferTo(out);
      }
      fill(H5Writer.open(copy), false, content);
      replacement.writeFile(sync, out -> Files.copy(copy, out));
      FileStatus now = fs.getFileStatus(path);
      if (now.getLen() != before.getLen()
          || now.getModificationTime() != before.getModificationTime()) {
        throw new IOException(name + ": another writer changed the file, so nothing was added");
      }
      replacement.commit();
    } catch (H5Exception e) {
      throw new IOException(e.getMessage().replace(copy.toString(), name), e);
    } finally {
      Cleanup.run(copy, () -> Files.deleteIfExists(copy));
    }
  }

  /**
   * Writes a file that nobody reads until its writer has succeeded. On an object store it gets no
   * temporary name, because a rename there copies every byte.
   */
  public static void writeUnseen(FileSystem fs, Path path, boolean sync, Content content)
      throws IOException {
    if (Locations.renamesAtomically(fs)) {
      write(fs, path, sync, content);
    } else {
      NewFile.write(fs, path, sync, bytes(Locations.name(fs, path), content));
    }
  }

  private static NewFile.Bytes bytes(String name, Content content) {
    return out -> fill(H5Writer.create(name, out), false, content);
  }

  private static void fill(H5Writer out, boolean sync, Content content) throws IOException {
    try {
      content.writeTo(out);
      if (sync) {
        out.commit();
      } else {
        out.commitWithoutSync();
      }
    } finally {
      out.abort();
    }
  }
}
