package io.h5matrix.spark.internal.plan;

import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.Concurrently;
import io.h5matrix.spark.internal.CsrSizes;
import io.h5matrix.spark.internal.SkippedFiles;
import io.h5matrix.spark.internal.input.InputFile;
import io.h5matrix.spark.internal.plan.Locality.Located;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.apache.spark.sql.connector.read.InputPartition;

/** Divides the wanted rows into partitions of bounded decoded size, in row order. */
public record PartitionPlanner(Cluster cluster, Projection projection, RowSet wanted) {
  /** The library caches a row of chunks up to this size, and decodes a larger one repeatedly. */
  private static final long MAX_CHUNK_ROW_BYTES = 64 << 20;

  /** Scattered rows are passed as an array of indices, so a slice has at most this many. */
  private static final long MAX_SCATTERED_ROWS = 1 << 22;

  /** The slices that one task reads in turn, and the machines that hold the largest. */
  public record Partition(List<FileSlice> slices, String[] preferredLocations)
      implements InputPartition {}

  public InputPartition[] plan(List<InputFile> all) throws IOException {
    SkippedFiles skipped = cluster.skippedFiles();
    List<InputFile> files = all.stream().filter(file -> rowsIn(file).ranges() > 0).toList();
    List<Double> rowBytes =
        Concurrently.map(files.size(), at -> skipped.tryRead(() -> rowBytes(files.get(at)), 1.0));
    double total = (double) openingCost() * (files.size() - 1);
    for (int at = 0; at < files.size(); at++) {
      total += bytes(files.get(at), rowsIn(files.get(at)), rowBytes.get(at));
    }
    long bound = cluster.partitionBytes(total);
    double partitions = 0;
    for (int at = 0; at < files.size(); at++) {
      InputFile file = files.get(at);
      RowSet rows = rowsIn(file);
      partitions += Math.min(rows.count(), bytes(file, rows, rowBytes.get(at)) / bound);
      Cluster.requireRoomFor(partitions, projection.selection().subject(file.path().toString()));
    }
    var locality = new Locality(cluster, projection);
    List<List<Located>> slices =
        Concurrently.map(
            files.size(),
            at ->
                skipped.tryRead(
                    () ->
                        locality.locate(files.get(at), cut(files.get(at), rowBytes.get(at), bound)),
                    List.of()));
    return combine(slices.stream().flatMap(List::stream).toList(), bound);
  }

  private long openingCost() {
    return projection.readsFiles() ? Cluster.TASK_COST_BYTES : 0;
  }

  private RowSet rowsIn(InputFile file) {
    return wanted.within(file.firstRow(), file.firstRow() + file.rows(), file.firstRow());
  }

  /** CSC is sized by its entries even if it is read as arrays, since each slice is held as CSR. */
  private boolean countsEntries(InputFile file) {
    boolean makesArrays = projection.hasValues() && !projection.asVector();
    return projection.readsData() && file.sparse() && (!makesArrays || file.isCsc());
  }

  /** What a row takes in Spark, unless that depends on the matrix's columns. */
  private double leastRowBytes() {
    return projection.hasValues() ? 1 : Math.max(1, projection.schema().defaultSize());
  }

  /** The average decoded size of a row. Unselected columns count, since they may share chunks. */
  private double rowBytes(InputFile file) throws IOException {
    return Math.max(leastRowBytes(), projection.readsData() ? storedRowBytes(file) : 0);
  }

  private double storedRowBytes(InputFile file) throws IOException {
    if (!countsEntries(file)) {
      return 8.0 * Math.max(1, Math.max(file.cols(), projection.cols()));
    }
    try (H5File open = file.open(cluster.hadoop())) {
      RowSet rows = rowsIn(file);
      H5Matrix whole = projection.selection().open(open);
      return file.isCsc()
          ? CsrSizes.bytes(whole, 0, file.rows()) / file.rows()
          : averageOf(whole, rows.first(), rows.end());
    }
  }

  private static double averageOf(H5Matrix whole, long start, long end) throws IOException {
    double bytes = 0;
    for (long row = start; row < end; row += MAX_SCATTERED_ROWS) {
      bytes += CsrSizes.bytes(whole, row, Math.min(end, row + MAX_SCATTERED_ROWS));
    }
    return bytes / (end - start);
  }

  private long alignment(InputFile file, double rowBytes) {
    boolean isCached = file.rowsPerChunk() * rowBytes <= MAX_CHUNK_ROW_BYTES;
    return projection.readsData() && !file.sparse() && isCached ? file.rowsPerChunk() : 1;
  }

  /** Each range of rows may need one more row of chunks to be decoded. */
  private double bytes(InputFile file, RowSet rows, double rowBytes) {
    double decoded = rows.count() + (rows.ranges() - 1.0) * (alignment(file, rowBytes) - 1);
    return Math.min(rows.end() - rows.first(), decoded) * rowBytes;
  }

  private List<FileSlice> cut(InputFile file, double rowBytes, long bound) throws IOException {
    RowSet rows = rowsIn(file);
    long alignment = alignment(file, rowBytes);
    long maxRows = (long) (bound / rowBytes);
    maxRows = rows.ranges() > 1 ? Math.min(maxRows, MAX_SCATTERED_ROWS) : maxRows;
    // A share of the total is rounded up, or the last core's remainder would make one more task.
    long chunks =
        bound < cluster.maxPartitionBytes() ? maxRows / alignment + 1 : maxRows / alignment;
    long allowed = (long) (cluster.maxPartitionBytes() / rowBytes) / alignment;
    long height = Math.max(1, Math.min(chunks, allowed)) * alignment;
    boolean isUneven = countsEntries(file) && !file.isCsc();
    double least = leastRowBytes();
    List<FileSlice> slices = new ArrayList<>();
    try (H5File open = isUneven ? file.open(cluster.hadoop()) : null) {
      H5Matrix whole = isUneven ? projection.selection().open(open) : null;
      for (long next = rows.first(); next < rows.end(); ) {
        long start = next / alignment * alignment;
        long end = start + Math.min(height, rows.end() - start);
        double each = rowBytes;
        if (isUneven) {
          end = CsrSizes.fit(whole, start, end, cluster.maxPartitionBytes());
          each = Math.max(least, CsrSizes.bytes(whole, start, end) / (end - start));
        }
        RowSet own = rows.within(start, end, 0);
        slices.add(new FileSlice(file, own, (long) bytes(file, own, each)));
        next = rows.ceiling(end);
      }
    }
    return slices;
  }

  /** Small files, and what filters leave of large ones, share a partition. */
  private InputPartition[] combine(List<Located> slices, long bound) {
    List<InputPartition> partitions = new ArrayList<>();
    for (int first = 0, end; first < slices.size(); first = end) {
      long bytes = slices.get(first).slice().bytes();
      for (end = first + 1; end < slices.size(); end++) {
        FileSlice slice = slices.get(end).slice();
        boolean isNewFile = slice.file() != slices.get(end - 1).slice().file();
        bytes += slice.bytes() + (isNewFile ? openingCost() : 0);
        if (bytes > bound) {
          break;
        }
      }
      List<Located> own = slices.subList(first, end);
      Located largest =
          own.stream().max(Comparator.comparing(one -> one.slice().bytes())).orElseThrow();
      partitions.add(new Partition(own.stream().map(Located::slice).toList(), largest.hosts()));
    }
    return partitions.toArray(InputPartition[]::new);
  }
}
