package io.h5matrix.spark.internal.shuffle;

import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.output.OutputOptions;
import java.io.IOException;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.Tuple2;

/**
 * Rows of any schema, shuffled so that each part receives its rows in order.
 *
 * @param schema the columns without {@code row}
 */
public record ShuffledRecords(
    RowPartitioner parts, StructType schema, OutputOptions output, JavaPairRDD<Long, byte[]> runs) {
  /**
   * Evaluates nothing yet.
   *
   * @param frame columns of a {@link NumberedFrame}, of which {@code row} is the first
   * @param alignment what the height of a part is a multiple of
   */
  @SuppressWarnings("serial") // javac takes any subpackage of "internal" for one of the JDK's.
  public static ShuffledRecords of(
      Dataset<Row> frame,
      long rows,
      long alignment,
      double rowBytes,
      OutputOptions output,
      Cluster cluster) {
    StructField[] fields = frame.schema().fields();
    var schema = new StructType(Arrays.copyOfRange(fields, 1, fields.length));
    var parts = new RowPartitioner(rows, schema.size(), alignment, Math.max(1, rowBytes), cluster);
    Dataset<Row> rowLast = NumberedFrame.withRowLast(frame);
    StructType moved = rowLast.schema();
    var runs =
        rowLast
            .queryExecution()
            .toRdd()
            .toJavaRDD()
            .mapPartitionsToPair(own -> new Runs(own, moved, parts, output));
    return new ShuffledRecords(parts, schema, output, parts.shuffle(runs));
  }

  /** What a task does with its part. A row is valid until the next one is taken. */
  @FunctionalInterface
  public interface Work<T> extends Serializable {
    public T run(int part, Iterator<InternalRow> rows) throws IOException;
  }

  /** Runs a task for each part and returns the results. Later calls reuse the shuffle's output. */
  @SuppressWarnings("serial")
  public <T> List<T> run(Work<T> work) {
    RowPartitioner all = parts;
    OutputOptions options = output;
    int fields = schema.size() + 1;
    return runs.<T>mapPartitionsWithIndex(
            (part, own) -> {
              var rows = new Records(new PartRuns(own, all, part, options), fields);
              T result = work.run(part, rows);
              // Rows that the work did not need are checked too.
              rows.forEachRemaining(row -> {});
              return Arrays.asList(result).iterator();
            },
            false)
        .collect();
  }

  /** Gives the driver all rows in order. It holds one part at a time. */
  public Iterator<InternalRow> toLocalIterator() {
    var all = new PartRuns(runs.toLocalIterator(), 0, parts.rows, parts.rows, output);
    return new Records(all, schema.size() + 1);
  }

  private record Records(PartRuns runs, int fields) implements Iterator<InternalRow> {
    @Override
    public boolean hasNext() {
      return runs.hasNext();
    }

    @Override
    public InternalRow next() {
      ByteBuffer run = runs.beginRow();
      return RecordBuffer.next(run, fields);
    }
  }

  /** Does for rows of any schema what {@link RowRuns} does for numbers. */
  private static final class Runs implements Iterator<Tuple2<Long, byte[]>> {
    private final Iterator<InternalRow> rows;
    private final RecordBuffer run;
    private final int rowField;
    private final RowPartitioner parts;
    private final OutputOptions output;
    private InternalRow ahead;

    Runs(
        Iterator<InternalRow> rows, StructType schema, RowPartitioner parts, OutputOptions output) {
      this.rows = rows;
      this.parts = parts;
      this.output = output;
      run = new RecordBuffer(schema);
      rowField = schema.size() - 1;
    }

    @Override
    public boolean hasNext() {
      if (ahead == null && rows.hasNext()) {
        ahead = rows.next();
        if (ahead.isNullAt(rowField)) {
          throw output.invalid("a row number is null");
        }
        parts.requireRow(ahead.getLong(rowField), output);
      }
      return ahead != null;
    }

    @Override
    public Tuple2<Long, byte[]> next() {
      hasNext();
      long first = ahead.getLong(rowField);
      long next = first;
      do {
        run.add(ahead);
        ahead = null;
        next++;
      } while (hasNext()
          && ahead.getLong(rowField) == next
          && !parts.startsAt(next)
          && run.size() < RowRuns.RUN_BYTES);
      return new Tuple2<>(first, run.take());
    }
  }
}
