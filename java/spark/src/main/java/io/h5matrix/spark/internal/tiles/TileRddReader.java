package io.h5matrix.spark.internal.tiles;

import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.internal.Distributed;
import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.Concurrently;
import io.h5matrix.spark.internal.CsrSizes;
import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.input.InputFile;
import io.h5matrix.spark.internal.input.InputMatrix;
import io.h5matrix.spark.internal.plan.BlockHosts;
import java.io.IOException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.python.PythonUtils;
import org.apache.spark.rdd.RDD;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;
import org.apache.sysds.runtime.matrix.data.MatrixIndexes;
import scala.Tuple2;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * Plans the read of a matrix as SystemDS's tiles. Each partition is a rectangle of whole tiles, so
 * nothing is shuffled.
 */
public final class TileRddReader {
  /** A task may hold its whole rectangle on the heap. */
  private static final long MAX_RECTANGLE_BYTES = 64 << 20;

  /** Roughly the heap that an empty tile takes with its key. */
  private static final double TILE_BYTES = 128;

  private final Cluster cluster;
  private final InputMatrix input;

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
  public JavaPairRDD<MatrixIndexes, MatrixBlock> tiles(int side, boolean withEmptyTiles)
      throws IOException {
    var source =
        new RectangleReader.Source(
            input.files(), input.selection(), cluster.broadcastHadoop(), side);
    JavaPairRDD<MatrixIndexes, MatrixBlock> tiles =
        nearTheirData(rectangles(side)).flatMapToPair(edges -> new RectangleReader(source, edges));
    return withEmptyTiles ? tiles : tiles.filter(tile -> tile._2().getNonZeros() > 0);
  }

  /** Each is its top, bottom, left and right edge. They come in row-major order. */
  private List<long[]> rectangles(int side) throws IOException {
    List<long[]> rectangles = new ArrayList<>();
    if (rows() > 0 && cols() > 0) {
      long[] shape = rectangleShape(side);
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
    return rectangles;
  }

  /**
   * Chooses a shape that suits the largest file: whole rows for CSR, whole columns for CSC, and the
   * height of a chunk for dense storage.
   */
  private long[] rectangleShape(int side) throws IOException {
    InputFile model =
        input.files().stream().reduce((a, b) -> b.rows() > a.rows() ? b : a).orElseThrow();
    double cellBytes = 8;
    if (model.sparse()) {
      try (H5File file = model.open(cluster.hadoop())) {
        double bytes = CsrSizes.bytes(input.selection().open(file), 0, model.rows());
        cellBytes = bytes / model.rows() / model.cols() + TILE_BYTES / side / side;
      }
    }
    double total = cellBytes * rows() * cols();
    double bound = Math.min(MAX_RECTANGLE_BYTES, cluster.partitionBytes(total));
    double cells = bound / cellBytes;
    long tall = model.isCsc() ? rows() : Math.min(model.rowsPerChunk(), (long) cells / side);
    long width = wholeTiles(Math.min(cols() + side - 1, cells / Math.max(side, tall)), side);
    width = model.sparse() && !model.isCsc() ? cols() : Math.min(cols(), width);
    // A MatrixBlock counts its rows in an int, and as CSR has a pointer for each.
    double maxHeight = Math.min(cells / width + 1, MAX_RECTANGLE_BYTES / 8);
    // Equal heights leave no small task at the end, for which all cores but one would wait.
    double evenHeight = rows() / Math.ceil(rows() / maxHeight);
    return new long[] {wholeTiles(evenHeight + side - 1, side), width};
  }

  private static long wholeTiles(double extent, int side) {
    return Math.max(1, (long) extent / side) * side;
  }

  /** Makes each rectangle a partition that prefers the machines which store its middle row. */
  private JavaRDD<long[]> nearTheirData(List<long[]> rectangles) throws IOException {
    List<InputFile> files = input.files();
    List<List<long[]>> byFile = new ArrayList<>();
    int next = 0;
    for (InputFile file : files) {
      int first = next;
      while (next < rectangles.size()
          && middle(rectangles.get(next)) < file.firstRow() + file.rows()) {
        next++;
      }
      byFile.add(rectangles.subList(first, next));
    }
    List<List<String>> hosts =
        Concurrently.map(files.size(), at -> hosts(files.get(at), byFile.get(at))).stream()
            .flatMap(List::stream)
            .toList();
    List<Object> located = new ArrayList<>();
    for (int at = 0; at < rectangles.size(); at++) {
      located.add(new Tuple2<>(rectangles.get(at), PythonUtils.toList(hosts.get(at))));
    }
    return makeRdd(located);
  }

  private static long middle(long[] edges) {
    return edges[0] + (edges[1] - edges[0]) / 2;
  }

  private List<List<String>> hosts(InputFile file, List<long[]> rectangles) throws IOException {
    if (rectangles.isEmpty()) {
      return List.of();
    }
    BlockHosts blocks = BlockHosts.of(file, cluster);
    if (!blocks.differ()) {
      return rectangles.stream().map(edges -> blocks.at(0)).toList();
    }
    try (H5File open = file.open(cluster.hadoop())) {
      H5Matrix whole = input.selection().pickColumns(input.selection().open(open));
      return Concurrently.map(
          rectangles.size(),
          at -> {
            long[] edges = rectangles.get(at);
            H5Matrix columns = whole.slice(0, whole.rows(), edges[2], edges[3]);
            long[] row = {middle(edges) - file.firstRow()};
            return blocks.at(Distributed.calls().rowOffsets(columns, row)[0]);
          });
    }
  }

  /** Spark's call takes a Seq, which is another type in each version of Scala. A List is both. */
  @SuppressWarnings("unchecked")
  private JavaRDD<long[]> makeRdd(List<Object> elementsAndHosts) {
    Method makeRdd =
        Arrays.stream(SparkContext.class.getMethods())
            .filter(method -> method.getName().equals("makeRDD") && method.getParameterCount() == 2)
            .findAny()
            .orElseThrow();
    ClassTag<long[]> tag = ClassTag$.MODULE$.apply(long[].class);
    try {
      Object rdd =
          makeRdd.invoke(cluster.context().sc(), PythonUtils.toList(elementsAndHosts), tag);
      return JavaRDD.fromRDD((RDD<long[]>) rdd, tag);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("Spark did not take the partitions", e);
    }
  }
}
