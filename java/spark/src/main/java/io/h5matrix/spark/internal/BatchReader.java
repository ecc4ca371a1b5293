package io.h5matrix.spark.internal;

import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import java.io.IOException;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.rdd.InputFileBlockHolder;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.execution.vectorized.OnHeapColumnVector;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.UserDefinedType;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** Reads the pieces of a partition as batches of bounded size. */
final class BatchReader implements PartitionReader<ColumnarBatch> {
  /** In a batch, however small they are. */
  static final int MOST_ROWS = 1 << 14;

  private final Projection projection;
  private final Configuration hadoop;
  private final Iterator<Piece> pieces;
  private final String[] names;
  private final OnHeapColumnVector[] columns;
  private final ColumnarBatch batch;

  private StoredFile stored;
  private H5File file;
  private H5Matrix whole;

  private ValueColumn values;
  private final Map<String, LabelColumn> labels = new HashMap<>();
  private long[] edges;
  private int range;
  private long nextRow;
  private long rowsLeft;

  record Factory(Projection projection, HadoopSettings hadoop) implements PartitionReaderFactory {
    @Override
    public boolean supportColumnarReads(InputPartition partition) {
      return true;
    }

    @Override
    public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition partition) {
      Iterator<Piece> pieces = ((Planner.Partition) partition).pieces().iterator();
      return new BatchReader(projection, hadoop.toConfiguration(), pieces);
    }

    @Override
    public PartitionReader<InternalRow> createReader(InputPartition partition) {
      throw new UnsupportedOperationException("hdf5 is read in columnar batches");
    }
  }

  private BatchReader(Projection projection, Configuration hadoop, Iterator<Piece> pieces) {
    this.projection = projection;
    this.hadoop = hadoop;
    this.pieces = pieces;
    names = projection.schema().fieldNames();
    columns = new OnHeapColumnVector[names.length];
    for (int at = 0; at < names.length; at++) {
      DataType type = projection.schema().fields()[at].dataType();
      type = type instanceof UserDefinedType<?> vector ? vector.sqlType() : type;
      columns[at] = new OnHeapColumnVector(MOST_ROWS, type);
    }
    batch = new ColumnarBatch(columns);
  }

  /** How many rows a batch holds if they are dense. */
  static int denseRows(Projection projection) {
    long rows = projection.batchBytes() / 8 / Math.max(1, projection.cols());
    return (int) Math.max(1, Math.min(MOST_ROWS, rows));
  }

  @Override
  public boolean next() throws IOException {
    while (rowsLeft > 0 || pieces.hasNext()) {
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
      begin(pieces.next());
    }
    for (OnHeapColumnVector column : columns) {
      column.reset();
    }
    int count =
        values == null
            ? (int) Math.min(MOST_ROWS, rowsLeft)
            : values.fill(columns[projection.schema().fieldIndex(MatrixTable.VALUES)]);
    for (int at = 0; at < names.length; at++) {
      if (names[at].equals(MatrixTable.ROW)) {
        putRowNumbers(columns[at], count);
      } else if (labels.containsKey(names[at])) {
        labels.get(names[at]).fill(columns[at], count);
      }
    }
    batch.setNumRows(count);
    rowsLeft -= count;
    return true;
  }

  private void putRowNumbers(OnHeapColumnVector column, int count) {
    for (int at = 0; at < count; at++) {
      if (nextRow == edges[2 * range + 1]) {
        nextRow = edges[2 * ++range];
      }
      column.putLong(at, stored.firstRow() + nextRow++);
    }
  }

  private void begin(Piece piece) throws IOException {
    if (projection.readsFiles() && !piece.file().equals(stored)) {
      closeFile();
      file = piece.file().open(hadoop);
      whole = projection.selection().open(file);
    }
    stored = piece.file();
    // This is where the SQL function input_file_name looks.
    InputFileBlockHolder.set(stored.uri().toString(), 0, stored.version().length());
    edges = piece.rows().edges();
    range = 0;
    nextRow = edges[0];
    rowsLeft = piece.rows().count();
    H5Matrix rows = projection.readsFiles() ? piece.of(whole) : null;
    for (String name : names) {
      if (name.equals(MatrixTable.VALUES)) {
        closeValues();
        requireRoomForARow();
        values =
            stored.sparse()
                ? new SparseValues(rows, stored.isCsc(), projection)
                : new DenseValues(rows, projection);
      } else if (!name.equals(MatrixTable.ROW)) {
        labels.put(name, new LabelColumn(projection.label(name), rows));
      }
    }
  }

  /** Spark ends an executor whose heap runs out. A dense row is held as read and in the batch. */
  private void requireRoomForARow() throws IOException {
    boolean isDense = !stored.sparse() || !projection.asVector();
    if (isDense && projection.cols() > Runtime.getRuntime().maxMemory() / (2 * Double.BYTES)) {
      throw new IOException(
          "%s: a row of %d columns does not fit an executor's heap; transpose, or select some"
              .formatted(projection.selection().subject(file.name()), projection.cols()));
    }
  }

  @Override
  public ColumnarBatch get() {
    return batch;
  }

  private void closeValues() {
    if (values != null) {
      values.close();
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
    closeValues();
    closeFile();
  }
}
