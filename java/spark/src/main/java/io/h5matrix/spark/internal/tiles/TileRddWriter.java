package io.h5matrix.spark.internal.tiles;

import io.h5matrix.DenseView;
import io.h5matrix.ElementType;
import io.h5matrix.H5Exception;
import io.h5matrix.TileWriter;
import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.output.Destination;
import io.h5matrix.spark.internal.output.OutputOptions;
import io.h5matrix.spark.internal.output.StagingFolder;
import io.h5matrix.spark.internal.output.TaskFiles;
import io.h5matrix.spark.internal.write.DenseFileWriter;
import java.io.IOException;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SaveMode;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;
import org.apache.sysds.runtime.matrix.data.MatrixIndexes;
import scala.Tuple2;

/** Writes SystemDS's tiles to one file. Dense chunks divide a tile, so nothing is shuffled. */
public final class TileRddWriter {
  private static final int CHUNK_CELLS = 1 << 17;

  // A task's result holds these two, and then the row-major number of each tile that it wrote.
  private static final int ATTEMPT = 0;
  private static final int NON_ZEROS = 1;

  private TileRddWriter() {}

  /** Returns the number of non-zeros. */
  public static long write(
      JavaPairRDD<MatrixIndexes, MatrixBlock> tiles, TileGrid grid, String path, Options options)
      throws IOException {
    Cluster cluster = Cluster.of(JavaSparkContext.fromSparkContext(tiles.context()), options);
    Destination destination = Destination.of(path, SaveMode.Overwrite, cluster.hadoop());
    var output = new OutputOptions(destination.name(), options);
    if (grid.rows() < 0 || grid.cols() < 0) {
      throw output.invalid("a matrix cannot be %d x %d", grid.rows(), grid.cols());
    }
    long[] chunks = chunks(output, grid);
    try (StagingFolder staging = StagingFolder.beside(destination, cluster, output)) {
      if (output.isSparse()) {
        return SparseTiles.write(tiles, grid, cluster, staging, destination);
      }
      var file = new DenseFileWriter(output, ElementType.FLOAT64, grid.rows(), grid.cols(), chunks);
      List<long[]> results = writeParts(tiles, grid, file, staging.taskFiles);
      requireDistinct(results, grid, output);
      file.join(staging, results.stream().mapToLong(own -> own[ATTEMPT]).toArray(), destination);
      return results.stream().mapToLong(own -> own[NON_ZEROS]).sum();
    }
  }

  private static long[] chunks(OutputOptions output, TileGrid grid) throws H5Exception {
    long[] asked = output.chunks(grid.rows(), grid.cols());
    int side = grid.side();
    if (output.askedChunks() == null || output.isSparse()) {
      long width = Math.max(1, Math.min(side, grid.cols()));
      long height = side;
      while (height % 2 == 0 && height * width > CHUNK_CELLS) {
        height /= 2;
      }
      return new long[] {height, width};
    }
    if ((grid.rows() > side && side % asked[0] != 0)
        || (grid.cols() > side && side % asked[1] != 0)) {
      throw output.options().invalid("chunks", "divisors of a tile's side, " + side);
    }
    return asked;
  }

  @SuppressWarnings("serial") // javac takes any subpackage of "internal" for one of the JDK's.
  private static List<long[]> writeParts(
      JavaPairRDD<MatrixIndexes, MatrixBlock> tiles,
      TileGrid grid,
      DenseFileWriter file,
      TaskFiles taskFiles) {
    return tiles
        .mapPartitions(own -> List.of(writePart(own, grid, file, taskFiles)).iterator())
        .collect();
  }

  private static long[] writePart(
      Iterator<Tuple2<MatrixIndexes, MatrixBlock>> tiles,
      TileGrid grid,
      DenseFileWriter file,
      TaskFiles taskFiles)
      throws IOException {
    long[] summary = {TaskFiles.attempt(), 0};
    LongStream.Builder numbers = LongStream.builder();
    int side = grid.side();
    double[] cells =
        new double[Math.toIntExact(Math.min(side, grid.rows()) * Math.min(side, grid.cols()))];
    taskFiles.write(
        TaskFiles.PART,
        out -> {
          TileWriter writer = file.declare(out);
          while (tiles.hasNext()) {
            Tuple2<MatrixIndexes, MatrixBlock> next = tiles.next();
            MatrixBlock tile = grid.checked(next, file.output());
            long top = grid.top(next._1());
            long left = grid.left(next._1());
            if (!tile.isEmptyBlock(true)) {
              BlockBands.copy(tile, 0, tile.getNumRows(), cells);
              writer.write(top, left, DenseView.of(tile.getNumRows(), tile.getNumColumns(), cells));
              summary[NON_ZEROS] += tile.getNonZeros();
            }
            numbers.add(top / side * grid.tilesAlong(grid.cols()) + left / side);
          }
        });
    return LongStream.concat(Arrays.stream(summary), numbers.build()).toArray();
  }

  private static void requireDistinct(List<long[]> results, TileGrid grid, OutputOptions output) {
    long[] numbers =
        results.stream()
            .flatMapToLong(own -> Arrays.stream(own).skip(NON_ZEROS + 1))
            .sorted()
            .toArray();
    long across = grid.tilesAlong(grid.cols());
    for (int at = 1; at < numbers.length; at++) {
      if (numbers[at] == numbers[at - 1]) {
        throw TileGrid.repeated(numbers[at] / across, numbers[at] % across, output);
      }
    }
  }
}
