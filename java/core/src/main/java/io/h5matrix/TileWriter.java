package io.h5matrix;

import java.util.Objects;
import java.util.Optional;

/**
 * Takes the tiles of a dataset in any order, from any thread. It comes from {@link H5Writer#tiles}
 * or {@link H5Writer#update}, needs no close, and can be used until that writer is closed.
 *
 * <p>Where tiles overlap, the later one counts. Whole chunks are the cheapest, since the rest of a
 * tile waits for the commit, in memory or in a temporary file.
 */
public final class TileWriter {
  final Handle handle;

  TileWriter(Handle handle) {
    this.handle = handle;
  }

  /**
   * Writes any rectangle of a matrix, or whole rows of a dataset of another rank, such as a vector
   * as one column. You may reuse the tile's array or buffer as soon as this returns.
   *
   * @param row the row of the tile's first cell
   * @param col the column of the tile's first cell
   * @param tile the cells
   * @throws H5Exception if the tile lies outside the dataset, or cannot be converted or written
   */
  public void write(long row, long col, DenseView tile) throws H5Exception {
    Native.writeRectangle(handle, row, col, Objects.requireNonNull(tile));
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
   * Gives the shape of the chunks, along whose edges tiles are the cheapest.
   *
   * @return the shape of the chunks, if there are any
   * @throws H5Exception if the writer is closed
   */
  public Optional<long[]> chunkShape() throws H5Exception {
    return Native.chunkShape(handle);
  }
}
