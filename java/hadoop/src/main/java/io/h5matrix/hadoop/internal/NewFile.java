package io.h5matrix.hadoop.internal;

import java.io.IOException;
import java.io.OutputStream;
import java.util.EnumSet;
import org.apache.hadoop.fs.CommonConfigurationKeysPublic;
import org.apache.hadoop.fs.CommonPathCapabilities;
import org.apache.hadoop.fs.CreateFlag;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsCreateModes;
import org.apache.hadoop.fs.permission.FsPermission;

/** Writes a file that does not exist yet, and syncs all of it to disk if that is wanted. */
public final class NewFile {
  private NewFile() {}

  /** Supplies the bytes of a file. */
  @FunctionalInterface
  public interface Bytes {
    void writeTo(OutputStream out) throws IOException;
  }

  /** Whether a stream is an upload, as on S3: invisible until it is closed, and durable then. */
  static boolean isUpload(FileSystem fs, Path path) throws IOException {
    return fs.hasPathCapability(path, CommonPathCapabilities.ABORTABLE_STREAM);
  }

  public static void write(FileSystem fs, Path path, boolean sync, Bytes bytes) throws IOException {
    write(fs, path, sync, fs.getDefaultBlockSize(path), bytes);
  }

  public static void write(FileSystem fs, Path path, boolean sync, long blockSize, Bytes bytes)
      throws IOException {
    boolean syncs = sync && !isUpload(fs, path);
    try (FSDataOutputStream out = create(Locations.withoutChecksums(fs), path, syncs, blockSize)) {
      bytes.writeTo(out);
      if (syncs) {
        out.hsync();
      }
    }
  }

  private static FSDataOutputStream create(FileSystem fs, Path path, boolean sync, long blockSize)
      throws IOException {
    if (!sync && blockSize == fs.getDefaultBlockSize(path)) {
      return fs.create(path, false);
    }
    // On HDFS, hsync reaches only the current block. SYNC_BLOCK syncs each block as it is closed.
    return fs.create(
        path,
        FsCreateModes.applyUMask(
            FsPermission.getFileDefault(), FsPermission.getUMask(fs.getConf())),
        sync ? EnumSet.of(CreateFlag.CREATE, CreateFlag.SYNC_BLOCK) : EnumSet.of(CreateFlag.CREATE),
        fs.getConf()
            .getInt(
                CommonConfigurationKeysPublic.IO_FILE_BUFFER_SIZE_KEY,
                CommonConfigurationKeysPublic.IO_FILE_BUFFER_SIZE_DEFAULT),
        fs.getDefaultReplication(path),
        blockSize,
        null);
  }
}
