package io.h5matrix.spark.internal.tiles;

import io.h5matrix.spark.internal.output.OutputOptions;
import io.h5matrix.spark.internal.shuffle.Band;
import io.h5matrix.spark.internal.shuffle.Numbers;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.sysds.runtime.data.SparseBlock;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;
import org.apache.sysds.runtime.matrix.data.MatrixIndexes;
import scala.Tuple2;

/**
 * Cuts tiles into strips of a few rows for the shuffle, and joins the strips that lie side by side
 * into bands of CSR. A strip is keyed by its first row. It holds its first column, and then for
 * each non-zero the row in the strip, the column in the tile and the value.
 */
record TileStrips(TileGrid grid, OutputOptions output) implements Serializable {
  private static final int ENTRY_BYTES = 2 * Integer.BYTES + Double.BYTES;

  /** Strips are kept small, because Spark checks whether to spill only after every 32 records. */
  private static final int MAX_STRIP_CELLS = 1 << 15;

  private static final int MAX_BAND_CELLS = 1 << 20;
  private static final int MAX_EMPTY_ROWS = 1 << 16;

  private int height() {
    long cols = Math.max(1, grid.cols());
    long height = Math.min(MAX_BAND_CELLS / cols, MAX_STRIP_CELLS / Math.min(grid.side(), cols));
    return (int) Math.max(1, Math.min(grid.side(), height));
  }

  /** The first strip is given even if it is empty, so that a repeated tile is noticed. */
  Iterator<Tuple2<Long, byte[]>> cut(Tuple2<MatrixIndexes, MatrixBlock> pair) {
    MatrixBlock tile = grid.checked(pair, output);
    if (tile.isEmptyBlock(true)) {
      return Collections.emptyIterator();
    }
    int height = height();
    List<Tuple2<Long, byte[]>> strips = new ArrayList<>();
    var strip = ByteBuffer.allocate(Integer.BYTES + ENTRY_BYTES * height * tile.getNumColumns());
    for (int top = 0; top < tile.getNumRows(); top += height) {
      strip.clear().putInt((int) grid.left(pair._1()));
      putEntries(tile, top, Math.min(tile.getNumRows(), top + height), strip);
      if (top == 0 || strip.position() > Integer.BYTES) {
        byte[] bytes = Arrays.copyOf(strip.array(), strip.position());
        strips.add(new Tuple2<>(grid.top(pair._1()) + top, bytes));
      }
    }
    return strips.iterator();
  }

  private static void putEntries(MatrixBlock tile, int top, int bottom, ByteBuffer strip) {
    SparseBlock sparse = tile.isInSparseFormat() ? tile.getSparseBlock() : null;
    for (int row = top; row < bottom; row++) {
      if (sparse == null) {
        for (int col = 0; col < tile.getNumColumns(); col++) {
          put(row - top, col, tile.getDenseBlock().get(row, col), strip);
        }
      } else if (!sparse.isEmpty(row)) {
        int[] columns = sparse.indexes(row);
        double[] values = sparse.values(row);
        for (int at = sparse.pos(row), end = at + sparse.size(row); at < end; at++) {
          put(row - top, columns[at], values[at], strip);
        }
      }
    }
  }

  private static void put(int row, int col, double value, ByteBuffer strip) {
    if (value != 0) {
      strip.putInt(row).putInt(col).putDouble(value);
    }
  }

  /** Gives all rows from {@code start} to {@code end}, from their strips in the order of keys. */
  Iterator<Band> join(Iterator<Tuple2<Long, byte[]>> strips, long start, long end) {
    return new Iterator<>() {
      private long row = start;
      private Tuple2<Long, byte[]> ahead = strips.hasNext() ? strips.next() : null;

      @Override
      public boolean hasNext() {
        return row < end;
      }

      @Override
      public Band next() {
        Map<Integer, byte[]> leftToRight = new TreeMap<>();
        for (;
            ahead != null && ahead._1() == row;
            ahead = strips.hasNext() ? strips.next() : null) {
          int left = ByteBuffer.wrap(ahead._2()).getInt();
          if (leftToRight.put(left, ahead._2()) != null) {
            throw TileGrid.repeated(row / grid.side(), left / grid.side(), output);
          }
        }
        long nextKey = ahead == null ? end : ahead._1();
        int rows = (int) Math.min(nextKey - row, Math.max(height(), MAX_EMPTY_ROWS));
        row += rows;
        return band(rows, leftToRight.values());
      }
    };
  }

  private Band band(int rows, Collection<byte[]> strips) {
    int[] pointers = new int[rows + 1];
    for (byte[] bytes : strips) {
      var strip = ByteBuffer.wrap(bytes);
      for (int at = Integer.BYTES; at < bytes.length; at += ENTRY_BYTES) {
        pointers[strip.getInt(at) + 1]++;
      }
    }
    for (int row = 0; row < rows; row++) {
      pointers[row + 1] += pointers[row];
    }
    int[] next = pointers.clone();
    int[] indices = new int[pointers[rows]];
    double[] values = new double[indices.length];
    for (byte[] bytes : strips) {
      var strip = ByteBuffer.wrap(bytes);
      for (int left = strip.getInt(); strip.hasRemaining(); ) {
        int at = next[strip.getInt()]++;
        indices[at] = left + strip.getInt();
        values[at] = strip.getDouble();
      }
    }
    return new Band(rows, (int) grid.cols(), pointers, indices, new Numbers.Doubles(values));
  }
}
