package io.h5matrix.spark.internal;

import static io.h5matrix.spark.internal.TileInput.SIDE;

import io.h5matrix.DenseView;
import io.h5matrix.ElementType;
import io.h5matrix.H5Exception;
import io.h5matrix.TileWriter;
import io.h5matrix.systemds.internal.Bands;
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
public final class TileOutput {
  private static final int CHUNK_CELLS = 1 << 17;

  private TileOutput() {}

  public static void write(
      JavaPairRDD<MatrixIndexes, MatrixBlock> tiles,
      long rows,
      long cols,
      String path,
      Options options)
      throws IOException {
    Cluster cluster = Cluster.of(JavaSparkContext.fromSparkContext(tiles.context()), options);
    Destination destination = Destination.of(path, SaveMode.Overwrite, cluster.hadoop());
    var storage = new Storage(destination.name(), options);
    if (rows < 0 || cols < 0) {
      throw storage.refusal("a matrix cannot be %d x %d", rows, cols);
    }
    if (storage.isSparse()) {
      throw storage.refusal("tiles cannot be stored as sparse; empty ones take no room as it is");
    }
    var file = new DenseFile(storage, ElementType.FLOAT64, rows, cols, chunks(storage, rows, cols));
    try (Staging staging = Staging.beside(destination, cluster, storage)) {
      Scratch scratch = staging.scratch;
      List<long[]> results =
          tiles.mapPartitions(own -> List.of(writePart(own, file, scratch)).iterator()).collect();
      requireDistinct(results, file);
      file.join(staging, results.stream().mapToLong(result -> result[0]).toArray(), destination);
    }
  }

  private static long[] chunks(Storage storage, long rows, long cols) throws H5Exception {
    long[] asked = storage.chunks(rows, cols);
    if (storage.askedChunks() == null) {
      long width = Math.max(1, Math.min(SIDE, cols));
      long height = SIDE;
      while (height % 2 == 0 && height * width > CHUNK_CELLS) {
        height /= 2;
      }
      return new long[] {height, width};
    }
    if ((rows > SIDE && SIDE % asked[0] != 0) || (cols > SIDE && SIDE % asked[1] != 0)) {
      throw storage.options().refusal("chunks", "divisors of a tile's side, " + SIDE);
    }
    return asked;
  }

  private static long tilesAlong(long extent) {
    return Math.max(1, (extent + SIDE - 1) / SIDE);
  }

  /** Gives the attempt, and then the number of each tile, counted in row order. */
  private static long[] writePart(
      Iterator<Tuple2<MatrixIndexes, MatrixBlock>> tiles, DenseFile file, Scratch scratch)
      throws IOException {
    LongStream.Builder result = LongStream.builder().add(Scratch.attempt());
    double[] cells = new double[(int) (Math.min(SIDE, file.rows()) * Math.min(SIDE, file.cols()))];
    scratch.write(
        Scratch.PART,
        out -> {
          TileWriter writer = file.declare(out);
          while (tiles.hasNext()) {
            Tuple2<MatrixIndexes, MatrixBlock> next = tiles.next();
            long down = next._1().getRowIndex() - 1;
            long across = next._1().getColumnIndex() - 1;
            MatrixBlock tile = CompressedMatrixBlock.getUncompressed(next._2());
            requireFit(tile, down, across, file);
            if (!tile.isEmptyBlock(true)) {
              Bands.copy(tile, 0, tile.getNumRows(), cells);
              var view = DenseView.of(tile.getNumRows(), tile.getNumColumns(), cells);
              writer.write(down * SIDE, across * SIDE, view);
            }
            result.add(down * tilesAlong(file.cols()) + across);
          }
        });
    return result.build().toArray();
  }

  private static void requireFit(MatrixBlock tile, long down, long across, DenseFile file) {
    if (!fits(tile.getNumRows(), down, file.rows())
        || !fits(tile.getNumColumns(), across, file.cols())) {
      throw file.storage()
          .refusal(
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

  private static void requireDistinct(List<long[]> results, DenseFile file) {
    long[] numbers =
        results.stream().flatMapToLong(own -> Arrays.stream(own).skip(1)).sorted().toArray();
    long across = tilesAlong(file.cols());
    for (int at = 1; at < numbers.length; at++) {
      if (numbers[at] == numbers[at - 1]) {
        throw file.storage()
            .refusal(
                "tile (%d, %d) is repeated", numbers[at] / across + 1, numbers[at] % across + 1);
      }
    }
  }
}
