package io.h5matrix.spark.internal.tiles;

import io.h5matrix.CsrArray;
import io.h5matrix.DenseView;
import io.h5matrix.H5Exception;
import io.h5matrix.H5Matrix;
import io.h5matrix.RowBlocks;
import java.util.Arrays;
import java.util.List;
import org.apache.sysds.runtime.data.DenseBlock;
import org.apache.sysds.runtime.data.SparseBlockCSR;
import org.apache.sysds.runtime.data.SparseBlockMCSR;
import org.apache.sysds.runtime.data.SparseRowVector;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;

/** Reads matrices of equal width, stacked by rows, straight into the arrays of a MatrixBlock. */
public final class BlockReader {
  /**
   * A CSR block holds at most 2^31 entries. This leaves a margin for an estimate that is too low.
   */
  private static final long CSR_ENTRIES = Integer.MAX_VALUE / 2;

  private BlockReader() {}

  public static MatrixBlock read(List<H5Matrix> matrices, int threads) throws H5Exception {
    List<H5Matrix> parts = matrices.stream().map(part -> part.threads(threads)).toList();
    int rows = Math.toIntExact(parts.stream().mapToLong(H5Matrix::rows).sum());
    int cols = parts.isEmpty() ? 0 : Math.toIntExact(parts.get(0).cols());
    if (rows == 0 || cols == 0) {
      return new MatrixBlock(rows, cols, true, 0);
    }
    long estimate = 0;
    for (H5Matrix part : parts) {
      estimate += part.estimateNonZeros();
    }
    MatrixBlock block;
    if (!MatrixBlock.evalSparseFormatInMemory(rows, cols, estimate, true)) {
      block = readDense(parts, rows, cols);
    } else if (parts.size() == 1 && estimate < CSR_ENTRIES) {
      CsrArray csr = parts.get(0).readCsr();
      int count = csr.values().length;
      block =
          new MatrixBlock(
              rows,
              cols,
              count,
              new SparseBlockCSR(csr.pointers(), csr.indices(), csr.values(), count));
    } else {
      requireRoom(rows + 3 * estimate, Integer.BYTES);
      var lines = new SparseBlockMCSR(rows, cols);
      block = new MatrixBlock(rows, cols, fill(lines, parts), lines);
    }
    // This converts only where the estimate was on the wrong side of SystemDS's rule.
    block.examSparsity(threads);
    return block;
  }

  /** This spares the sample that {@link #read} takes, which costs as much as a small read. */
  static MatrixBlock readDense(List<H5Matrix> parts, int rows, int cols) throws H5Exception {
    requireRoom((long) rows * cols, Double.BYTES);
    var block = new MatrixBlock(rows, cols, false);
    block.allocateDenseBlockUnsafe(rows, cols);
    block.setNonZeros(fill(block.getDenseBlock(), parts));
    return block;
  }

  /**
   * A failed allocation would end a JVM that runs with ExitOnOutOfMemoryError; this error does not.
   */
  private static void requireRoom(long count, int bytesEach) {
    if (count > Runtime.getRuntime().maxMemory() / bytesEach) {
      throw new OutOfMemoryError("the block is larger than the whole heap");
    }
  }

  /** Fills a block that may consist of several arrays, and returns the number of non-zeros. */
  public static long fill(DenseBlock target, List<H5Matrix> parts) throws H5Exception {
    long nonZeros = 0;
    int row = 0;
    for (H5Matrix part : parts) {
      int cols = (int) part.cols();
      for (long done = 0; done < part.rows(); ) {
        int height =
            (int) Math.min(part.rows() - done, target.blockSize() - row % target.blockSize());
        DenseView view =
            DenseView.of(height, cols, target.values(row)).rowOrder(target.pos(row), cols);
        nonZeros += part.slice(done, done + height, 0, cols).readInto(view);
        done += height;
        row += height;
      }
    }
    return nonZeros;
  }

  private static long fill(SparseBlockMCSR target, List<H5Matrix> parts) throws H5Exception {
    long nonZeros = 0;
    int row = 0;
    for (H5Matrix part : parts) {
      try (RowBlocks blocks = part.csrBlocks()) {
        while (blocks.next()) {
          CsrArray csr = blocks.readCsr();
          for (int line = 0; line < csr.rows(); line++, row++) {
            int from = csr.pointers()[line];
            int to = csr.pointers()[line + 1];
            if (from < to) {
              double[] values = Arrays.copyOfRange(csr.values(), from, to);
              target.set(
                  row,
                  new SparseRowVector(values, Arrays.copyOfRange(csr.indices(), from, to)),
                  false);
            }
          }
          nonZeros += csr.values().length;
        }
      }
    }
    return nonZeros;
  }
}
