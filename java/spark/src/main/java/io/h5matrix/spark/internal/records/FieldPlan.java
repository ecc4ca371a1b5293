package io.h5matrix.spark.internal.records;

import io.h5matrix.TableFormat;
import io.h5matrix.spark.internal.ColumnType;
import io.h5matrix.spark.internal.ColumnType.Kind;
import io.h5matrix.spark.internal.output.OutputOptions;
import java.io.Serializable;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.types.CharType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.VarcharType;

/**
 * How one field of a frame may be stored. Metadata outlives a union or a change of values, so the
 * type that it names is only the first choice.
 *
 * @param ordinal the field's position in a row
 * @param name the stored name
 * @param choices the types to try, in order; the first that holds every value is taken
 */
record FieldPlan(
    int ordinal, String name, DataType source, boolean isNullable, List<ColumnType> choices)
    implements Serializable {
  static final int MAX_CHOICES = 4;

  /** A table has no unit of days, so a date is stored as its midnight. */
  private static final ColumnType MIDNIGHTS = ColumnType.of(Kind.DATE, ChronoUnit.SECONDS);

  static FieldPlan of(
      int ordinal, String name, StructField field, TableFormat format, OutputOptions output) {
    DataType source = field.dataType();
    List<ColumnType> plain = plainTypes(source);
    if (plain.isEmpty()) {
      throw output.invalid(
          "column \"%s\" is %s, which a table cannot hold; %s",
          field.name(),
          source.catalogString(),
          source instanceof DecimalType
              ? "cast it to double, or to string to keep every digit"
              : "drop it, or turn it into columns of numbers, booleans, strings or times");
    }
    boolean isCompound = format == TableFormat.COMPOUND;
    if (!isCompound && plain.get(0).kind().isTime()) {
      throw output.invalid(
          "column \"%s\" is %s, and AnnData has no times; cast it to string or bigint",
          field.name(), source.catalogString());
    }
    Optional<ColumnType> asRead =
        ColumnType.of(field)
            .filter(type -> isCompound || !type.kind().isTime())
            .map(type -> isCompound ? type.withLabelKind(null) : type);
    Stream<ColumnType> withLabels = asRead.filter(type -> !isCompound || isEnum(type)).stream();
    // The mask of categories says nothing of their labels' type.
    Stream<ColumnType> withoutLabels =
        asRead.stream()
            .map(type -> type.withMask(type.hasMask() && type.labels() == null))
            .map(type -> type.withLabels(null, false));
    List<ColumnType> choices =
        Stream.of(withLabels, withoutLabels, plain.stream())
            .flatMap(types -> types)
            .distinct()
            .toList();
    return new FieldPlan(ordinal, name, source, field.nullable(), choices);
  }

  /** The types for a field without metadata. There are none if it cannot be stored. */
  private static List<ColumnType> plainTypes(DataType source) {
    if (source instanceof DecimalType decimal) {
      ColumnType signed = ColumnType.of(Kind.INT64);
      ColumnType unsigned = ColumnType.of(Kind.UINT64);
      if (decimal.scale() > 0) {
        return List.of();
      }
      return unsigned.sparkType().equals(source)
          ? List.of(unsigned, signed)
          : List.of(signed, unsigned);
    } else if (source instanceof DateType) {
      return List.of(MIDNIGHTS);
    }
    boolean isText =
        source instanceof StringType || source instanceof CharType || source instanceof VarcharType;
    var bare = new StructField("", isText ? DataTypes.StringType : source, true, Metadata.empty());
    return ColumnType.of(bare).stream().toList();
  }

  private static boolean isEnum(ColumnType type) {
    return type.kind() == Kind.STRING
        && type.labels() != null
        && !type.labels().isEmpty()
        && !type.labels().contains("");
  }

  ColumnType type() {
    return choices.get(0);
  }

  FieldPlan with(List<ColumnType> others) {
    return new FieldPlan(ordinal, name, source, isNullable, others);
  }

  /** The stored type as this field would fill it, unless they differ in their Spark types. */
  Optional<ColumnType> filling(ColumnType stored) {
    if (stored.kind().isTime() && type().inTicks()) {
      boolean isAlike = type().kind() == stored.kind() && type().unit() == stored.unit();
      return Optional.of(stored.asTicks()).filter(type -> isAlike);
    }
    return Optional.of(stored)
        .filter(type -> choices.stream().anyMatch(own -> own.sparkType().equals(type.sparkType())));
  }
}
