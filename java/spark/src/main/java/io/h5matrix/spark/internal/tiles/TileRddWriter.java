package io.h5matrix.spark.internal.tiles;

import static io.h5matrix.spark.internal.tiles.TileRddReader.SIDE;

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
import io.h5matrix.systemds.internal.BlockBands;
import java.io.IOException;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SaveMode;
import org.apache.sysds.runtime.compress.CompressedMatrixBlock;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;
import org.apache.sysds.runtime.matrix.data.MatrixIndexes;
import scala.Tuple2;

/** Writes SystemDS's tiles to one file. Chunks divide a tile, so nothing is shuffled. */
public final class TileRddWriter {
  private static final int CHUNK_CELLS = 1 << 17;

  private TileRddWriter() {}

  @SuppressWarnings("serial") // javac takes any subpackage of "internal" for one of the JDK's.
  public static void write(
      JavaPairRDD<MatrixIndexes, MatrixBlock> tiles,
      long rows,
      long cols,
      String path,
      Options options)
      throws IOException {
    Cluster cluster = Cluster.of(JavaSparkContext.fromSparkContext(tiles.context()), options);
    Destination destination = Destination.of(path, SaveMode.Overwrite, cluster.hadoop());
    var output = new OutputOptions(destination.name(), options);
    if (rows < 0 || cols < 0) {
      throw output.invalid("a matrix cannot be %d x %d", rows, cols);
    }
    if (output.isSparse()) {
      throw output.invalid("tiles cannot be stored as sparse; empty tiles take no space anyway");
    }
    var file =
        new DenseFileWriter(output, ElementType.FLOAT64, rows, cols, chunks(output, rows, cols));
    try (StagingFolder staging = StagingFolder.beside(destination, cluster, output)) {
      TaskFiles taskFiles = staging.taskFiles;
      List<long[]> results =
          tiles.mapPartitions(own -> List.of(writePart(own, file, taskFiles)).iterator()).collect();
      requireDistinct(results, file);
      file.join(staging, results.stream().mapToLong(result -> result[0]).toArray(), destination);
    }
  }

  private static long[] chunks(OutputOptions output, long rows, long cols) throws H5Exception {
    long[] asked = output.chunks(rows, cols);
    if (output.askedChunks() == null) {
      long width = Math.max(1, Math.min(SIDE, cols));
      long height = SIDE;
      while (height % 2 == 0 && height * width > CHUNK_CELLS) {
        height /= 2;
      }
      return new long[] {height, width};
    }
    if ((rows > SIDE && SIDE % asked[0] != 0) || (cols > SIDE && SIDE % asked[1] != 0)) {
      throw output.options().invalid("chunks", "divisors of a tile's side, " + SIDE);
    }
    return asked;
  }

  private static long tilesAlong(long extent) {
    return Math.max(1, (extent + SIDE - 1) / SIDE);
  }

  /** Returns the task attempt, followed by the row-major number of each tile that it wrote. */
  private static long[] writePart(
      Iterator<Tuple2<MatrixIndexes, MatrixBlock>> tiles, DenseFileWriter file, TaskFiles taskFiles)
      throws IOException {
    LongStream.Builder result = LongStream.builder().add(TaskFiles.attempt());
    double[] cells = new double[(int) (Math.min(SIDE, file.rows()) * Math.min(SIDE, file.cols()))];
    taskFiles.write(
        TaskFiles.PART,
        out -> {
          TileWriter writer = file.declare(out);
          while (tiles.hasNext()) {
            Tuple2<MatrixIndexes, MatrixBlock> next = tiles.next();
            long down = next._1().getRowIndex() - 1;
            long across = next._1().getColumnIndex() - 1;
            MatrixBlock tile = CompressedMatrixBlock.getUncompressed(next._2());
            requireFit(tile, down, across, file);
            if (!tile.isEmptyBlock(true)) {
              BlockBands.copy(tile, 0, tile.getNumRows(), cells);
              var view = DenseView.of(tile.getNumRows(), tile.getNumColumns(), cells);
              writer.write(down * SIDE, across * SIDE, view);
            }
            result.add(down * tilesAlong(file.cols()) + across);
          }
        });
    return result.build().toArray();
  }

  private static void requireFit(MatrixBlock tile, long down, long across, DenseFileWriter file) {
    if (!fits(tile.getNumRows(), down, file.rows())
        || !fits(tile.getNumColumns(), across, file.cols())) {
      throw file.output()
          .invalid(
              "tile (%d, %d) is %d x %d, which does not fit a matrix of %d x %d in tiles of %d",
              down + 1,
              across + 1,
              tile.getNumRows(),
              tile.getNumColumns(),
              file.rows(),
              file.cols(),
              SIDE);
    }
  }

  private static boolean fits(int side, long index, long extent) {
    return index >= 0
        && index < tilesAlong(extent)
        && side == Math.min(SIDE, extent - index * SIDE);
  }

  private static void requireDistinct(List<long[]> results, DenseFileWriter file) {
    long[] numbers =
        results.stream().flatMapToLong(own -> Arrays.stream(own).skip(1)).sorted().toArray();
    long across = tilesAlong(file.cols());
    for (int at = 1; at < numbers.length; at++) {
      if (numbers[at] == numbers[at - 1]) {
        throw file.output()
            .invalid(
                "tile (%d, %d) is repeated", numbers[at] / across + 1, numbers[at] % across + 1);
      }
    }
  }
}
