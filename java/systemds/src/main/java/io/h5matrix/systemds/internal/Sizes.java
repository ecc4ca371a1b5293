package io.h5matrix.systemds.internal;

import io.h5matrix.H5Matrix;
import io.h5matrix.RowBlocks;
import java.io.IOException;
import java.util.List;
import org.apache.hadoop.fs.Path;
import org.apache.sysds.hops.OptimizerUtils;

/**
 * What a file tells the compiler about a matrix or a frame. A size of -1 is unknown. SystemDS takes
 * the others for facts, and answers {@code sum(X != 0)} from them, so none may be an estimate.
 */
record Sizes(long rows, long cols, long nonZeros) {
  static final Sizes UNKNOWN = new Sizes(-1, -1, -1);

  /** Counting this many rows and stored entries takes a few milliseconds. */
  private static final long ALWAYS_COUNTED = 1 << 18;

  /** Counting this many takes about as long as starting Spark. */
  private static final long MOST_COUNTED = 1 << 27;

  private static final int ENTRY_BYTES = Integer.BYTES + Double.BYTES;

  /** They are unknown if the file cannot be read. The read, if it ever runs, reports why. */
  static Sizes of(String file, String dataset, boolean isFrame) {
    try {
      return isFrame ? ofTable(file, dataset) : ofMatrix(file, dataset);
    } catch (IOException e) {
      return UNKNOWN;
    }
  }

  private static Sizes ofTable(String file, String dataset) throws IOException {
    var table = new FrameInput(file, dataset);
    return new Sizes(table.rows(), table.names().size(), -1);
  }

  private static Sizes ofMatrix(String file, String dataset) throws IOException {
    Path path = new Path(file);
    try (var input = new InputFiles(dataset)) {
      input.add(Engine.fileSystem(path), path);
      InputFiles.Stacked stacked = input.stack();
      long nonZeros = isWorthCounting(stacked) ? count(stacked.matrices()) : -1;
      return new Sizes(stacked.rows(), stacked.cols(), nonZeros);
    }
  }

  /** A large matrix is counted only if that can keep it on the driver. */
  private static boolean isWorthCounting(InputFiles.Stacked stacked) throws IOException {
    double work = stacked.rows();
    for (H5Matrix part : stacked.matrices()) {
      if (work > MOST_COUNTED || !part.isSparse()) {
        return false;
      }
      work += part.estimateNonZeros();
    }
    double budget = OptimizerUtils.getLocalMemBudget();
    double denseBytes = (double) stacked.rows() * stacked.cols() * Double.BYTES;
    // An operation holds its inputs and its result, so a quarter of the budget is what surely fits.
    return work <= ALWAYS_COUNTED
        || (OptimizerUtils.isHybridExecutionMode()
            && denseBytes > budget / 4
            && work <= Math.min(MOST_COUNTED, budget / ENTRY_BYTES));
  }

  /** The number of stored entries would not do: some may be zero, or repeat a position. */
  private static long count(List<H5Matrix> parts) throws IOException {
    long nonZeros = 0;
    for (H5Matrix part : parts) {
      try (RowBlocks blocks = part.csrBlocks()) {
        while (blocks.next()) {
          nonZeros += blocks.readCsr().values().length;
        }
      }
    }
    return nonZeros;
  }

  boolean hasShape() {
    return rows >= 0 && cols >= 0;
  }

  /** Fills in what is unknown. The other's non-zeros count only if its shape agrees. */
  Sizes or(Sizes other) {
    long height = rows < 0 ? other.rows : rows;
    long width = cols < 0 ? other.cols : cols;
    boolean agrees = height == other.rows && width == other.cols;
    return new Sizes(height, width, nonZeros < 0 && agrees ? other.nonZeros : nonZeros);
  }
}
