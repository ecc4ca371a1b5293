package io.h5matrix.spark.internal.read;

import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.spark.internal.FrameSchema;
import io.h5matrix.spark.internal.HadoopSettings;
import io.h5matrix.spark.internal.input.InputFile;
import io.h5matrix.spark.internal.plan.FileSlice;
import io.h5matrix.spark.internal.plan.PartitionPlanner;
import io.h5matrix.spark.internal.plan.Projection;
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

/** Reads the file slices of one partition, as columnar batches of bounded size. */
public final class BatchReader implements PartitionReader<ColumnarBatch> {
  /** The most rows in a batch, however narrow they are. */
  static final int MAX_ROWS = 1 << 14;

  private final Projection projection;
  private final Configuration hadoop;
  private final Iterator<FileSlice> slices;
  private final String[] names;
  private final OnHeapColumnVector[] columns;
  private final ColumnarBatch batch;

  private InputFile stored;
  private H5File file;
  private H5Matrix whole;

  private ValuesReader values;
  private final Map<String, ExtraColumnReader> extraColumns = new HashMap<>();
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
    names = projection.schema().fieldNames();
    columns = new OnHeapColumnVector[names.length];
    for (int at = 0; at < names.length; at++) {
      DataType type = projection.schema().fields()[at].dataType();
      type = type instanceof UserDefinedType<?> vector ? vector.sqlType() : type;
      columns[at] = new OnHeapColumnVector(MAX_ROWS, type);
    }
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
    int count =
        values == null
            ? (int) Math.min(MAX_ROWS, rowsLeft)
            : values.fill(columns[projection.schema().fieldIndex(FrameSchema.VALUES)]);
    for (int at = 0; at < names.length; at++) {
      if (names[at].equals(FrameSchema.ROW)) {
        putRowNumbers(columns[at], count);
      } else if (extraColumns.containsKey(names[at])) {
        extraColumns.get(names[at]).fill(columns[at], count);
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

  private void begin(FileSlice slice) throws IOException {
    if (projection.readsFiles() && !slice.file().equals(stored)) {
      closeFile();
      file = slice.file().open(hadoop);
      whole = projection.selection().open(file);
    }
    stored = slice.file();
    // This is where the SQL function input_file_name looks.
    InputFileBlockHolder.set(stored.uri().toString(), 0, stored.version().length());
    edges = slice.rows().edges();
    range = 0;
    nextRow = edges[0];
    rowsLeft = slice.rows().count();
    H5Matrix rows = projection.readsFiles() ? slice.of(whole) : null;
    for (String name : names) {
      if (name.equals(FrameSchema.VALUES)) {
        closeValues();
        requireRoomForARow();
        values =
            stored.sparse()
                ? new SparseValuesReader(rows, stored.isCsc(), projection)
                : new DenseValuesReader(rows, projection);
      } else if (!name.equals(FrameSchema.ROW)) {
        extraColumns.put(name, new ExtraColumnReader(projection.extraColumn(name), rows));
      }
    }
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
