package io.h5matrix.spark.internal.tiles;

import io.h5matrix.spark.internal.output.OutputOptions;
import java.io.Serializable;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.sysds.runtime.compress.CompressedMatrixBlock;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;
import org.apache.sysds.runtime.matrix.data.MatrixIndexes;
import scala.Tuple2;

/** A matrix's shape, and the side of its square tiles. SystemDS numbers them from 1. */
public record TileGrid(long rows, long cols, int side) implements Serializable {
  public static final int DEFAULT_SIDE = 1000;

  /** The smallest grid that holds these tiles. Finding it costs a pass over them. */
  @SuppressWarnings("serial") // javac takes any subpackage of "internal" for one of the JDK's.
  public static TileGrid around(JavaPairRDD<MatrixIndexes, MatrixBlock> tiles, int side) {
    long[] shape =
        tiles
            .map(
                tile ->
                    new long[] {
                      (tile._1().getRowIndex() - 1) * side + tile._2().getNumRows(),
                      (tile._1().getColumnIndex() - 1) * side + tile._2().getNumColumns()
                    })
            .fold(new long[2], (a, b) -> new long[] {Math.max(a[0], b[0]), Math.max(a[1], b[1])});
    return new TileGrid(shape[0], shape[1], side);
  }

  long top(MatrixIndexes place) {
    return (place.getRowIndex() - 1) * side;
  }

  long left(MatrixIndexes place) {
    return (place.getColumnIndex() - 1) * side;
  }

  long tilesAlong(long extent) {
    return Math.max(1, (extent + side - 1) / side);
  }

  /** Returns the tile's values uncompressed, or fails if it has no place in the grid. */
  MatrixBlock checked(Tuple2<MatrixIndexes, MatrixBlock> pair, OutputOptions output) {
    MatrixIndexes place = pair._1();
    MatrixBlock tile = CompressedMatrixBlock.getUncompressed(pair._2());
    if (!fits(tile.getNumRows(), place.getRowIndex() - 1, rows)
        || !fits(tile.getNumColumns(), place.getColumnIndex() - 1, cols)) {
      throw output.invalid(
          "tile (%d, %d) is %d x %d, which does not fit a matrix of %d x %d in tiles of %d",
          place.getRowIndex(),
          place.getColumnIndex(),
          tile.getNumRows(),
          tile.getNumColumns(),
          rows,
          cols,
          side);
    }
    return tile;
  }

  private boolean fits(int length, long index, long extent) {
    return index >= 0
        && index < tilesAlong(extent)
        && length == Math.min(side, extent - index * side);
  }

  /** The tile is counted from 0. */
  static IllegalArgumentException repeated(long down, long across, OutputOptions output) {
    return output.invalid("tile (%d, %d) is repeated", down + 1, across + 1);
  }
}
