package io.h5matrix.spark.internal.output;

import io.h5matrix.H5File;
import io.h5matrix.H5Writer;
import io.h5matrix.OpenOptions;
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
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * Joins the tasks' parts into one file: a header, the text of any strings, the unchanged bytes of
 * each part, and a chunk index.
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

  /** Gives the joined file the chunks of a part, which lies {@code offset} bytes into the gap. */
  @FunctionalInterface
  public interface Adopter {
    void adopt(int part, H5File file, long offset) throws IOException;
  }

  /** Starts the objects of the joined file. */
  @FunctionalInterface
  public interface Outline {
    Adopter writeTo(H5Writer out) throws IOException;
  }

  /** Builds a file of tiles and commits it, unless the save mode forbids that by then. */
  public static void run(
      StagingFolder staging, long[] attempts, Destination destination, DriverObjects driverObjects)
      throws IOException {
    run(staging, attempts, part -> false, destination, out -> ofTiles(driverObjects.writeTo(out)));
  }

  private static Adopter ofTiles(Map<String, TileWriter> datasets) {
    return (part, file, offset) -> {
      for (var dataset : datasets.entrySet()) {
        // A dataset without elements has no chunks.
        if (dataset.getValue().chunkShape().isPresent()) {
          Distributed.calls().adopt(dataset.getValue(), file.dataset(dataset.getKey()), offset);
        }
      }
    };
  }

  /** As the other, for any objects. {@code hasText} says which parts came with a file of text. */
  public static void run(
      StagingFolder staging,
      long[] attempts,
      IntPredicate hasText,
      Destination destination,
      Outline outline)
      throws IOException {
    FileSystem fs = staging.fs;
    TaskFiles taskFiles = staging.taskFiles;
    boolean sync = taskFiles.output().syncs();
    List<Path> rest = new ArrayList<>();
    IntStream.range(0, attempts.length)
        .filter(hasText)
        .forEach(part -> rest.add(taskFiles.path(TaskFiles.TEXT, attempts[part])));
    int texts = rest.size();
    Arrays.stream(attempts).forEach(attempt -> rest.add(taskFiles.path(TaskFiles.PART, attempt)));
    List<FileStatus> files = Concurrently.map(rest.size(), at -> fs.getFileStatus(rest.get(at)));
    var head = new ByteArrayOutputStream();
    Path tail = taskFiles.path("tail");
    long gap = files.stream().mapToLong(FileStatus::getLen).sum();
    NewFile.write(
        fs,
        tail,
        sync,
        index -> {
          H5Writer out =
              Distributed.calls().createAround(taskFiles.output().name(), head, gap, index);
          try {
            adopt(fs, files, texts, outline.writeTo(out));
            out.commit();
          } finally {
            out.abort();
          }
        });

    rest.add(tail);
    try (var replacement = new Replacement(destination.fs(), destination.path())) {
      if (concatenates(fs, fs.getFileStatus(tail))) {
        // HDFS concatenates only within one folder, onto a file whose blocks are at least as large.
        Path joined = taskFiles.path("joined");
        long blockSize = files.stream().mapToLong(FileStatus::getBlockSize).max().orElse(0);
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

  /** The parts are the files from {@code first} on. */
  private static void adopt(FileSystem fs, List<FileStatus> files, int first, Adopter adopter)
      throws IOException {
    long[] ends = files.stream().mapToLong(FileStatus::getLen).toArray();
    Arrays.parallelPrefix(ends, Long::sum);
    Concurrently.map(
        files.size() - first,
        part -> {
          FileStatus status = files.get(first + part);
          try (H5File file = HadoopSource.open(fs, status, OpenOptions.defaults())) {
            adopter.adopt(part, file, ends[first + part] - status.getLen());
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
