package io.h5matrix.spark.internal.records;

import io.h5matrix.Datatype;
import io.h5matrix.H5Exception;
import io.h5matrix.TableBlock;
import io.h5matrix.TableFormat;
import io.h5matrix.WriteOptions;
import io.h5matrix.internal.Distributed;
import io.h5matrix.spark.internal.ColumnNames;
import io.h5matrix.spark.internal.ColumnType;
import io.h5matrix.spark.internal.ColumnType.Kind;
import io.h5matrix.spark.internal.output.OutputOptions;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * The columns of a table that a frame is written as. Every part must store them alike, so their
 * types and masks are settled by a {@linkplain #survey survey} of all rows before any is written.
 */
public final class TableColumns implements Serializable {
  private static final long serialVersionUID = 1;

  private static final int BLOCK_BYTES = 4 << 20;
  private static final int MEASURED_AT_ONCE = 1 << 16;
  private static final int STRING_ELEMENT_BYTES = 16;
  private static final int GUESSED_TEXT_BYTES = 32;
  private static final int MAX_NAMES_IN_MESSAGE = 10;

  private final ArrayList<FieldPlan> fields;
  private final TableFormat format;
  private final OutputOptions output;

  /** The ordinal of the field that is the blocks' index, or -1. */
  private final int index;

  private TableColumns(
      List<FieldPlan> fields, TableFormat format, OutputOptions output, int index) {
    this.fields = new ArrayList<>(fields);
    this.format = format;
    this.output = output;
    this.index = index;
  }

  /** Refuses the fields whose type the format cannot hold. */
  public static TableColumns of(StructType schema, TableFormat format, OutputOptions output) {
    Set<String> taken = new HashSet<>(List.of(schema.fieldNames()));
    Set<String> seen = new HashSet<>();
    List<FieldPlan> fields = new ArrayList<>();
    for (StructField field : schema.fields()) {
      if (field.name().isEmpty()) {
        int at = fields.size();
        throw output.invalid(
            "the %s has an empty name; rename or drop it",
            at == 0
                ? "first column to be stored"
                : "column after \"" + schema.fields()[at - 1].name() + '"');
      }
      if (!seen.add(field.name())) {
        throw output.invalid("two columns are called \"%s\"; rename or drop one", field.name());
      }
      Optional<String> ofIndex = nameOfIndex(field).filter(name -> format == TableFormat.COMPOUND);
      String stored = ofIndex.orElse(ColumnNames.stored(field));
      String name = taken.add(stored) ? stored : field.name();
      FieldPlan plan = FieldPlan.of(fields.size(), name, field, format, output);
      fields.add(ofIndex.isPresent() ? 0 : fields.size(), plan);
    }
    return new TableColumns(fields, format, output, -1);
  }

  /** A compound has the index that was read as its first member, under pandas' name for it. */
  private static Optional<String> nameOfIndex(StructField field) {
    return ColumnNames.ofIndex(field)
        .filter(name -> field.name().equals(ColumnNames.ROW_NAME))
        .map(name -> name.equals("_index") ? "index" : name);
  }

  /** Makes a field of strings the index of the blocks. It must have no nulls. */
  public TableColumns withIndex(int ordinal, String name) {
    List<ColumnType> text = List.of(ColumnType.of(Kind.STRING));
    UnaryOperator<FieldPlan> marked =
        field ->
            field.ordinal() == ordinal
                ? new FieldPlan(ordinal, name, field.source(), field.isNullable(), text)
                : field;
    return new TableColumns(fields.stream().map(marked).toList(), format, output, ordinal);
  }

  private TableColumns with(List<FieldPlan> others) {
    return new TableColumns(others, format, output, index);
  }

  /** Stores categories as their labels. */
  public TableColumns withoutLabels() {
    return with(
        fields.stream()
            .map(it -> it.with(it.choices().stream().filter(t -> t.labels() == null).toList()))
            .toList());
  }

  /** Takes the order and the types of a stored table's columns, which must be the same ones. */
  public TableColumns below(List<Map.Entry<String, ColumnType>> stored, String file) {
    Map<String, FieldPlan> unmatched = new HashMap<>();
    fields.forEach(field -> unmatched.put(field.name(), field));
    List<FieldPlan> matched = new ArrayList<>();
    for (var column : stored) {
      FieldPlan field = unmatched.remove(column.getKey());
      if (field == null) {
        throw output.invalid("the frame lacks the column \"%s\" of %s", column.getKey(), file);
      }
      Optional<ColumnType> type = field.filling(column.getValue());
      if (type.isEmpty()) {
        throw output.invalid(
            "column \"%s\" is %s, but %s in %s; cast it",
            field.name(),
            field.source().catalogString(),
            column.getValue().sparkType().catalogString(),
            file);
      }
      // Parts that differ only in their labels read as one table.
      ColumnType plain = type.get().withLabels(null, false);
      matched.add(field.with(Stream.of(type.get(), plain).distinct().toList()));
    }
    if (!unmatched.isEmpty()) {
      throw output.invalid("%s has no column \"%s\"", file, Collections.min(unmatched.keySet()));
    }
    return with(matched);
  }

  /** About the size of an element of the compound, where a string is only a pointer. */
  public long recordBytes() {
    return fields.stream().mapToLong(field -> bytesOf(field.type())).sum();
  }

  private static int bytesOf(ColumnType type) {
    if (type.labels() != null) {
      return Short.BYTES;
    }
    return switch (type.kind()) {
      case BOOL, INT8, UINT8 -> Byte.BYTES;
      case INT16, UINT16, FLOAT16 -> Short.BYTES;
      case INT32, UINT32, FLOAT32 -> Integer.BYTES;
      case INT64, UINT64, FLOAT64, DATE, UTC_DATE, DURATION -> Long.BYTES;
      case STRING -> STRING_ELEMENT_BYTES;
    };
  }

  /** An estimate that includes the text of strings. */
  public double rowBytes() {
    return Math.max(1, recordBytes() + GUESSED_TEXT_BYTES * textOrdinals().length);
  }

  private int[] textOrdinals() {
    return fields.stream()
        .filter(field -> FieldEncoder.isText(field.type()))
        .mapToInt(FieldPlan::ordinal)
        .toArray();
  }

  public boolean hasText() {
    return textOrdinals().length > 0;
  }

  /** Whether the values can matter for the types. */
  public boolean needsSurvey() {
    return fields.stream().anyMatch(field -> field.isNullable() || !holdsAnything(field));
  }

  private static boolean holdsAnything(FieldPlan field) {
    return field.type().equals(ColumnType.of(field.type().kind()))
        && !(field.source() instanceof DecimalType)
        && switch (field.type().kind()) {
          case BOOL, INT8, INT16, INT32, INT64, FLOAT32, FLOAT64, STRING -> true;
          default -> false;
        };
  }

  /** Looks at the rows of one task. */
  public long[] survey(Iterator<InternalRow> rows) {
    return Survey.of(fields, rows);
  }

  /** Settles each column's type and mask, or refuses the columns that no type holds. */
  public TableColumns fittedTo(List<long[]> surveys) {
    var survey = new Survey(surveys);
    List<FieldPlan> fitted = new ArrayList<>();
    for (int column = 0; column < fields.size(); column++) {
      FieldPlan field = fields.get(column);
      ColumnType type = choose(column, survey).orElseThrow(() -> misfit(field));
      fitted.add(field.with(List.of(type.withMask(type.hasMask() || survey.hasNull(column)))));
    }
    String withNulls = names(column -> survey.hasNull(column) && !holdsNull(fitted.get(column)));
    if (!withNulls.isEmpty()) {
      throw output.invalid(
          format == TableFormat.COMPOUND
              ? "there are nulls in %s, and a compound dataset has no null integers or"
                  + " booleans; replace them with fillna, cast numbers to double, or write the columns"
                  + " as the annotations of an .h5ad"
              : "the row names in %s cannot be null; replace the nulls with fillna",
          withNulls);
    }
    return with(fitted);
  }

  /** The first type that holds every value. One that also holds the nulls is preferred. */
  private Optional<ColumnType> choose(int column, Survey survey) {
    FieldPlan field = fields.get(column);
    List<ColumnType> fitting =
        IntStream.range(0, field.choices().size())
            .filter(choice -> survey.holdsAll(column, choice))
            .mapToObj(field.choices()::get)
            .toList();
    return fitting.stream()
        .filter(type -> !survey.hasNull(column) || holdsNull(field.with(List.of(type))))
        .findFirst()
        .or(() -> fitting.stream().findFirst());
  }

  private boolean holdsNull(FieldPlan field) {
    ColumnType type = field.type();
    return format == TableFormat.COMPOUND
        ? FieldEncoder.isText(type) || FieldEncoder.isFloat(type) || type.kind().isTime()
        : field.ordinal() != index;
  }

  private IllegalArgumentException misfit(FieldPlan field) {
    return output.invalid(
        "column \"%s\" has values that %s cannot hold",
        field.name(),
        field.choices().stream()
            .map(ColumnType::toString)
            .distinct()
            .collect(Collectors.joining(" or ")));
  }

  /** Logs what {@link #fittedTo} changes. */
  public void warn(List<long[]> surveys) {
    var survey = new Survey(surveys);
    List<ColumnType> chosen =
        IntStream.range(0, fields.size()).mapToObj(at -> choose(at, survey).orElseThrow()).toList();
    warn(
        column -> survey.hasNull(column) && FieldEncoder.isFloat(chosen.get(column)),
        "the nulls in %s were stored as NaN");
    warn(
        column ->
            !chosen.get(column).equals(fields.get(column).type())
                && !(fields.get(column).source() instanceof DecimalType),
        "the values in %s do not fit the type or the labels that they had, so a wider"
            + " type was stored");
    warn(
        column -> format == TableFormat.COMPOUND && chosen.get(column).isOrdered(),
        "an enum does not say that the categories in %s are ordered");
  }

  private void warn(IntPredicate columns, String message) {
    String names = names(columns);
    if (!names.isEmpty()) {
      output.warn(message.formatted(names));
    }
  }

  /** Such as {@code the columns "a", "b"}, and empty if there are none. */
  private String names(IntPredicate wanted) {
    int[] columns = IntStream.range(0, fields.size()).filter(wanted).toArray();
    int unnamed = columns.length - MAX_NAMES_IN_MESSAGE;
    String names =
        Arrays.stream(columns)
            .limit(MAX_NAMES_IN_MESSAGE)
            .mapToObj(column -> '"' + fields.get(column).name() + '"')
            .collect(Collectors.joining(", "));
    return switch (columns.length) {
      case 0 -> "";
      case 1 -> "column " + names;
      default -> "the columns " + names + (unnamed > 0 ? " and " + unnamed + " more" : "");
    };
  }

  /** The bytes that the strings of these rows need in a joined file. */
  public long stringRoom(Iterator<InternalRow> rows) throws H5Exception {
    int[] ordinals = textOrdinals();
    Distributed calls = Distributed.calls();
    long[] lengths = new long[MEASURED_AT_ONCE];
    long room = 0;
    int count = 0;
    while (rows.hasNext()) {
      InternalRow row = rows.next();
      for (int ordinal : ordinals) {
        if (count == lengths.length) {
          room += calls.stringRoom(lengths);
          count = 0;
        }
        if (!row.isNullAt(ordinal)) {
          lengths[count++] = row.getUTF8String(ordinal).numBytes();
        }
      }
    }
    return room + calls.stringRoom(Arrays.copyOf(lengths, count));
  }

  /** Adds the types of a compound's members that no block has, which are 16-bit floats. */
  public WriteOptions withMemberTypes(WriteOptions options) {
    List<String> names =
        fields.stream()
            .filter(it -> it.type().kind() == Kind.FLOAT16)
            .map(FieldPlan::name)
            .toList();
    return names.isEmpty()
        ? options
        : options.datatype(
            Datatype.compound(names, Collections.nCopies(names.size(), Datatype.float16())));
  }

  /** A block without rows, which has the masks and all labels. */
  public TableBlock empty() {
    return take(builders());
  }

  /** Each block holds a few megabytes. */
  public Iterator<TableBlock> blocks(Iterator<InternalRow> rows) {
    ColumnBuilder[] builders = builders();
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return rows.hasNext();
      }

      @Override
      public TableBlock next() {
        long bytes = 0;
        do {
          InternalRow row = rows.next();
          for (ColumnBuilder builder : builders) {
            bytes += builder.add(row);
          }
        } while (bytes < BLOCK_BYTES && rows.hasNext());
        return take(builders);
      }
    };
  }

  private ColumnBuilder[] builders() {
    return fields.stream()
        .map(field -> new ColumnBuilder(withoutLostOrder(field), output))
        .toArray(ColumnBuilder[]::new);
  }

  /**
   * The driver warns once that a compound loses the order, where the library would in each task.
   */
  private FieldPlan withoutLostOrder(FieldPlan field) {
    ColumnType type = field.type();
    return format == TableFormat.COMPOUND
        ? field.with(List.of(type.withLabels(type.labels(), false)))
        : field;
  }

  private TableBlock take(ColumnBuilder[] builders) {
    TableBlock block = TableBlock.empty();
    for (int column = 0; column < builders.length; column++) {
      FieldPlan field = fields.get(column);
      block =
          field.ordinal() == index
              ? block.withIndex(field.name(), builders[column].take())
              : block.with(field.name(), builders[column].take());
    }
    return block;
  }
}
