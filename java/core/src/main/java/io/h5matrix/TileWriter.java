package io.h5matrix;

import java.util.Objects;
import java.util.Optional;

/**
 * Takes the tiles of a dataset in any order, from any thread. It comes from {@link H5Writer#tiles},
 * and can be used until that writer is closed.
 *
 * <p>In a chunked dataset each edge of a tile must lie on the edge of a chunk or of the dataset.
 */
public final class TileWriter {
  final Handle handle;
  private final int rank;

  TileWriter(Handle handle, int rank) {
    this.handle = handle;
    this.rank = rank;
  }

  /**
   * Writes a tile of a matrix, or of a vector as one column. You may reuse its array or buffer as
   * soon as this returns.
   *
   * @param row the row of the tile's first cell
   * @param col the column of the tile's first cell
   * @param tile the cells
   * @throws H5Exception if the tile lies outside the dataset or is not aligned with its chunks, or
   *     cannot be converted or written
   */
  public void write(long row, long col, DenseView tile) throws H5Exception {
    if (rank == 1 && col == 0) {
      write(new long[] {row}, new long[] {tile.rows()}, tile);
    } else {
      write(new long[] {row, col}, new long[] {tile.rows(), tile.cols()}, tile);
    }
  }

  /**
   * Writes a tile of a dataset of any rank.
   *
   * @param start the position of the tile's first cell
   * @param shape the tile's extents
   * @param tile the cells, with one row for each index of the first axis
   * @throws H5Exception as {@link #write(long, long, DenseView)} does
   */
  public void write(long[] start, long[] shape, DenseView tile) throws H5Exception {
    Native.writeTile(handle, start, shape, Objects.requireNonNull(tile));
  }

  /**
   * Gives the shape of the chunks, with whose edges tiles must be aligned.
   *
   * @return the shape of the chunks, if there are any
   * @throws H5Exception if the writer is closed
   */
  public Optional<long[]> chunkShape() throws H5Exception {
    return Native.chunkShape(handle);
  }
}
