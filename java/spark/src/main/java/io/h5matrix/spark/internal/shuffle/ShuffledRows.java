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
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.reflect.ClassTag$;

/** The rows of a frame, validated and shuffled so that each part receives its rows in order. */
public record ShuffledRows(
    RowPartitioner parts,
    long[] chunks,
    NumberConverter converter,
    JavaPairRDD<Long, byte[]> runs) {
  /** The number of rows that are sampled to estimate the size of sparse rows. */
  private static final int SAMPLE_ROWS = 100;

  private static final List<DataType> INTEGERS =
      List.of(DataTypes.LongType, DataTypes.IntegerType, DataTypes.ShortType, DataTypes.ByteType);

  static String rule(long rows) {
    return "the %d rows must be numbered 0 to %d".formatted(rows, rows - 1);
  }

  /** Evaluates the row numbers and a sample. The full evaluation waits for {@link #run}. */
  @SuppressWarnings("serial") // javac takes any subpackage of "internal" for one of the JDK's.
  public static ShuffledRows of(Dataset<Row> frame, OutputOptions output, Cluster cluster)
      throws IOException {
    String cast = valuesExpression(frame.schema(), output);
    Dataset<Row> typed = frame.selectExpr("cast(`row` as bigint) as `row`", cast + " as `values`");
    long rows = count(typed, output);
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
    int cols = sample.isEmpty() ? 0 : (int) sample.get(0)[1];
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
              if (row.row() < 0 || row.row() >= rows) {
                throw output.invalid("there is a row %d, but %s", row.row(), rule(rows));
              }
              if (row.length() != cols) {
                throw output.invalid(
                    "row %d has %d values, but row %d has %d",
                    row.row(), row.length(), model, cols);
              }
              return sparse ? row.withoutZeros() : row;
            });
    return new ShuffledRows(parts, chunks, converter, shuffled(checked, parts));
  }

  private static JavaPairRDD<Long, byte[]> shuffled(JavaRDD<RowValues> rows, RowPartitioner parts) {
    // Spark shuffles with Kryo, whatever its settings, where the class tags are primitive.
    return JavaPairRDD.<Long, byte[]>fromRDD(
            rows.mapPartitionsToPair(own -> new RowRuns(own, parts)).rdd(),
            ClassTag$.MODULE$.apply(long.class),
            ClassTag$.MODULE$.apply(byte[].class))
        .repartitionAndSortWithinPartitions(parts);
  }

  /** Checks the columns, and returns the SQL expression that converts the values. */
  private static String valuesExpression(StructType schema, OutputOptions output) {
    DataType row = typeOf(schema, FrameSchema.ROW);
    DataType values = typeOf(schema, FrameSchema.VALUES);
    if (row == null || values == null || schema.size() != 2) {
      throw output.invalid(
          "the frame must have just the columns row and values, but has %s",
          String.join(", ", schema.fieldNames()));
    }
    if (!INTEGERS.contains(row)) {
      throw output.invalid("row must be an integer, but is %s", row.catalogString());
    }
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

  private static DataType typeOf(StructType schema, String column) {
    for (StructField field : schema.fields()) {
      if (field.name().equalsIgnoreCase(column)) {
        return field.dataType();
      }
    }
    return null;
  }

  private static long count(Dataset<Row> frame, OutputOptions output) {
    Row found = frame.selectExpr("count(1)", "count(`row`)", "min(`row`)", "max(`row`)").head();
    long rows = found.getLong(0);
    if (found.getLong(1) < rows) {
      throw output.invalid("a row number is null");
    }
    if (rows > 0 && (found.getLong(2) != 0 || found.getLong(3) != rows - 1)) {
      boolean areTooFew = found.getLong(3) - (double) found.getLong(2) < rows - 1;
      throw output.invalid(
          "the row numbers run from %d to %d, so some are %s; %s",
          found.getLong(2), found.getLong(3), areTooFew ? "repeated" : "missing", rule(rows));
    }
    return rows;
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
            (part, own) ->
                List.of(work.run(part, new PartBands(own, all, part, type, output))).iterator(),
            false)
        .collect()
        .stream()
        .mapToLong(Long::longValue)
        .toArray();
  }
}
