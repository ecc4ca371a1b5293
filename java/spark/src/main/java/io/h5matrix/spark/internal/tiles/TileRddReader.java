package io.h5matrix.spark.internal.tiles;

import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.CsrSizes;
import io.h5matrix.spark.internal.HadoopSettings;
import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.input.InputFile;
import io.h5matrix.spark.internal.input.InputMatrix;
import io.h5matrix.spark.internal.input.Selection;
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
 * Reads a matrix as SystemDS's tiles. Each task reads a rectangle of tiles at once and splits it.
 */
public final class TileRddReader {
  public static final int SIDE = 1000;

  /** A task holds its whole rectangle on the heap. */
  private static final long MAX_RECTANGLE_BYTES = 64 << 20;

  private final Cluster cluster;
  private final InputMatrix input;

  private record Source(List<InputFile> files, Selection selection, HadoopSettings hadoop)
      implements Serializable {}

  public TileRddReader(Cluster cluster, String path, Options options) throws IOException {
    this.cluster = cluster;
    input = InputMatrix.open(List.of(path), options, cluster);
  }

  public long rows() {
    return input.rows();
  }

  public long cols() {
    return input.cols();
  }

  @SuppressWarnings("serial") // javac takes any subpackage of "internal" for one of the JDK's.
  public JavaPairRDD<MatrixIndexes, MatrixBlock> tiles() throws IOException {
    List<long[]> rectangles = new ArrayList<>();
    if (rows() > 0 && cols() > 0) {
      long[] shape = rectangleShape();
      Cluster.requireRoomFor(
          Math.ceil((double) rows() / shape[0]) * Math.ceil((double) cols() / shape[1]),
          input.selection().subject(input.files().get(0).path().toString()));
      for (long top = 0; top < rows(); top += shape[0]) {
        for (long left = 0; left < cols(); left += shape[1]) {
          long bottom = Math.min(rows(), top + shape[0]);
          rectangles.add(new long[] {top, bottom, left, Math.min(cols(), left + shape[1])});
        }
      }
    }
    var source = new Source(input.files(), input.selection(), cluster.broadcastHadoop());
    return cluster
        .context()
        .parallelize(rectangles, Math.max(1, rectangles.size()))
        .flatMapToPair(edges -> cut(read(source, edges), edges[0], edges[2]));
  }

  /**
   * Chooses a shape that suits the largest file: whole rows for CSR, whole columns for CSC, and the
   * height of a chunk for dense storage.
   */
  private long[] rectangleShape() throws IOException {
    InputFile model =
        input.files().stream().reduce((a, b) -> b.rows() > a.rows() ? b : a).orElseThrow();
    double cellBytes = 8;
    if (model.sparse()) {
      try (H5File file = model.open(cluster.hadoop())) {
        double bytes = CsrSizes.bytes(input.selection().open(file), 0, model.rows());
        cellBytes = bytes / model.rows() / model.cols();
      }
    }
    double total = cellBytes * rows() * cols();
    double cells = Math.min(MAX_RECTANGLE_BYTES, cluster.partitionBytes(total)) / cellBytes;
    long tall = model.isCsc() ? rows() : Math.min(model.rowsPerChunk(), (long) cells / SIDE);
    long width = wholeTiles(Math.min(cols() + SIDE - 1, cells / Math.max(SIDE, tall)));
    width = model.sparse() && !model.isCsc() ? cols() : Math.min(cols(), width);
    // A MatrixBlock counts its rows in an int, and as CSR has a pointer for each.
    return new long[] {wholeTiles(Math.min(cells / width + 1, MAX_RECTANGLE_BYTES / 8)), width};
  }

  private static long wholeTiles(double extent) {
    return Math.max(1, (long) extent / SIDE) * SIDE;
  }

  private static MatrixBlock read(Source source, long[] edges) throws IOException {
    Configuration hadoop = source.hadoop.toConfiguration();
    List<H5File> files = new ArrayList<>();
    try {
      List<H5Matrix> parts = new ArrayList<>();
      for (InputFile stored : source.files) {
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
