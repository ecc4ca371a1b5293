package io.h5matrix.spark.internal.read;

import io.h5matrix.DenseView;
import io.h5matrix.H5Exception;
import io.h5matrix.H5Matrix;
import io.h5matrix.RowBlocks;
import io.h5matrix.spark.internal.FrameSchema;
import io.h5matrix.spark.internal.plan.Projection;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;

/** Reads a dense matrix as arrays or as dense vectors. */
final class DenseValuesReader implements ValuesReader {
  private final RowBlocks blocks;
  private final double[] cells;
  private final int cols;
  private final boolean asVector;

  DenseValuesReader(H5Matrix rows, Projection projection) throws H5Exception {
    cols = projection.cols();
    asVector = projection.asVector();
    long maxRows = BatchReader.denseRows(projection);
    long alignment = rows.rowsPerChunk();
    long height =
        Math.min(rows.rows(), maxRows < alignment ? maxRows : maxRows / alignment * alignment);
    cells = new double[(int) height * cols];
    blocks = projection.selection().pickColumns(rows).rowBlocks(height);
  }

  @Override
  public int fill(WritableColumnVector column) throws H5Exception {
    blocks.next();
    int rows = (int) blocks.rows();
    blocks.readInto(DenseView.of(rows, cols, cells));
    if (asVector) {
      column.getChild(FrameSchema.VECTOR_KIND).putBytes(0, rows, (byte) 1);
      column.getChild(FrameSchema.VECTOR_SIZE).putNulls(0, rows);
      column.getChild(FrameSchema.VECTOR_INDICES).putNulls(0, rows);
    }
    ValuesReader.putArrays(
        asVector ? column.getChild(FrameSchema.VECTOR_NUMBERS) : column, cells, rows, cols);
    return rows;
  }

  @Override
  public void close() {
    blocks.close();
  }
}
