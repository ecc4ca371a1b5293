package io.h5matrix.spark.internal.read;

import io.h5matrix.CsrArray;
import io.h5matrix.H5Exception;
import io.h5matrix.H5Matrix;
import io.h5matrix.spark.internal.CsrSizes;
import io.h5matrix.spark.internal.FrameSchema;
import io.h5matrix.spark.internal.plan.Projection;
import java.util.Arrays;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;

/** Reads a sparse matrix as arrays or vectors of doubles, through a window of rows held as CSR. */
final class SparseValuesReader implements CellReader {
  /** The chunks at the edges of a window are decoded twice, so it holds several batches. */
  private static final int BATCHES_PER_WINDOW = 4;

  private final H5Matrix rows;
  private final boolean isCsc;
  private final WritableColumnVector column;
  private final Projection projection;
  private CsrArray window = CsrArray.wrap(0, 0, new int[1], new int[0], new double[0]);
  private long windowEnd;
  private int next;
  private double[] cells = {};

  SparseValuesReader(
      H5Matrix rows, boolean isCsc, WritableColumnVector column, Projection projection) {
    this.column = column;
    this.rows = rows;
    this.isCsc = isCsc;
    this.projection = projection;
  }

  @Override
  public int fill() throws H5Exception {
    if (next == window.rows()) {
      moveWindow();
    }
    int count = projection.asVector() ? putVectors() : putArrays();
    next += count;
    return count;
  }

  /** Any read of rows from CSC scans all entries, so there the window is the whole slice. */
  private void moveWindow() throws H5Exception {
    long start = windowEnd;
    long latest = Math.min(rows.rows(), start + BATCHES_PER_WINDOW * BatchReader.MAX_ROWS);
    long bytes = BATCHES_PER_WINDOW * projection.batchBytes();
    windowEnd = isCsc ? rows.rows() : CsrSizes.fit(rows, start, latest, bytes);
    window =
        projection.selection().pickColumns(rows.slice(start, windowEnd, 0, rows.cols())).readCsr();
    next = 0;
  }

  private int putArrays() {
    int count = (int) Math.min(BatchReader.denseRows(projection), window.rows() - next);
    int cols = projection.cols();
    if (cells.length < count * cols) {
      cells = new double[count * cols];
    }
    Arrays.fill(cells, 0, count * cols, 0);
    int[] pointers = window.pointers();
    for (int row = 0; row < count; row++) {
      for (int entry = pointers[next + row]; entry < pointers[next + row + 1]; entry++) {
        cells[row * cols + window.indices()[entry]] = window.values()[entry];
      }
    }
    CellReader.putArrays(column, count, cols).putDoubles(0, count * cols, cells, 0);
    return count;
  }

  private int putVectors() {
    int[] pointers = window.pointers();
    int first = pointers[next];
    long maxRows = Math.min(BatchReader.MAX_ROWS, window.rows() - next);
    int count = 1;
    while (count < maxRows
        && CsrSizes.bytes(count + 1, pointers[next + count + 1] - first)
            <= projection.batchBytes()) {
      count++;
    }
    int entries = pointers[next + count] - first;
    WritableColumnVector indices = column.getChild(FrameSchema.VECTOR_INDICES);
    WritableColumnVector numbers = column.getChild(FrameSchema.VECTOR_NUMBERS);
    column.getChild(FrameSchema.VECTOR_KIND).putBytes(0, count, (byte) 0);
    column.getChild(FrameSchema.VECTOR_SIZE).putInts(0, count, projection.cols());
    indices.arrayData().reserve(entries);
    indices.arrayData().putInts(0, entries, window.indices(), first);
    numbers.arrayData().reserve(entries);
    numbers.arrayData().putDoubles(0, entries, window.values(), first);
    for (int row = 0; row < count; row++) {
      int start = pointers[next + row];
      indices.putArray(row, start - first, pointers[next + row + 1] - start);
      numbers.putArray(row, start - first, pointers[next + row + 1] - start);
    }
    return count;
  }

  @Override
  public void close() {}
}
