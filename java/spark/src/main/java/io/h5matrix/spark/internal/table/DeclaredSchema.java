package io.h5matrix.spark.internal.table;

import static io.h5matrix.spark.internal.ColumnNames.ROW_NAME;
import static io.h5matrix.spark.internal.FrameSchema.ROW;
import static io.h5matrix.spark.internal.FrameSchema.VALUES;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.raise_error;
import static org.apache.spark.sql.functions.size;
import static org.apache.spark.sql.functions.when;

import io.h5matrix.spark.internal.ColumnNames;
import io.h5matrix.spark.internal.ColumnType;
import io.h5matrix.spark.internal.FrameLayout;
import io.h5matrix.spark.internal.FrameSchema;
import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.input.FrameOptions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;

/**
 * The columns that a table was created with. They are those of a query or a definition, so they may
 * lack {@code row} and have other types than a load gives. The catalog does not keep the options of
 * {@code saveAsTable}, so the columns must also tell how to read the files.
 */
record DeclaredSchema(StructType schema) {
  private boolean has(String name) {
    return FrameSchema.indexOf(schema, name) >= 0;
  }

  private int countBesides(String... names) {
    return schema.size() - (int) Arrays.stream(names).filter(this::has).count();
  }

  private StructField values() {
    return schema.fields()[FrameSchema.indexOf(schema, VALUES)];
  }

  /** Returns null for decimals, which are stored as doubles. */
  private String elementType() {
    return FrameSchema.elementType(values()).map(ColumnType::toString).orElse(null);
  }

  private boolean looksLikeMatrix() {
    DataType values = has(VALUES) ? values().dataType() : DataTypes.NullType;
    return values instanceof ArrayType
        || values instanceof UserDefinedType<?>
        || (values instanceof NumericType && countBesides(ROW, VALUES) == 0);
  }

  private Options withLayout(Options options) {
    return options.withDefault("layout", looksLikeMatrix() ? "values" : "columns");
  }

  private boolean isMatrix(Options options) {
    return FrameLayout.of(withLayout(options)) == FrameLayout.VALUES && has(VALUES);
  }

  Options forReading(Options given, boolean isOnlyObs) {
    Options options = withLayout(given);
    if (has(ROW_NAME) && (isOnlyObs || isMatrix(options))) {
      options = options.withDefault("rowNames", "true");
    }
    if (!isMatrix(options)) {
      return isOnlyObs ? options.withDefault("dataset", "/obs") : options;
    }
    if (countBesides(ROW, VALUES, ROW_NAME) > 0) {
      options = options.withDefault("obs", "*");
    }
    return options
        .with("vector", Boolean.toString(values().dataType() instanceof UserDefinedType<?>))
        .with(FrameOptions.ELEMENT_TYPE, elementType());
  }

  Options forWriting(Options given) {
    Options options = withLayout(given);
    return isMatrix(options) && !options.isOn("pack")
        ? options.withDefault("type", elementType())
        : options;
  }

  /** Whether a load gives each column under its name and in its type. */
  boolean isPartOf(StructType stored) {
    Map<String, String> types = new HashMap<>();
    Arrays.stream(stored.fields()).forEach(it -> types.put(it.name(), typeOf(it)));
    return Arrays.stream(schema.fields()).allMatch(it -> typeOf(it).equals(types.get(it.name())));
  }

  private static String typeOf(StructField field) {
    return field.dataType().catalogString();
  }

  /** For each column its position among the stored ones, or -1. */
  int[] placesIn(StructType stored) {
    Map<String, Integer> places = new HashMap<>();
    StructField[] fields = stored.fields();
    for (int at = 0; at < fields.length; at++) {
      places.putIfAbsent(fields[at].name().toLowerCase(Locale.ROOT), at);
    }
    return Arrays.stream(schema.fields())
        .mapToInt(
            field ->
                places.getOrDefault(
                    field.name().toLowerCase(Locale.ROOT),
                    places.getOrDefault(memberOfIndex(field).toLowerCase(Locale.ROOT), -1)))
        .toArray();
  }

  /** A compound has no index, so one that was read from a data frame is stored as a member. */
  private static String memberOfIndex(StructField field) {
    return ColumnNames.ofIndex(field).orElse(field.name()).replaceFirst("^_index$", "index");
  }

  /** Picks these columns from a loaded frame, and converts them. */
  Dataset<Row> from(Dataset<Row> loaded, String table) {
    StructField[] stored = loaded.schema().fields();
    List<Column> all = FrameSchema.columnsByPosition(loaded.schema());
    int[] places = placesIn(loaded.schema());
    List<Column> columns = new ArrayList<>();
    for (StructField field : schema.fields()) {
      int at = places[columns.size()];
      if (at < 0 || !converts(stored[at], field.dataType())) {
        throw new IllegalArgumentException(
            "%s: the table has the column \"%s\" as %s, but the files have %s"
                .formatted(
                    table,
                    field.name(),
                    typeOf(field),
                    at < 0 ? "none of that name" : typeOf(stored[at])));
      }
      Column column = all.get(at);
      if (stored[at].dataType() instanceof ArrayType && field.dataType() instanceof NumericType) {
        String tooWide = table + ": values is one number, but the matrix has other than one column";
        column =
            when(size(column).equalTo(1), column.getItem(0)).otherwise(raise_error(lit(tooWide)));
      }
      boolean isAlike =
          stored[at].name().equals(field.name()) && typeOf(stored[at]).equals(typeOf(field));
      columns.add(isAlike ? column : column.cast(nullable(field.dataType())).as(field.name()));
    }
    return FrameSchema.selectByPosition(loaded, columns);
  }

  /** Spark refuses a cast that might give a null to an array that takes none. */
  private static DataType nullable(DataType type) {
    return type instanceof ArrayType array ? DataTypes.createArrayType(array.elementType()) : type;
  }

  /** True if nothing is lost, or if a column of the declared type is stored in this one. */
  private static boolean converts(StructField stored, DataType declared) {
    DataType type = stored.dataType();
    if (type instanceof ArrayType) {
      return (declared instanceof ArrayType array ? array.elementType() : declared)
          instanceof NumericType;
    }
    boolean isInteger = type.equals(DataTypes.LongType) || type instanceof DecimalType;
    // Annotations beside a matrix are read in wider types than they are stored in.
    DataType narrow =
        ColumnType.of(stored).map(it -> ColumnType.of(it.kind()).sparkType()).orElse(type);
    return Cast.canUpCast(type, declared)
        || (type instanceof NumericType
            && narrow instanceof NumericType
            && Cast.canUpCast(narrow, declared))
        || (stored.name().equals(ROW) && declared instanceof NumericType)
        || (stored.name().equals(ROW_NAME) && type.equals(DataTypes.StringType))
        || (isInteger && declared instanceof DecimalType)
        || (type.equals(DataTypes.TimestampNTZType) && declared.equals(DataTypes.DateType));
  }
}
