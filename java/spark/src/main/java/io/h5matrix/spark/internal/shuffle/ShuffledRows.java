package io.h5matrix.spark.internal.shuffle;

import io.h5matrix.ElementType;
import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.CsrSizes;
import io.h5matrix.spark.internal.FrameSchema;
import io.h5matrix.spark.internal.output.OutputOptions;
import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructType;

/** The rows of a frame, validated and shuffled so that each part receives its rows in order. */
public record ShuffledRows(
    RowPartitioner parts,
    long[] chunks,
    NumberConverter converter,
    JavaPairRDD<Long, byte[]> runs) {
  /** The number of rows that are sampled to estimate the size of sparse rows. */
  private static final int SAMPLE_ROWS = 100;

  /** Evaluates a sample. The full evaluation waits for {@link #run}. */
  public static ShuffledRows of(NumberedFrame numbered, OutputOptions output, Cluster cluster)
      throws IOException {
    return of(numbered.frame(), numbered.rows(), 0, output, cluster);
  }

  /** The frame has {@code row} and {@code values} of a {@link NumberedFrame}. */
  @SuppressWarnings("serial") // javac takes any subpackage of "internal" for one of the JDK's.
  public static ShuffledRows of(
      Dataset<Row> frame, long rows, int colsIfEmpty, OutputOptions output, Cluster cluster)
      throws IOException {
    String cast = valuesExpression(frame.schema(), output);
    Dataset<Row> typed = frame.selectExpr("`row`", cast + " as `values`");
    boolean isVector = RowValues.isVector(typed.schema().fields()[1].dataType());
    NumberConverter converter = NumberConverter.of(typed, output);
    JavaRDD<RowValues> values =
        typed
            .queryExecution()
            .toRdd()
            .toJavaRDD()
            .map(row -> RowValues.of(row, isVector, converter));

    List<long[]> sample =
        values.map(row -> new long[] {row.row(), row.length(), row.nonZeros()}).take(SAMPLE_ROWS);
    long model = sample.isEmpty() ? 0 : sample.get(0)[0];
    int cols = sample.isEmpty() ? colsIfEmpty : (int) sample.get(0)[1];
    double entries = sample.stream().mapToLong(row -> row[2]).average().orElse(0);
    long[] chunks = output.chunks(rows, cols);
    boolean sparse = output.isSparse();
    RowPartitioner parts =
        sparse
            ? new RowPartitioner(rows, cols, 1, CsrSizes.bytes(1, Math.round(entries)), cluster)
            : new RowPartitioner(rows, cols, chunks[0], 8.0 * Math.max(1, cols), cluster);

    JavaRDD<RowValues> checked =
        values.map(
            row -> {
              parts.requireRow(row.row(), output);
              if (row.length() != cols) {
                throw output.invalid(
                    "row %d has %d values, but row %d has %d",
                    row.row(), row.length(), model, cols);
              }
              return sparse ? row.withoutZeros() : row;
            });
    var runs = parts.shuffle(checked.mapPartitionsToPair(own -> new RowRuns(own, parts)));
    return new ShuffledRows(parts, chunks, converter, runs);
  }

  /** Refuses a frame that is no matrix, without evaluating it. */
  public static void check(StructType schema, OutputOptions output) {
    valuesExpression(schema, output);
  }

  /** Checks the columns, and returns the SQL expression that converts the values. */
  private static String valuesExpression(StructType schema, OutputOptions output) {
    int at = FrameSchema.indexOf(schema, FrameSchema.VALUES);
    if (at < 0 || schema.size() != (FrameSchema.indexOf(schema, FrameSchema.ROW) < 0 ? 1 : 2)) {
      throw output.invalid(
          "a matrix has just the column values, and perhaps row, but the frame has %s; layout=columns"
              + " writes a table, and a path that ends in .h5ad takes annotations",
          String.join(", ", schema.fieldNames()));
    }
    DataType values = schema.fields()[at].dataType();
    if (RowValues.isVector(values)) {
      return "`values`";
    }
    if (values instanceof NumericType) {
      return NumberConverter.fitsDouble(values)
          ? "array(cast(`values` as double))"
          : "array(`values`)";
    }
    if (values instanceof ArrayType array && array.elementType() instanceof NumericType) {
      return NumberConverter.fitsDouble(array.elementType())
          ? "cast(`values` as array<double>)"
          : "`values`";
    }
    throw output.invalid(
        "values must be an array of numbers, a vector or a number, but is %s",
        values.catalogString());
  }

  /** What a task does with its part. */
  @FunctionalInterface
  public interface Work extends Serializable {
    public long run(int part, PartBands bands) throws IOException;
  }

  /** Runs a task for each part and returns the results. Later calls reuse the shuffle's output. */
  public long[] run(OutputOptions output, Work work) {
    RowPartitioner all = parts;
    ElementType type = converter.type();
    return runs
        .mapPartitionsWithIndex(
            (part, own) -> {
              var rows = new PartRuns(own, all, part, output);
              var bands = new PartBands(rows, all, type, output.isSparse());
              return List.of(work.run(part, bands)).iterator();
            },
            false)
        .collect()
        .stream()
        .mapToLong(Long::longValue)
        .toArray();
  }
}
