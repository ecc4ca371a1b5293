package io.h5matrix.spark.internal.read;

import io.h5matrix.Annotation;
import io.h5matrix.Column;
import io.h5matrix.H5Exception;
import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.H5Table;
import io.h5matrix.spark.internal.ColumnType;
import io.h5matrix.spark.internal.FrameLayout;
import io.h5matrix.spark.internal.HadoopSettings;
import io.h5matrix.spark.internal.input.FrameColumn;
import io.h5matrix.spark.internal.input.FrameColumn.Origin;
import io.h5matrix.spark.internal.input.InputFile;
import io.h5matrix.spark.internal.input.StoredRows;
import io.h5matrix.spark.internal.plan.FileSlice;
import io.h5matrix.spark.internal.plan.PartitionPlanner;
import io.h5matrix.spark.internal.plan.Projection;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.rdd.InputFileBlockHolder;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.execution.vectorized.OnHeapColumnVector;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.UserDefinedType;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** Reads the file slices of one partition, as columnar batches of bounded size. */
public final class BatchReader implements PartitionReader<ColumnarBatch> {
  /** The most rows in a batch, however narrow they are. */
  static final int MAX_ROWS = 1 << 14;

  private final Projection projection;
  private final Configuration hadoop;
  private final Iterator<FileSlice> slices;
  private final OnHeapColumnVector[] columns;
  private final List<WritableColumnVector> rowNumbers;
  private final ColumnarBatch batch;

  private InputFile stored;
  private H5File file;
  private StoredRows whole;

  private CellReader cells;
  private final List<TableReader> tables = new ArrayList<>();
  private long[] edges;
  private int range;
  private long nextRow;
  private long rowsLeft;

  public record Factory(Projection projection, HadoopSettings hadoop)
      implements PartitionReaderFactory {
    @Override
    public boolean supportColumnarReads(InputPartition partition) {
      return true;
    }

    @Override
    public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition partition) {
      Iterator<FileSlice> slices = ((PartitionPlanner.Partition) partition).slices().iterator();
      return new BatchReader(projection, hadoop.toConfiguration(), slices);
    }

