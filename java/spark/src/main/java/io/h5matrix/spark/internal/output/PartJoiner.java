package io.h5matrix.spark.internal.output;

import io.h5matrix.H5File;
import io.h5matrix.H5Writer;
import io.h5matrix.TileWriter;
import io.h5matrix.hadoop.internal.HadoopSource;
import io.h5matrix.hadoop.internal.NewFile;
import io.h5matrix.hadoop.internal.Replacement;
import io.h5matrix.internal.Distributed;
import io.h5matrix.spark.internal.Concurrently;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * Joins the tasks' parts into one file: a header, the unchanged bytes of each part, and a chunk
 * index.
 */
public final class PartJoiner {
  private static final int COPY_BYTES = 1 << 20;

  private PartJoiner() {}

  /** Writes the objects that the driver itself adds to the file. */
  @FunctionalInterface
  public interface DriverObjects {
    /** Returns the datasets whose chunks are in the parts, keyed by path. */
    Map<String, TileWriter> writeTo(H5Writer out) throws IOException;
  }

  /** Builds the file and commits it, unless the save mode forbids that by then. */
  public static void run(
      StagingFolder staging, long[] attempts, Destination destination, DriverObjects driverObjects)
      throws IOException {
    FileSystem fs = staging.fs;
    TaskFiles taskFiles = staging.taskFiles;
    boolean sync = taskFiles.output().syncs();
    List<FileStatus> parts =
        Concurrently.map(
            attempts.length, at -> fs.getFileStatus(taskFiles.path(TaskFiles.PART, attempts[at])));
    var head = new ByteArrayOutputStream();
    Path tail = taskFiles.path("tail");
    long gap = parts.stream().mapToLong(FileStatus::getLen).sum();
    NewFile.write(
        fs,
        tail,
        sync,
        index -> {
          H5Writer out =
              Distributed.calls().createAround(taskFiles.output().name(), head, gap, index);
          try {
            adopt(fs, parts, driverObjects.writeTo(out));
            out.commit();
          } finally {
            out.abort();
          }
        });

    List<Path> rest = new ArrayList<>(parts.stream().map(FileStatus::getPath).toList());
    rest.add(tail);
    try (var replacement = new Replacement(destination.fs(), destination.path())) {
      if (concatenates(fs, fs.getFileStatus(tail))) {
        // HDFS concatenates only within one folder, onto a file whose blocks are at least as large.
        Path joined = taskFiles.path("joined");
        long blockSize = parts.stream().mapToLong(FileStatus::getBlockSize).max().orElse(0);
        blockSize = Math.max(blockSize, fs.getDefaultBlockSize(joined));
        NewFile.write(fs, joined, sync, blockSize, head::writeTo);
        fs.concat(joined, rest.toArray(Path[]::new));
        staging.rename(joined, replacement.temporary());
      } else {
        replacement.writeFile(
            sync,
            out -> {
              head.writeTo(out);
              consume(fs, rest, out);
            });
      }
      if (destination.mayReplace()) {
        replacement.commit();
      }
    }
  }

  private static void adopt(FileSystem fs, List<FileStatus> parts, Map<String, TileWriter> datasets)
      throws IOException {
    long[] ends = parts.stream().mapToLong(FileStatus::getLen).toArray();
    Arrays.parallelPrefix(ends, Long::sum);
    Concurrently.map(
        parts.size(),
        at -> {
          try (H5File part = HadoopSource.open(fs, parts.get(at))) {
            for (var dataset : datasets.entrySet()) {
              // A dataset without elements has no chunks.
              if (dataset.getValue().chunkShape().isPresent()) {
                Distributed.calls()
                    .adopt(
                        dataset.getValue(),
                        part.dataset(dataset.getKey()),
                        at == 0 ? 0 : ends[at - 1]);
              }
            }
          }
          return null;
        });
  }

  /** HDFS joins files by their lists of blocks. Hadoop's local concat would overwrite the head. */
  private static boolean concatenates(FileSystem fs, FileStatus sample) {
    return "hdfs".equals(fs.getUri().getScheme())
        && !sample.isEncrypted()
        && !sample.isErasureCoded();
  }

  /** Each file is deleted once it is copied, so the join needs little more room than its result. */
  private static void consume(FileSystem fs, List<Path> files, OutputStream out)
      throws IOException {
    byte[] buffer = new byte[COPY_BYTES];
    for (Path file : files) {
      try (InputStream in = fs.open(file, COPY_BYTES)) {
        for (int count; (count = in.read(buffer)) >= 0; ) {
          out.write(buffer, 0, count);
        }
      }
      fs.delete(file, false);
    }
  }
}
