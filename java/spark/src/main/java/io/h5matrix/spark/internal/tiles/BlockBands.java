package io.h5matrix.spark.internal.tiles;

import io.h5matrix.CsrArray;
import io.h5matrix.DenseArray;
import io.h5matrix.DenseOrCsr;
import java.util.Arrays;
import java.util.Iterator;
import org.apache.sysds.runtime.compress.CompressedMatrixBlock;
import org.apache.sysds.runtime.data.DenseBlock;
import org.apache.sysds.runtime.data.DenseBlockFP64;
import org.apache.sysds.runtime.data.DenseBlockFP64DEDUP;
import org.apache.sysds.runtime.data.DenseBlockLFP64;
import org.apache.sysds.runtime.data.SparseBlock;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;

/**
 * Iterates over a MatrixBlock of any form in bands of consecutive rows. The bands reuse their
 * arrays, so each is valid only until the next.
 */
public final class BlockBands implements Iterator<DenseOrCsr> {
  /**
   * The most cells in a dense band, or rows plus entries in a sparse one. One row may exceed it.
   */
  private static final int MAX_BAND_SIZE = 1 << 17;

  private final MatrixBlock block;
  private final boolean allDense;
  private final int cols;
  private int row;
  private double[] values = {};
  private int[] indices = {};

  public BlockBands(MatrixBlock block, boolean allDense) {
    this.block = block;
    this.allDense = allDense;
    cols = block.getNumColumns();
  }

  @Override
  public boolean hasNext() {
    return row < block.getNumRows();
  }

  @Override
  public DenseOrCsr next() {
    boolean compressed = block instanceof CompressedMatrixBlock;
    boolean sparse = !compressed && (block.isInSparseFormat() || block.getDenseBlock() == null);
    DenseOrCsr band = sparse && !allDense ? nextSparse() : nextDense(compressed);
    row += (int) band.rows();
    return band;
  }

  private DenseArray nextDense(boolean compressed) {
    int height = Math.min(block.getNumRows() - row, Math.max(1, MAX_BAND_SIZE / Math.max(1, cols)));
    if (values.length != height * cols) {
      values = new double[height * cols];
    }
    if (compressed) {
      copy(
          CompressedMatrixBlock.getUncompressed(block.slice(row, row + height - 1)),
          0,
          height,
          values);
    } else {
      copy(block, row, height, values);
    }
    return DenseArray.wrap(height, cols, values);
  }

  /** Copies rows of an uncompressed block to the start of {@code cells}, in row-major order. */
  public static void copy(MatrixBlock source, int first, int height, double[] cells) {
    int cols = source.getNumColumns();
    DenseBlock dense = source.isInSparseFormat() ? null : source.getDenseBlock();
    SparseBlock sparse = source.isInSparseFormat() ? source.getSparseBlock() : null;
    for (int row = first, at = 0; row < first + height; row++, at += cols) {
      if (dense instanceof DenseBlockFP64 || dense instanceof DenseBlockLFP64) {
        System.arraycopy(dense.values(row), dense.pos(row), cells, at, cols);
        continue;
      }
      Arrays.fill(cells, at, at + cols, 0);
      if (dense != null) {
        copyOtherDense(dense, row, cells, at);
      } else if (size(sparse, row) > 0) {
        int[] columns = sparse.indexes(row);
        double[] entries = sparse.values(row);
        for (int entry = sparse.pos(row), end = entry + sparse.size(row); entry < end; entry++) {
          cells[at + columns[entry]] = entries[entry];
        }
      }
    }
  }

  /** Asked for one row's array, these kinds of block would convert all their rows. */
  private static void copyOtherDense(DenseBlock dense, int row, double[] cells, int at) {
    if (dense instanceof DenseBlockFP64DEDUP shared) {
      for (int run = 0; run < shared.getNrEmbsPerRow(); run++) {
        double[] values = shared.getDedupDirectly(row * shared.getNrEmbsPerRow() + run);
        if (values != null) {
          System.arraycopy(values, 0, cells, at + run * shared.getEmbSize(), shared.getEmbSize());
        }
      }
    } else {
      for (int col = 0; col < dense.getCumODims(0); col++) {
        cells[at + col] = dense.get(row, col);
      }
    }
  }

  private CsrArray nextSparse() {
    SparseBlock source = block.isInSparseFormat() ? block.getSparseBlock() : null;
    int height = 1;
    int count = size(source, row);
    while (row + height < block.getNumRows()
        && (long) height + count + size(source, row + height) < MAX_BAND_SIZE) {
      count += size(source, row + height++);
    }
    if (values.length < count) {
      values = new double[count];
      indices = new int[count];
    }
    int[] pointers = new int[height + 1];
    for (int line = 0; line < height; line++) {
      int size = size(source, row + line);
      if (size > 0) {
        int from = source.pos(row + line);
        System.arraycopy(source.indexes(row + line), from, indices, pointers[line], size);
        System.arraycopy(source.values(row + line), from, values, pointers[line], size);
      }
      pointers[line + 1] = pointers[line] + size;
    }
    return CsrArray.wrap(height, cols, pointers, indices, values);
  }

  private static int size(SparseBlock source, int row) {
    return source == null || source.isEmpty(row) ? 0 : source.size(row);
  }
}