    @Override
    public PartitionReader<InternalRow> createReader(InputPartition partition) {
      throw new UnsupportedOperationException("hdf5 is read in columnar batches");
    }
  }

  private BatchReader(Projection projection, Configuration hadoop, Iterator<FileSlice> slices) {
    this.projection = projection;
    this.hadoop = hadoop;
    this.slices = slices;
    StructField[] fields = projection.schema().fields();
    columns = new OnHeapColumnVector[fields.length];
    for (int at = 0; at < fields.length; at++) {
      DataType type = fields[at].dataType();
      type = type instanceof UserDefinedType<?> vector ? vector.sqlType() : type;
      // There may be thousands of the others, so they grow as they are filled.
      boolean isValues = projection.columns().get(at).origin() == Origin.VALUES;
      columns[at] = new OnHeapColumnVector(isValues ? MAX_ROWS : 1, type);
    }
    rowNumbers = targetsOf(Origin.ROW);
    batch = new ColumnarBatch(columns);
  }

  /** How many rows a batch holds if they are dense. */
  static int denseRows(Projection projection) {
    long rows = projection.batchBytes() / 8 / Math.max(1, projection.cols());
    return (int) Math.max(1, Math.min(MAX_ROWS, rows));
  }

  @Override
  public boolean next() throws IOException {
    while (rowsLeft > 0 || slices.hasNext()) {
      if (projection.skippedFiles().tryRead(this::fillBatch, false)) {
        return true;
      }
      rowsLeft = 0;
      stored = null;
    }
    return false;
  }

  private boolean fillBatch() throws IOException {
    if (rowsLeft == 0) {
      begin(slices.next());
    }
    for (OnHeapColumnVector column : columns) {
      column.reset();
    }
    int count = cells == null ? (int) Math.min(MAX_ROWS, rowsLeft) : cells.fill();
    for (int at = 0; cells == null && at < tables.size(); at++) {
      count = Math.min(count, tables.get(at).rowsForBatch());
    }
    for (TableReader table : tables) {
      table.fill(count);
    }
    for (WritableColumnVector column : rowNumbers) {
      putRowNumbers(column, count);
    }
    batch.setNumRows(count);
    rowsLeft -= count;
    return true;
  }

  private void putRowNumbers(WritableColumnVector column, int count) {
    column.reserve(count);
    for (int at = 0; at < count; at++) {
      if (nextRow == edges[2 * range + 1]) {
        nextRow = edges[2 * ++range];
      }
      column.putLong(at, stored.firstRow() + nextRow++);
    }
  }

  private void begin(FileSlice slice) throws IOException {
    if (projection.readsFiles() && !slice.file().equals(stored)) {
      closeFile();
      file = slice.file().open(hadoop);
      whole = projection.open(file);
    }
    stored = slice.file();
    // This is where the SQL function input_file_name looks.
    InputFileBlockHolder.set(stored.uri().toString(), 0, stored.version().length());
    edges = slice.rows().edges();
    range = 0;
    nextRow = edges[0];
    rowsLeft = slice.rows().count();
    closeCells();
    tables.clear();
    for (Origin origin : projection.origins()) {
      switch (origin) {
        case VALUES, CELL -> cells = openCells(slice.of(whole.matrix()), origin);
        case MEMBER ->
            addTable(slice.of(projection.membersOf(whole)), origin, BatchReader::valuesOf);
        case INDEX -> addTable(slice.of(whole.index().orElseThrow()), origin, this::indexOf);
        case ANNOTATION -> {
          String[] names = columnsOf(origin).stream().map(FrameColumn::name).toArray(String[]::new);
          H5Table all = whole.annotations().orElseThrow();
          addTable(slice.of(all.selectColumns(names).withoutIndex()), origin, this::annotationsOf);
        }
        case ROW -> {}
      }
    }
  }

  private List<FrameColumn> columnsOf(Origin origin) {
    return projection.columns().stream().filter(column -> column.origin() == origin).toList();
  }

  private List<WritableColumnVector> targetsOf(Origin origin) {
    return IntStream.range(0, columns.length)
        .filter(at -> projection.columns().get(at).origin() == origin)
        .<WritableColumnVector>mapToObj(at -> columns[at])
        .toList();
  }

  private CellReader openCells(H5Matrix rows, Origin origin) throws IOException {
    requireRoomForARow();
    ColumnType type = columnsOf(origin).get(0).type();
    return stored.sparse() && origin == Origin.VALUES && type.kind() == ColumnType.Kind.FLOAT64
        ? new SparseValuesReader(rows, stored.isCsc(), targetsOf(origin).get(0), projection)
        : new DenseCellReader(rows, type, targetsOf(origin), projection, whole.subject());
  }

  private void addTable(H5Table rows, Origin origin, TableReader.Source source) {
    tables.add(
        new TableReader(
            rows, source, columnsOf(origin), targetsOf(origin), projection, whole.subject()));
  }

  private static List<Column> valuesOf(H5Table rows) throws H5Exception {
    return rows.read().columns().stream().map(Map.Entry::getValue).toList();
  }

  private List<Column> indexOf(H5Table rows) throws H5Exception {
    return List.of(
        projection.options().layout() == FrameLayout.VALUES
            ? Column.of(rows.rowNames().orElseThrow())
            : rows.read().index().orElseThrow().getValue());
  }

  /** Beside {@code values}, labels that are not strings are spelled as the library spells them. */
  private List<Column> annotationsOf(H5Table rows) throws H5Exception {
    List<Column> all = new ArrayList<>();
    for (Map.Entry<String, Column> named : rows.read().columns()) {
      Column column = named.getValue();
      if (projection.options().layout() == FrameLayout.VALUES
          && column instanceof Column.OfCategories coded
          && !(coded.labels() instanceof Column.OfStrings)
          && whole.matrix().slice(0, 0, 0, 0).rowAnnotation(named.getKey())
              instanceof Annotation.OfCategories spelled) {
        column = Column.categories(coded.codes(), Column.of(spelled.labels()), false);
      }
      all.add(column);
    }
    return all;
  }

  /**
   * Spark kills an executor that runs out of heap. A dense row is held twice: in the read buffer
   * and in the batch.
   */
  private void requireRoomForARow() throws IOException {
    boolean isDense = !stored.sparse() || !projection.asVector();
    if (isDense && projection.cols() > Runtime.getRuntime().maxMemory() / (2 * Double.BYTES)) {
      throw new IOException(
          "%s: a row of %d columns does not fit an executor's heap; use the option transpose or columns"
              .formatted(projection.selection().subject(file.name()), projection.cols()));
    }
  }

  @Override
  public ColumnarBatch get() {
    return batch;
  }

  private void closeCells() {
    if (cells != null) {
      cells.close();
    }
  }

  private void closeFile() throws IOException {
    if (file != null) {
      file.close();
    }
  }

  @Override
  public void close() throws IOException {
    InputFileBlockHolder.unset();
    closeCells();
    closeFile();
  }
}
