package io.h5matrix.spark.internal.write;

import static io.h5matrix.spark.internal.ColumnNames.ROW_NAME;
import static io.h5matrix.spark.internal.FrameSchema.ROW;

import io.h5matrix.H5Exception;
import io.h5matrix.H5Writer;
import io.h5matrix.TableBlock;
import io.h5matrix.TableFormat;
import io.h5matrix.TableWriter;
import io.h5matrix.WriteOptions;
import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.ColumnNames;
import io.h5matrix.spark.internal.ColumnType;
import io.h5matrix.spark.internal.FrameSchema;
import io.h5matrix.spark.internal.output.OutputOptions;
import io.h5matrix.spark.internal.records.TableColumns;
import io.h5matrix.spark.internal.shuffle.NumberedFrame;
import io.h5matrix.spark.internal.shuffle.ShuffledRecords;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Writes the names and annotations of an AnnData's cells. They pass through the driver in parts.
 */
record ObsWriter(ShuffledRecords rows, TableColumns columns, OutputOptions output) {
  static final String UNNAMED_INDEX = "_index";

  /** The driver holds a whole part, so these are smaller than those that tasks write. */
  private static final long PART_BYTES = 8 << 20;

  private static final int MAX_UNDERESTIMATE = 3;

  /** The positions of the annotations, given that of the matrix. */
  private static int[] annotations(StructType schema, int matrix) {
    int row = FrameSchema.indexOf(schema, ROW);
    int names = FrameSchema.indexOf(schema, ROW_NAME);
    return IntStream.range(0, schema.size())
        .filter(at -> at != row && at != names && at != matrix)
        .toArray();
  }

  static void check(StructType schema, int matrix, OutputOptions output) {
    StructField[] fields =
        Arrays.stream(annotations(schema, matrix))
            .mapToObj(at -> schema.fields()[at])
            .toArray(StructField[]::new);
    TableColumns.of(new StructType(fields), TableFormat.ANNDATA, output);
  }

  /** Shuffles the rows, and settles the type of each column. */
  static ObsWriter of(NumberedFrame frame, int matrix, OutputOptions output, Cluster cluster) {
    StructType schema = frame.frame().schema();
    List<Column> all = FrameSchema.columnsByPosition(schema);
    // Rows without names get their numbers, as in anndata.
    int names = Math.max(0, FrameSchema.indexOf(schema, ROW_NAME));
    String index = ColumnNames.ofIndex(schema.fields()[names]).orElse(UNNAMED_INDEX);
    List<Column> picked = new ArrayList<>();
    picked.add(all.get(0));
    picked.add(all.get(names).cast(DataTypes.StringType).as(ROW_NAME, Metadata.empty()));
    Arrays.stream(annotations(schema, matrix)).mapToObj(all::get).forEach(picked::add);

    var annotated = FrameSchema.selectByPosition(frame.frame(), picked);
    ShuffledRecords rows = inSmallParts(annotated, frame.rows(), output, cluster);
    StructType stored = matrix < 0 ? rows.schema() : withoutUnusedLabels(rows);
    TableColumns columns = TableColumns.of(stored, TableFormat.ANNDATA, output).withIndex(0, index);
    return new ObsWriter(rows, TableParts.fitted(columns, rows), output);
  }

  /** The schema does not tell how long strings are, so parts that turn out large are cut again. */
  @SuppressWarnings("serial") // javac takes any subpackage of "internal" for one of the JDK's.
  private static ShuffledRecords inSmallParts(
      Dataset<Row> frame, long count, OutputOptions output, Cluster cluster) {
    Cluster small = cluster.withPartitionsOfAtMost(PART_BYTES);
    double guess = frame.schema().defaultSize();
    var rows = ShuffledRecords.of(frame, count, 1, guess, output, small);
    double rowBytes = Collections.max(rows.run((part, own) -> meanBytes(own)));
    return rowBytes > MAX_UNDERESTIMATE * guess
        ? ShuffledRecords.of(frame, count, 1, rowBytes, output, small)
        : rows;
  }

  private static double meanBytes(Iterator<InternalRow> rows) {
    var sizes = new LongSummaryStatistics();
    rows.forEachRemaining(row -> sizes.accept(((UnsafeRow) row).getSizeInBytes()));
    return sizes.getAverage();
  }

  /** A subset that anndata makes has only the categories that occur in it. */
  @SuppressWarnings("serial")
  private static StructType withoutUnusedLabels(ShuffledRecords rows) {
    StructField[] fields = rows.schema().fields().clone();
    if (Arrays.stream(fields).allMatch(field -> labelsOf(field).isEmpty())) {
      return rows.schema();
    }
    var used = new BitSet();
    rows.run((part, own) -> usedLabels(fields, own)).forEach(own -> used.or(BitSet.valueOf(own)));
    for (int column = 0, bit = 0; column < fields.length; column++) {
      StructField field = fields[column];
      List<String> kept = new ArrayList<>();
      for (String label : labelsOf(field)) {
        if (used.get(bit++)) {
          kept.add(label);
        }
      }
      if (kept.size() < labelsOf(field).size()) {
        ColumnType type = ColumnType.of(field).orElseThrow();
        var metadata =
            new MetadataBuilder().withMetadata(type.withLabels(kept, type.isOrdered()).metadata());
        ColumnNames.putRenaming(metadata, ColumnNames.stored(field), field.name());
        fields[column] =
            new StructField(field.name(), field.dataType(), field.nullable(), metadata.build());
      }
    }
    return new StructType(fields);
  }

  private static List<String> labelsOf(StructField field) {
    return ColumnType.of(field).map(ColumnType::labels).orElse(List.of());
  }

  /** A bit for each label of each column in turn. */
  private static long[] usedLabels(StructField[] fields, Iterator<InternalRow> rows) {
    List<Map<String, Integer>> bits = new ArrayList<>();
    for (int column = 0, bit = 0; column < fields.length; column++) {
      bits.add(new HashMap<>());
      for (String label : labelsOf(fields[column])) {
        bits.get(column).put(label, bit++);
      }
    }
    var used = new BitSet();
    while (rows.hasNext()) {
      InternalRow row = rows.next();
      for (int column = 0; column < fields.length; column++) {
        if (!bits.get(column).isEmpty() && !row.isNullAt(column)) {
          Object value = row.get(column, fields[column].dataType());
          Integer bit = bits.get(column).get(value.toString());
          // A label of 32 bits has fewer digits than the double in which Spark may have it.
          if (bit == null && value instanceof Double wide) {
            bit = bits.get(column).get(Float.toString(wide.floatValue()));
          }
          if (bit != null) {
            used.set(bit);
          }
        }
      }
    }
    return used.toLongArray();
  }

  /** Packing would change the types of the columns, so only its compression applies. */
  static WriteOptions filters(OutputOptions output) {
    var options = output.options().without("pack");
    return new OutputOptions(
            output.name(), output.packs() ? options.withDefault("compression", "gzip") : options)
        .filters();
  }

  /** Replaces the table of the AnnData at the root. */
  void writeTo(H5Writer out) throws H5Exception {
    TableWriter table =
        out.streamTable("/obs", columns.empty(), TableFormat.ANNDATA, filters(output).replace());
    for (Iterator<TableBlock> blocks = columns.blocks(rows.toLocalIterator()); blocks.hasNext(); ) {
      table.append(blocks.next());
    }
  }
}
