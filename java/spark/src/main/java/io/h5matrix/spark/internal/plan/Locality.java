package io.h5matrix.spark.internal.plan;

import io.h5matrix.H5File;
import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.Concurrently;
import io.h5matrix.spark.internal.input.InputFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Finds the machines that store the rows of a scan, so that Spark can run its tasks there. */
record Locality(Cluster cluster, Projection projection) {
  private static final int SLICES_PER_LOOKUP = 64;

  record Located(FileSlice slice, String[] hosts) {}

  /**
   * A slice is rarely longer than an HDFS block, so the block with its middle row holds most of it.
   */
  List<Located> locate(InputFile file, List<FileSlice> slices) throws IOException {
    BlockHosts hosts = projection.readsData() ? BlockHosts.of(file, cluster) : BlockHosts.NONE;
    long[] offsets = hosts.differ() ? offsetsOf(file, slices) : new long[slices.size()];
    List<Located> located = new ArrayList<>();
    for (int at = 0; at < slices.size(); at++) {
      located.add(new Located(slices.get(at), hosts.at(offsets[at]).toArray(String[]::new)));
    }
    return located;
  }

  /** Each slice costs about one read of the chunk index, so several threads share the lookups. */
  private long[] offsetsOf(InputFile file, List<FileSlice> slices) throws IOException {
    long[] rows = slices.stream().mapToLong(slice -> middle(slice.rows())).toArray();
    try (H5File open = file.open(cluster.hadoop())) {
      Projection.RowOffsets offsets = projection.rowOffsets(open);
      Concurrently.Step<long[]> lookUp =
          at -> {
            int end = Math.min(rows.length, (at + 1) * SLICES_PER_LOOKUP);
            return offsets.of(Arrays.copyOfRange(rows, at * SLICES_PER_LOOKUP, end));
          };
      return Concurrently.map((rows.length - 1) / SLICES_PER_LOOKUP + 1, lookUp).stream()
          .flatMapToLong(Arrays::stream)
          .toArray();
    }
  }

  private static long middle(RowSet rows) {
    return rows.ceiling(rows.first() + (rows.end() - rows.first()) / 2);
  }
}
