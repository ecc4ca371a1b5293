package io.h5matrix.spark.internal;

import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.internal.Distributed;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.apache.hadoop.fs.BlockLocation;
import org.apache.hadoop.fs.FileSystem;
import org.apache.spark.sql.connector.read.InputPartition;

/** Cuts the wanted rows of a stack into partitions of bounded decoded size, in row order. */
record Planner(Cluster cluster, Projection projection, RowSet wanted) {
  /** The library holds a row of chunks up to this size, and decodes a larger one repeatedly. */
  private static final long LARGEST_BAND_BYTES = 64 << 20;

  /** Scattered rows are listed one by one. */
  private static final long MOST_SCATTERED_ROWS = 1 << 22;

  private static final int PIECES_IN_A_LOOKUP = 64;

  /** Pieces that one task reads in turn, and the machines that hold the largest. */
  record Partition(List<Piece> pieces, String[] preferredLocations) implements InputPartition {}

  private record Located(Piece piece, String[] hosts) {}

  InputPartition[] plan(List<StoredFile> all) throws IOException {
    SkippedFiles skipped = cluster.skippedFiles();
    List<StoredFile> files = all.stream().filter(file -> rowsIn(file).ranges() > 0).toList();
    List<Double> rowBytes =
        Concurrently.map(files.size(), at -> skipped.tryRead(() -> rowBytes(files.get(at)), 1.0));
    double total = (double) openingCost() * (files.size() - 1);
    for (int at = 0; at < files.size(); at++) {
      total += bytes(files.get(at), rowsIn(files.get(at)), rowBytes.get(at));
    }
    long bound = cluster.partitionBytes(total);
    double partitions = 0;
    for (int at = 0; at < files.size(); at++) {
      StoredFile file = files.get(at);
      RowSet rows = rowsIn(file);
      partitions += Math.min(rows.count(), bytes(file, rows, rowBytes.get(at)) / bound);
      Cluster.requireRoomFor(partitions, projection.selection().subject(file.path().toString()));
    }
    List<List<Located>> pieces =
        Concurrently.map(
            files.size(),
            at ->
                skipped.tryRead(
                    () -> locate(files.get(at), cut(files.get(at), rowBytes.get(at), bound)),
                    List.of()));
    return pack(pieces.stream().flatMap(List::stream).toList(), bound);
  }

  private long openingCost() {
    return projection.readsFiles() ? Cluster.TASK_COST_BYTES : 0;
  }

  private RowSet rowsIn(StoredFile file) {
    return wanted.within(file.firstRow(), file.firstRow() + file.rows(), file.firstRow());
  }

  /** Stored CSC counts as sparse even where it is given dense, since each piece is a full pass. */
  private boolean countsEntries(StoredFile file) {
    return projection.hasValues() && file.sparse() && (projection.asVector() || file.isCsc());
  }

  /** On average. Columns that are not selected count, since their chunks may be decoded too. */
  private double rowBytes(StoredFile file) throws IOException {
    if (!projection.hasValues()) {
      return Math.max(1, projection.schema().defaultSize());
    }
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
    for (long row = start; row < end; row += MOST_SCATTERED_ROWS) {
      bytes += CsrSizes.bytes(whole, row, Math.min(end, row + MOST_SCATTERED_ROWS));
    }
    return bytes / (end - start);
  }

  private long grain(StoredFile file, double rowBytes) {
    boolean isHeld = file.rowsPerChunk() * rowBytes <= LARGEST_BAND_BYTES;
    return projection.hasValues() && !file.sparse() && isHeld ? file.rowsPerChunk() : 1;
  }

  /** Each range may cost a further row of chunks. */
  private double bytes(StoredFile file, RowSet rows, double rowBytes) {
    double decoded = rows.count() + (rows.ranges() - 1.0) * (grain(file, rowBytes) - 1);
    return Math.min(rows.end() - rows.first(), decoded) * rowBytes;
  }

