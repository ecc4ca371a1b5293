package io.h5matrix.spark.internal.plan;

import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.input.InputFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.fs.BlockLocation;
import org.apache.hadoop.fs.FileSystem;

/** The offset at which each of a file's blocks starts, and the machines that store it. */
public record BlockHosts(long[] starts, List<List<String>> hosts) {
  static final BlockHosts NONE = new BlockHosts(new long[0], List.of());

  public static BlockHosts of(InputFile file, Cluster cluster) throws IOException {
    if (file.version().length() == 0) {
      return NONE;
    }
    FileSystem fs = file.path().getFileSystem(cluster.hadoop());
    BlockLocation[] blocks = fs.getFileBlockLocations(file.path(), 0, file.version().length());
    List<List<String>> hosts = new ArrayList<>();
    for (BlockLocation block : blocks) {
      // File systems without locality name this host for every block.
      hosts.add(
          Arrays.stream(block.getHosts()).filter(h -> !h.equals("localhost")).sorted().toList());
    }
    return new BlockHosts(
        Arrays.stream(blocks).mapToLong(BlockLocation::getOffset).toArray(), hosts);
  }

  /** Only then is it worth reading the chunk index to learn an offset. */
  public boolean differ() {
    return hosts.stream().distinct().count() > 1;
  }

  /** A negative offset has no machines. */
  public List<String> at(long offset) {
    int found = Arrays.binarySearch(starts, offset);
    int block = found >= 0 ? found : -found - 2;
    return block < 0 ? List.of() : hosts.get(block);
  }
}
