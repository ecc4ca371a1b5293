package io.h5matrix.spark.internal;

import static org.apache.spark.sql.functions.col;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;

/** The names of a matrix frame's columns, and the layout of an MLlib vector in Spark's rows. */
public final class FrameSchema {
  public static final String ROW = "row";
  public static final String VALUES = "values";

  // The positions of the fields in the struct that stores an MLlib vector.
  public static final int VECTOR_KIND = 0;
  public static final int VECTOR_SIZE = 1;
  public static final int VECTOR_INDICES = 2;
  public static final int VECTOR_NUMBERS = 3;

  private FrameSchema() {}

  /** The position of the first column with this name in any case, or -1. */
  public static int indexOf(StructType schema, String name) {
    StructField[] fields = schema.fields();
    for (int at = 0; at < fields.length; at++) {
      if (fields[at].name().equalsIgnoreCase(name)) {
        return at;
      }
    }
    return -1;
  }

  /** The type of the elements of {@code values}. It is empty for decimals, which no type holds. */
  public static Optional<ColumnType> elementType(StructField values) {
    DataType type =
        values.dataType() instanceof ArrayType array ? array.elementType() : values.dataType();
    DataType numbers = type instanceof UserDefinedType<?> ? DataTypes.DoubleType : type;
    return ColumnType.of(new StructField(VALUES, numbers, false, Metadata.empty()))
        .filter(found -> found.kind().isInteger() || found.kind().isFloat());
  }

  /** The column of exactly this name, whatever characters it has. */
  public static Column column(String name) {
    return col("`" + name.replace("`", "``") + "`");
  }

  /** The columns for {@link #selectByPosition}, each with the name and metadata of its field. */
  public static List<Column> columnsByPosition(StructType schema) {
    return hasPlainNames(schema)
        ? new ArrayList<>(Arrays.stream(schema.fieldNames()).map(FrameSchema::column).toList())
        : aliases(schema);
  }

  /**
   * Selects by name where it can, since the time that Spark takes to plan aliases grows with the
   * square of their number.
   */
  public static Dataset<Row> selectByPosition(Dataset<Row> frame, List<Column> columns) {
    return (hasPlainNames(frame.schema()) ? frame : withPlaces(frame))
        .select(columns.toArray(Column[]::new));
  }

  /** Gives the columns the names and the metadata of these fields, in order. */
  public static Dataset<Row> renamed(Dataset<Row> frame, StructType schema) {
    StructField[] own = frame.schema().fields();
    StructField[] wanted = schema.fields();
    boolean isAlike =
        IntStream.range(0, own.length)
            .allMatch(
                at ->
                    own[at].name().equals(wanted[at].name())
                        && own[at].metadata().equals(wanted[at].metadata()));
    return isAlike ? frame : withPlaces(frame).select(aliases(schema).toArray(Column[]::new));
  }

  /** Spark cannot tell names apart that differ only in case. */
  private static boolean hasPlainNames(StructType schema) {
    Set<String> taken = new HashSet<>(Set.of(""));
    return Arrays.stream(schema.fieldNames())
        .allMatch(name -> taken.add(name.toLowerCase(Locale.ROOT)));
  }

  private static Dataset<Row> withPlaces(Dataset<Row> frame) {
    String[] places = new String[frame.schema().size()];
    Arrays.setAll(places, at -> "c" + at);
    return frame.toDF(places);
  }

  private static List<Column> aliases(StructType schema) {
    List<Column> columns = new ArrayList<>();
    for (StructField field : schema.fields()) {
      columns.add(col("c" + columns.size()).as(field.name(), field.metadata()));
    }
    return columns;
  }
}