  private List<Piece> cut(StoredFile file, double rowBytes, long bound) throws IOException {
    RowSet rows = rowsIn(file);
    long grain = grain(file, rowBytes);
    long most = (long) (bound / rowBytes);
    most = rows.ranges() > 1 ? Math.min(most, MOST_SCATTERED_ROWS) : most;
    // A share of the total is rounded up, or the last core's remainder would make one more task.
    long chunks = bound < cluster.maxPartitionBytes() ? most / grain + 1 : most / grain;
    long allowed = (long) (cluster.maxPartitionBytes() / rowBytes) / grain;
    long height = Math.max(1, Math.min(chunks, allowed)) * grain;
    boolean isUneven = countsEntries(file) && !file.isCsc();
    List<Piece> pieces = new ArrayList<>();
    try (H5File open = isUneven ? file.open(cluster.hadoop()) : null) {
      H5Matrix whole = isUneven ? projection.selection().open(open) : null;
      for (long next = rows.first(); next < rows.end(); ) {
        long start = next / grain * grain;
        long end = start + Math.min(height, rows.end() - start);
        double each = rowBytes;
        if (isUneven) {
          end = CsrSizes.fit(whole, start, end, cluster.maxPartitionBytes());
          each = CsrSizes.bytes(whole, start, end) / (end - start);
        }
        RowSet own = rows.within(start, end, 0);
        pieces.add(new Piece(file, own, (long) bytes(file, own, each)));
        next = rows.ceiling(end);
      }
    }
    return pieces;
  }

  /**
   * A piece is rarely longer than a block, so the block with its middle row holds most of it. The
   * index is read only where the blocks lie on different machines.
   */
  private List<Located> locate(StoredFile file, List<Piece> pieces) throws IOException {
    FileSystem fs = file.path().getFileSystem(cluster.hadoop());
    BlockLocation[] blocks =
        projection.hasValues()
            ? fs.getFileBlockLocations(file.path(), 0, file.version().length())
            : new BlockLocation[0];
    List<List<String>> hosts = new ArrayList<>();
    for (BlockLocation block : blocks) {
      // File systems without locality name this host for every block.
      hosts.add(
          Arrays.stream(block.getHosts()).filter(h -> !h.equals("localhost")).sorted().toList());
    }
    boolean differ = hosts.stream().distinct().count() > 1;
    long[] offsets = differ ? offsetsOf(file, pieces) : new long[pieces.size()];
    long[] starts = Arrays.stream(blocks).mapToLong(BlockLocation::getOffset).toArray();
    List<Located> located = new ArrayList<>();
    for (int at = 0; at < pieces.size(); at++) {
      int found = Arrays.binarySearch(starts, offsets[at]);
      int block = found >= 0 ? found : -found - 2;
      List<String> near = block < 0 ? List.of() : hosts.get(block);
      located.add(new Located(pieces.get(at), near.toArray(String[]::new)));
    }
    return located;
  }

  /** Each piece costs about one read of the index, so several threads share them. */
  private long[] offsetsOf(StoredFile file, List<Piece> pieces) throws IOException {
    long[] rows = pieces.stream().mapToLong(piece -> middle(piece.rows())).toArray();
    try (H5File open = file.open(cluster.hadoop())) {
      H5Matrix matrix = projection.selection().pickColumns(projection.selection().open(open));
      Concurrently.Step<long[]> lookUp =
          at -> {
            int end = Math.min(rows.length, (at + 1) * PIECES_IN_A_LOOKUP);
            return Distributed.calls()
                .rowOffsets(matrix, Arrays.copyOfRange(rows, at * PIECES_IN_A_LOOKUP, end));
          };
      return Concurrently.map((rows.length - 1) / PIECES_IN_A_LOOKUP + 1, lookUp).stream()
          .flatMapToLong(Arrays::stream)
          .toArray();
    }
  }

  private static long middle(RowSet rows) {
    return rows.ceiling(rows.first() + (rows.end() - rows.first()) / 2);
  }

  /** Small files, and what filters leave of large ones, share a partition. */
  private InputPartition[] pack(List<Located> pieces, long bound) {
    List<InputPartition> partitions = new ArrayList<>();
    for (int first = 0, end; first < pieces.size(); first = end) {
      long bytes = pieces.get(first).piece.bytes();
      for (end = first + 1; end < pieces.size(); end++) {
        Piece piece = pieces.get(end).piece;
        boolean isNewFile = piece.file() != pieces.get(end - 1).piece.file();
        bytes += piece.bytes() + (isNewFile ? openingCost() : 0);
        if (bytes > bound) {
          break;
        }
      }
      List<Located> own = pieces.subList(first, end);
      Located largest =
          own.stream().max(Comparator.comparing(one -> one.piece.bytes())).orElseThrow();
      partitions.add(new Partition(own.stream().map(Located::piece).toList(), largest.hosts));
    }
    return partitions.toArray(InputPartition[]::new);
  }
}
