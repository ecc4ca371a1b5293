package io.h5matrix.spark;

import java.io.IOException;
import java.net.URI;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.hadoop.fs.BlockLocation;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;

/** Local files under the scheme {@code watched}, with counted reads, blocks and faults. */
public final class Watched extends RawLocalFileSystem {
  static final long BLOCK_BYTES = 100_000;
  static final AtomicLong BYTES_READ = new AtomicLong();

  /** Sees the target of every rename, and may refuse it. */
  static volatile Predicate<Path> allowsRename = target -> true;

  static volatile Consumer<Path> afterRename = target -> {};
  static volatile Consumer<Path> beforeCreate = created -> {};

  /** Called by Hadoop. */
  public Watched() {}

  static String path(java.nio.file.Path local) {
    return "watched://" + local;
  }

  @Override
  public URI getUri() {
    return URI.create("watched:///");
  }

  @Override
  public String getScheme() {
    return "watched";
  }

  /** The inherited one finds its permissions only under the scheme {@code file}. */
  @Override
  public FileStatus getFileStatus(Path path) throws IOException {
    FileStatus own = super.getFileStatus(path);
    return new FileStatus(
        own.getLen(), own.isDirectory(), 1, BLOCK_BYTES, own.getModificationTime(), own.getPath());
  }

  @Override
  public FSDataInputStream open(Path path, int bufferSize) throws IOException {
    return new FSDataInputStream(super.open(path, bufferSize)) {
      @Override
      public void readFully(long position, byte[] buffer, int offset, int length)
          throws IOException {
        super.readFully(position, buffer, offset, length);
        BYTES_READ.addAndGet(length);
      }
    };
  }

  /** Block {@code n} lies on the machine {@code n}. The names are never looked up. */
  @Override
  public BlockLocation[] getFileBlockLocations(FileStatus file, long start, long length) {
    var blocks =
        new BlockLocation[file.getPath().getName().startsWith("spread") ? blocks(file) : 0];
    for (int at = 0; at < blocks.length; at++) {
      String[] hosts = {Integer.toString(at)};
      blocks[at] = new BlockLocation(hosts, hosts, at * BLOCK_BYTES, BLOCK_BYTES);
    }
    return blocks;
  }

  private static int blocks(FileStatus file) {
    return (int) ((file.getLen() + BLOCK_BYTES - 1) / BLOCK_BYTES);
  }

  @Override
  public FSDataOutputStream create(Path path, boolean overwrite) throws IOException {
    beforeCreate.accept(path);
    return super.create(path, overwrite);
  }

  @Override
  public boolean rename(Path from, Path to) throws IOException {
    boolean renamed = allowsRename.test(to) && super.rename(from, to);
    afterRename.accept(to);
    return renamed;
  }
}
