package io.h5matrix.spark.internal.read;

import io.h5matrix.Column;
import io.h5matrix.DenseView;
import io.h5matrix.ElementType;
import io.h5matrix.H5Exception;
import io.h5matrix.H5Matrix;
import io.h5matrix.RowBlocks;
import io.h5matrix.spark.internal.ColumnType;
import io.h5matrix.spark.internal.FrameSchema;
import io.h5matrix.spark.internal.plan.Projection;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;

/** Reads every cell of a matrix, as arrays, as dense vectors, or into a column each. */
final class DenseCellReader implements CellReader {
  private final Projection projection;
  private final List<WritableColumnVector> targets;
  private final int cols;
  private final Buffer buffer;
  private final ColumnCopier copier;
  private final RowBlocks blocks;

  /** One array, as the copier takes it, and as the library fills it with a number of rows. */
  private record Buffer(Column cells, IntFunction<DenseView> view) {}

  DenseCellReader(
      H5Matrix rows,
      ColumnType type,
      List<WritableColumnVector> targets,
      Projection projection,
      String subject)
      throws H5Exception {
    this.projection = projection;
    this.targets = targets;
    cols = projection.cols();
    H5Matrix cells = projection.cellsOf(rows);
    long maxRows = BatchReader.denseRows(projection);
    long alignment = rows.rowsPerChunk();
    long height =
        Math.min(rows.rows(), maxRows < alignment ? maxRows : maxRows / alignment * alignment);
    buffer = allocate(typeToRead(type, cells.elementType()), (int) height * cols, cols);
    copier = new ColumnCopier(buffer.cells, type, projection.options().times(), subject);
    blocks = cells.rowBlocks(height);
  }

  /**
   * No view holds booleans, and the library's refusal of a misfit in a narrow view gives advice on
   * views. Such cells are read as ints, which the copier checks.
   */
  private static ElementType typeToRead(ColumnType type, ElementType stored) {
    ElementType asked =
        type.kind() == ColumnType.Kind.FLOAT16
            ? ElementType.FLOAT32
            : ElementType.valueOf(type.kind().name());
    return switch (asked) {
      case BOOL -> ElementType.INT32;
      case INT8, UINT8, INT16, UINT16 -> asked == stored ? asked : ElementType.INT32;
      default -> asked;
    };
  }

  private static Buffer allocate(ElementType type, int length, int cols) {
    boolean isUnsigned = type.name().startsWith("U");
    Buffer signed =
        switch (type) {
          case FLOAT64 -> {
            double[] cells = new double[length];
            yield new Buffer(Column.of(cells), rows -> DenseView.of(rows, cols, cells));
          }
          case FLOAT32 -> {
            float[] cells = new float[length];
            yield new Buffer(Column.of(cells), rows -> DenseView.of(rows, cols, cells));
          }
          case INT64, UINT64 -> {
            var cells = new Column.OfLongs(new long[length], isUnsigned, Optional.empty());
            yield new Buffer(cells, rows -> DenseView.of(rows, cols, cells.values()));
          }
          case INT32, UINT32 -> {
            var cells = new Column.OfInts(new int[length], isUnsigned, Optional.empty());
            yield new Buffer(cells, rows -> DenseView.of(rows, cols, cells.values()));
          }
          case INT16, UINT16 -> {
            var cells = new Column.OfShorts(new short[length], isUnsigned, Optional.empty());
            yield new Buffer(cells, rows -> DenseView.of(rows, cols, cells.values()));
          }
          default -> {
            var cells = new Column.OfBytes(new byte[length], isUnsigned, Optional.empty());
            yield new Buffer(cells, rows -> DenseView.of(rows, cols, cells.values()));
          }
        };
    return isUnsigned
        ? new Buffer(signed.cells, rows -> signed.view.apply(rows).unsigned())
        : signed;
  }

  @Override
  public int fill() throws IOException {
    blocks.next();
    int rows = (int) blocks.rows();
    DenseView view = buffer.view.apply(rows);
    if (projection.hasValues()) {
      blocks.readInto(view);
      putValues(targets.get(0), rows);
      return rows;
    }
    blocks.readInto(view.columnOrder());
    for (int col = 0; col < cols; col++) {
      targets.get(col).reserve(rows);
      copier.copy(col * rows, targets.get(col), 0, rows);
    }
    return rows;
  }

  private void putValues(WritableColumnVector column, int rows) throws IOException {
    WritableColumnVector arrays = column;
    if (projection.asVector()) {
      column.getChild(FrameSchema.VECTOR_KIND).putBytes(0, rows, (byte) 1);
      column.getChild(FrameSchema.VECTOR_SIZE).putNulls(0, rows);
      column.getChild(FrameSchema.VECTOR_INDICES).putNulls(0, rows);
      arrays = column.getChild(FrameSchema.VECTOR_NUMBERS);
    }
    copier.copy(0, CellReader.putArrays(arrays, rows, cols), 0, rows * cols);
  }

  @Override
  public void close() {
    blocks.close();
  }
}
