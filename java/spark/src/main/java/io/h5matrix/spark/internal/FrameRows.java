package io.h5matrix.spark.internal;

import io.h5matrix.ElementType;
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

/** The rows of a frame, checked, and shuffled so that each part has its own in order. */
record FrameRows(
    Parts parts, long[] chunks, NumberConverter converter, JavaPairRDD<Long, byte[]> runs) {
  /** The rows from which the size of sparse ones is guessed. */
  private static final int SAMPLE = 100;

  private static final List<DataType> INTEGERS =
      List.of(DataTypes.LongType, DataTypes.IntegerType, DataTypes.ShortType, DataTypes.ByteType);

  static String rule(long rows) {
    return "the %d rows must be numbered 0 to %d".formatted(rows, rows - 1);
  }

  /** The frame is run twice: for its row numbers alone, and then in full. */
  static FrameRows of(Dataset<Row> frame, Storage storage, Cluster cluster) throws IOException {
    String cast = valuesExpression(frame.schema(), storage);
    Dataset<Row> typed = frame.selectExpr("cast(`row` as bigint) as `row`", cast + " as `values`");
    long rows = count(typed, storage);
    boolean isVector = RowValues.isVector(typed.schema().fields()[1].dataType());
    NumberConverter converter = NumberConverter.of(typed, storage);
    JavaRDD<RowValues> values =
        typed
            .queryExecution()
            .toRdd()
            .toJavaRDD()
            .map(row -> RowValues.of(row, isVector, converter));

    List<long[]> sample =
        values.map(row -> new long[] {row.row(), row.length(), row.nonZeros()}).take(SAMPLE);
    long model = sample.isEmpty() ? 0 : sample.get(0)[0];
    int cols = sample.isEmpty() ? 0 : (int) sample.get(0)[1];
    double entries = sample.stream().mapToLong(row -> row[2]).average().orElse(0);
    long[] chunks = storage.chunks(rows, cols);
    boolean sparse = storage.isSparse();
    Parts parts =
        sparse
            ? new Parts(rows, cols, 1, CsrSizes.bytes(1, Math.round(entries)), cluster)
            : new Parts(rows, cols, chunks[0], 8.0 * Math.max(1, cols), cluster);

    JavaRDD<RowValues> checked =
        values.map(
            row -> {
              if (row.row() < 0 || row.row() >= rows) {
                throw storage.refusal("there is a row %d, but %s", row.row(), rule(rows));
              }
              if (row.length() != cols) {
                throw storage.refusal(
                    "row %d has %d values, but row %d has %d",
                    row.row(), row.length(), model, cols);
              }
              return sparse ? row.withoutZeros() : row;
            });
    return new FrameRows(parts, chunks, converter, shuffled(checked, parts));
  }

  private static JavaPairRDD<Long, byte[]> shuffled(JavaRDD<RowValues> rows, Parts parts) {
    // Spark shuffles with Kryo, whatever its settings, where the class tags are primitive.
    return JavaPairRDD.<Long, byte[]>fromRDD(
            rows.mapPartitionsToPair(own -> new Runs(own, parts)).rdd(),
            ClassTag$.MODULE$.apply(long.class),
            ClassTag$.MODULE$.apply(byte[].class))
        .repartitionAndSortWithinPartitions(parts);
  }

  /** Checks the columns, and gives the expression for the values. */
  private static String valuesExpression(StructType schema, Storage storage) {
    DataType row = typeOf(schema, MatrixTable.ROW);
    DataType values = typeOf(schema, MatrixTable.VALUES);
    if (row == null || values == null || schema.size() != 2) {
      throw storage.refusal(
          "the frame must have just the columns row and values, but has %s",
          String.join(", ", schema.fieldNames()));
    }
    if (!INTEGERS.contains(row)) {
      throw storage.refusal("row must be an integer, but is %s", row.catalogString());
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
    throw storage.refusal(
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

  private static long count(Dataset<Row> frame, Storage storage) {
    Row found = frame.selectExpr("count(1)", "count(`row`)", "min(`row`)", "max(`row`)").head();
    long rows = found.getLong(0);
    if (found.getLong(1) < rows) {
      throw storage.refusal("a row number is null");
    }
    if (rows > 0 && (found.getLong(2) != 0 || found.getLong(3) != rows - 1)) {
      boolean areTooFew = found.getLong(3) - (double) found.getLong(2) < rows - 1;
      throw storage.refusal(
          "the row numbers run from %d to %d, so some are %s; %s",
          found.getLong(2), found.getLong(3), areTooFew ? "repeated" : "missing", rule(rows));
    }
    return rows;
  }

  /** What a task does with its part. */
  @FunctionalInterface
  interface Work extends Serializable {
    long run(int part, PartBands bands) throws IOException;
  }

  /** Runs a task for each part, and gives their results. The shuffle's first half runs once. */
  long[] run(Storage storage, Work work) {
    Parts all = parts;
    ElementType type = converter.type();
    return runs
        .mapPartitionsWithIndex(
            (part, own) ->
                List.of(work.run(part, new PartBands(own, all, part, type, storage))).iterator(),
            false)
        .collect()
        .stream()
        .mapToLong(Long::longValue)
        .toArray();
  }
}
