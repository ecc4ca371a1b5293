package io.h5matrix.spark.internal;

import io.h5matrix.Column;
import io.h5matrix.ElementType;
import io.h5matrix.H5Exception;
import io.h5matrix.H5Table;
import io.h5matrix.internal.Distributed;
import java.io.Serializable;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DayTimeIntervalType;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StructField;

/**
 * A column's type in a file, and the Spark type that stands for it. What the Spark type does not
 * say travels in the field's metadata, so that a column is written as it was read.
 *
 * @param kind the type of the values, or of the labels of categories
 * @param unit that of dates and durations, and otherwise null
 * @param inTicks whether Spark has times as a bigint in that unit, and not in microseconds
 * @param isWidened whether Spark has numbers as a bigint or a double, whatever their size
 * @param hasMask whether the stored type can mark a value as missing
 * @param labels those of categories, as text, and otherwise null
 * @param labelKind the stored type of labels that Spark has as strings, and otherwise null
 */
public record ColumnType(
    Kind kind,
    ChronoUnit unit,
    boolean inTicks,
    boolean isWidened,
    boolean hasMask,
    List<String> labels,
    boolean isOrdered,
    Kind labelKind)
    implements Serializable {
  /** Every task gets the schema, so longer lists of names or labels are left out of it. */
  public static final int MAX_LISTED = 1 << 17;

  private static final String TYPE = "hdf5.type";
  private static final String UNIT = "hdf5.unit";
  private static final String TICKS = "hdf5.ticks";
  private static final String MASK = "hdf5.mask";
  private static final String LABELS = "hdf5.labels";
  private static final String LABEL_TYPE = "hdf5.labelType";
  private static final String ORDERED = "hdf5.ordered";

  private static final Map<String, ChronoUnit> UNITS =
      Map.of(
          "s", ChronoUnit.SECONDS,
          "ms", ChronoUnit.MILLIS,
          "us", ChronoUnit.MICROS,
          "ns", ChronoUnit.NANOS);

  /** Of the kinds that share a Spark type, a field without metadata has the first. */
  public enum Kind {
    BOOL(DataTypes.BooleanType),
    INT8(DataTypes.ByteType),
    INT16(DataTypes.ShortType),
    INT32(DataTypes.IntegerType),
    INT64(DataTypes.LongType),
    UINT8(DataTypes.ShortType),
    UINT16(DataTypes.IntegerType),
    UINT32(DataTypes.LongType),
    UINT64(DataTypes.createDecimalType(20, 0)),
    FLOAT32(DataTypes.FloatType),
    FLOAT64(DataTypes.DoubleType),
    FLOAT16(DataTypes.FloatType),
    STRING(DataTypes.StringType),
    DATE(DataTypes.TimestampNTZType),
    UTC_DATE(DataTypes.TimestampType),
    DURATION(DataTypes.createDayTimeIntervalType());

    private final DataType sparkType;

    Kind(DataType sparkType) {
      this.sparkType = sparkType;
    }

    public boolean isInteger() {
      return compareTo(INT8) >= 0 && compareTo(UINT64) <= 0;
    }

    public boolean isFloat() {
      return this == FLOAT16 || this == FLOAT32 || this == FLOAT64;
    }

    public boolean isTime() {
      return this == DATE || this == UTC_DATE || this == DURATION;
    }

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /** A type without a mask or categories. Times count microseconds, as Spark's do. */
  public static ColumnType of(Kind kind) {
    return of(kind, kind.isTime() ? ChronoUnit.MICROS : null);
  }

  public static ColumnType of(Kind kind, ChronoUnit unit) {
    return new ColumnType(kind, unit, false, false, false, null, false, null);
  }

  /** The names and types of a table's columns. This reads no rows. */
  public static List<Map.Entry<String, ColumnType>> ofColumns(H5Table table) throws H5Exception {
    List<Map.Entry<String, ColumnType>> types = new ArrayList<>();
    for (Map.Entry<String, Column> column : table.slice(0, 0).read().columns()) {
      types.add(Map.entry(column.getKey(), of(column.getValue())));
    }
    for (long place : Distributed.calls().float16Columns(table)) {
      Map.Entry<String, ColumnType> wide = types.get((int) place);
      types.set((int) place, Map.entry(wide.getKey(), wide.getValue().withKind(Kind.FLOAT16)));
    }
    return types;
  }

  public static ColumnType of(ElementType type) {
    return of(Kind.valueOf(type.name()));
  }

  /** The type of a column that was read, which need have no rows. */
  public static ColumnType of(Column column) {
    boolean hasMask = column.mask().isPresent();
    if (column instanceof Column.OfCategories coded) {
      Column labels = coded.labels();
      List<String> texts =
          labels.length() > MAX_LISTED
              ? null
              : IntStream.range(0, labels.length()).mapToObj(at -> text(labels, at)).toList();
      return of(labels).withMask(true).withLabels(texts, coded.isOrdered());
    } else if (column instanceof Column.OfDates dates) {
      Kind kind = dates.isUtc() ? Kind.UTC_DATE : Kind.DATE;
      return of(kind, dates.unit()).withMask(hasMask);
    } else if (column instanceof Column.OfDurations durations) {
      return of(Kind.DURATION, durations.unit()).withMask(hasMask);
    }
    return of(kindOf(column)).withMask(hasMask);
  }

  /**
   * The type in which a field is stored. Metadata that does not suit the field's Spark type is
   * ignored.
   *
   * @return empty if no kind has that Spark type
   */
  public static Optional<ColumnType> of(StructField field) {
    DataType type =
        field.dataType() instanceof DayTimeIntervalType
            ? Kind.DURATION.sparkType
            : field.dataType();
    Metadata metadata = field.metadata();
    String name = metadata.contains(TYPE) ? metadata.getString(TYPE) : null;
    ChronoUnit unit = UNITS.get(metadata.contains(UNIT) ? metadata.getString(UNIT) : "us");
    for (Kind kind : Kind.values()) {
      if (kind.toString().equals(name) && unit != null) {
        ColumnType own = of(kind, kind.isTime() ? unit : null).withMask(metadata.contains(MASK));
        // A time that was cast to bigint counts seconds, and may have kept its metadata.
        for (ColumnType form :
            List.of(metadata.contains(TICKS) ? own.asTicks() : own, own.widened())) {
          if (form.sparkType().equals(type)) {
            return Optional.of(form.withLabelsOf(metadata));
          }
        }
      }
    }
    return Arrays.stream(Kind.values())
        .filter(kind -> kind.sparkType.equals(type))
        .findFirst()
        .map(ColumnType::of);
  }

  private ColumnType withLabelsOf(Metadata metadata) {
    if (!metadata.contains(ORDERED)) {
      return this;
    }
    // Spark forgets the type of an empty array, so none is stored.
    String[] texts = metadata.contains(LABELS) ? metadata.getStringArray(LABELS) : new String[0];
    String stored = metadata.contains(LABEL_TYPE) ? metadata.getString(LABEL_TYPE) : null;
    return withLabels(List.of(texts), metadata.getBoolean(ORDERED))
        .withLabelKind(
            Arrays.stream(Kind.values())
                .filter(it -> it.toString().equals(stored))
                .findAny()
                .orElse(null));
  }

  private static Kind kindOf(Column column) {
    if (column instanceof Column.OfBytes bytes) {
      return bytes.isUnsigned() ? Kind.UINT8 : Kind.INT8;
    } else if (column instanceof Column.OfShorts shorts) {
      return shorts.isUnsigned() ? Kind.UINT16 : Kind.INT16;
    } else if (column instanceof Column.OfInts ints) {
      return ints.isUnsigned() ? Kind.UINT32 : Kind.INT32;
    } else if (column instanceof Column.OfLongs longs) {
      return longs.isUnsigned() ? Kind.UINT64 : Kind.INT64;
    } else if (column instanceof Column.OfFloats) {
      return Kind.FLOAT32;
    } else if (column instanceof Column.OfDoubles) {
      return Kind.FLOAT64;
    }
    return column instanceof Column.OfBooleans ? Kind.BOOL : Kind.STRING;
  }

  /** An integer, or the ticks of a time. An unsigned integer of 64 bits keeps its bits. */
  public static long integer(Column column, int row) {
    if (column instanceof Column.OfBytes it) {
      return it.isUnsigned() ? Byte.toUnsignedLong(it.values()[row]) : it.values()[row];
    } else if (column instanceof Column.OfShorts it) {
      return it.isUnsigned() ? Short.toUnsignedLong(it.values()[row]) : it.values()[row];
    } else if (column instanceof Column.OfInts it) {
      return it.isUnsigned() ? Integer.toUnsignedLong(it.values()[row]) : it.values()[row];
    } else if (column instanceof Column.OfLongs it) {
      return it.values()[row];
    }
    return column instanceof Column.OfDates it
        ? it.ticks()[row]
        : ((Column.OfDurations) column).ticks()[row];
  }

  private static String text(Column column, int row) {
    if (column instanceof Column.OfStrings it) {
      return it.values().get(row);
    } else if (column instanceof Column.OfBooleans it) {
      return Boolean.toString(it.values()[row]);
    } else if (column instanceof Column.OfFloats it) {
      return Float.toString(it.values()[row]);
    } else if (column instanceof Column.OfDoubles it) {
      return Double.toString(it.values()[row]);
    }
    long value = integer(column, row);
    return kindOf(column) == Kind.UINT64 ? Long.toUnsignedString(value) : Long.toString(value);
  }

  public ColumnType withKind(Kind other) {
    return new ColumnType(other, unit, inTicks, isWidened, hasMask, labels, isOrdered, labelKind);
  }

  public ColumnType withMask(boolean mask) {
    return new ColumnType(kind, unit, inTicks, isWidened, mask, labels, isOrdered, labelKind);
  }

  /** Null makes it a plain column of the labels' type. */
  public ColumnType withLabels(List<String> texts, boolean ordered) {
    return new ColumnType(
        kind,
        unit,
        inTicks,
        isWidened,
        hasMask,
        texts,
        texts != null && ordered,
        texts == null ? null : labelKind);
  }

  public ColumnType withLabelKind(Kind stored) {
    return new ColumnType(kind, unit, inTicks, isWidened, hasMask, labels, isOrdered, stored);
  }

  public ColumnType asTicks() {
    return new ColumnType(
        kind, unit, kind.isTime(), isWidened, hasMask, labels, isOrdered, labelKind);
  }

  public ColumnType widened() {
    boolean isNumber = kind.isInteger() || kind.isFloat();
    return new ColumnType(kind, unit, inTicks, isNumber, hasMask, labels, isOrdered, labelKind);
  }

  /** The kind whose own Spark type this column has. */
  public Kind kindInSpark() {
    if (isWidened) {
      return kind.isFloat() ? Kind.FLOAT64 : Kind.INT64;
    }
    return inTicks ? Kind.INT64 : kind;
  }

  public DataType sparkType() {
    return kindInSpark().sparkType;
  }

  /** What {@link #of(StructField)} needs besides the Spark type, which for most is nothing. */
  public Metadata metadata() {
    var bare = new StructField("", sparkType(), true, Metadata.empty());
    if (!kind.isTime()
        && kind != Kind.UINT64
        && of(bare).orElseThrow().kind == kind
        && !hasMask
        && labels == null) {
      return Metadata.empty();
    }
    var metadata = new MetadataBuilder().putString(TYPE, kind.toString());
    if (kind.isTime()) {
      metadata.putString(UNIT, unitName());
    }
    if (inTicks) {
      metadata.putBoolean(TICKS, true);
    }
    if (hasMask) {
      metadata.putBoolean(MASK, true);
    }
    if (labels != null) {
      metadata.putBoolean(ORDERED, isOrdered);
    }
    if (labelKind != null) {
      metadata.putString(LABEL_TYPE, labelKind.toString());
    }
    if (labels != null && !labels.isEmpty()) {
      metadata.putStringArray(LABELS, labels.toArray(String[]::new));
    }
    return metadata.build();
  }

  private String unitName() {
    return UNITS.keySet().stream().filter(name -> UNITS.get(name) == unit).findAny().orElseThrow();
  }

  /** The type of the values in messages, such as {@code uint8} or {@code date[ns]}. */
  @Override
  public String toString() {
    return kind.isTime() ? kind + "[" + unitName() + "]" : kind.toString();
  }
}
