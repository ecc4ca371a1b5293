package io.h5matrix.spark.internal;

import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.systemds.internal.BlockReader;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;
import org.apache.sysds.runtime.matrix.data.MatrixIndexes;
import scala.Tuple2;

/**
 * Reads a stack as SystemDS's tiles. Each task reads a rectangle of them at once, and cuts it up.
 */
public final class TileInput {
  public static final int SIDE = 1000;

  /** A rectangle lies on the heap whole. */
  private static final long LARGEST_RECTANGLE_BYTES = 64 << 20;

  private final Cluster cluster;
  private final Stack stack;

  private record Source(List<StoredFile> files, Selection selection, HadoopSettings hadoop)
      implements Serializable {}

  public TileInput(Cluster cluster, String path, Options options) throws IOException {
    this.cluster = cluster;
    stack = Stack.open(List.of(path), options, cluster);
  }

  public long rows() {
    return stack.rows();
  }

  public long cols() {
    return stack.cols();
  }

  public JavaPairRDD<MatrixIndexes, MatrixBlock> tiles() throws IOException {
    List<long[]> rectangles = new ArrayList<>();
    if (rows() > 0 && cols() > 0) {
      long[] shape = rectangleShape();
      Cluster.requireRoomFor(
          Math.ceil((double) rows() / shape[0]) * Math.ceil((double) cols() / shape[1]),
          stack.selection().subject(stack.files().get(0).path().toString()));
      for (long top = 0; top < rows(); top += shape[0]) {
        for (long left = 0; left < cols(); left += shape[1]) {
          long bottom = Math.min(rows(), top + shape[0]);
          rectangles.add(new long[] {top, bottom, left, Math.min(cols(), left + shape[1])});
        }
      }
    }
    var source = new Source(stack.files(), stack.selection(), cluster.broadcastHadoop());
    return cluster
        .context()
        .parallelize(rectangles, Math.max(1, rectangles.size()))
        .flatMapToPair(edges -> cut(read(source, edges), edges[0], edges[2]));
  }

  /**
   * It follows the largest file's storage: whole lines where that is sparse, and else its chunks.
   */
  private long[] rectangleShape() throws IOException {
    StoredFile model =
        stack.files().stream().reduce((a, b) -> b.rows() > a.rows() ? b : a).orElseThrow();
    double cellBytes = 8;
    if (model.sparse()) {
      try (H5File file = model.open(cluster.hadoop())) {
        double bytes = CsrSizes.bytes(stack.selection().open(file), 0, model.rows());
        cellBytes = bytes / model.rows() / model.cols();
      }
    }
    double total = cellBytes * rows() * cols();
    double cells = Math.min(LARGEST_RECTANGLE_BYTES, cluster.partitionBytes(total)) / cellBytes;
    long tall = model.isCsc() ? rows() : Math.min(model.rowsPerChunk(), (long) cells / SIDE);
    long width = wholeTiles(Math.min(cols() + SIDE - 1, cells / Math.max(SIDE, tall)));
    width = model.sparse() && !model.isCsc() ? cols() : Math.min(cols(), width);
    // A MatrixBlock counts its rows in an int, and as CSR has a pointer for each.
    return new long[] {wholeTiles(Math.min(cells / width + 1, LARGEST_RECTANGLE_BYTES / 8)), width};
  }

  private static long wholeTiles(double extent) {
    return Math.max(1, (long) extent / SIDE) * SIDE;
  }

  private static MatrixBlock read(Source source, long[] edges) throws IOException {
    Configuration hadoop = source.hadoop.toConfiguration();
    List<H5File> files = new ArrayList<>();
    try {
      List<H5Matrix> parts = new ArrayList<>();
      for (StoredFile stored : source.files) {
        long top = Math.max(0, edges[0] - stored.firstRow());
        long bottom = Math.min(stored.rows(), edges[1] - stored.firstRow());
        if (top < bottom) {
          files.add(stored.open(hadoop));
          H5Matrix whole = source.selection.open(files.get(files.size() - 1));
          parts.add(source.selection.pickColumns(whole).slice(top, bottom, edges[2], edges[3]));
        }
      }
      return BlockReader.read(parts, source.selection.threads());
    } finally {
      for (H5File file : files) {
        file.close();
      }
    }
  }

  private static Iterator<Tuple2<MatrixIndexes, MatrixBlock>> cut(
      MatrixBlock block, long firstRow, long firstCol) {
    int across = (block.getNumColumns() - 1) / SIDE + 1;
    int down = (block.getNumRows() - 1) / SIDE + 1;
    return IntStream.range(0, Math.multiplyExact(down, across))
        .mapToObj(
            number -> {
              int top = number / across * SIDE;
              int left = number % across * SIDE;
              int bottom = Math.min(block.getNumRows(), top + SIDE);
              int right = Math.min(block.getNumColumns(), left + SIDE);
              MatrixBlock tile = block.slice(top, bottom - 1, left, right - 1, new MatrixBlock());
              tile.examSparsity();
              var place =
                  new MatrixIndexes((firstRow + top) / SIDE + 1, (firstCol + left) / SIDE + 1);
              return new Tuple2<>(place, tile);
            })
        .iterator();
  }
}
