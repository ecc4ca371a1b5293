package io.h5matrix.spark.internal.input;

import static io.h5matrix.spark.internal.FrameSchema.ROW;
import static io.h5matrix.spark.internal.FrameSchema.VALUES;

import io.h5matrix.Convention;
import io.h5matrix.ElementType;
import io.h5matrix.H5Exception;
import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.H5Table;
import io.h5matrix.hadoop.internal.RowStack;
import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.ColumnNames;
import io.h5matrix.spark.internal.ColumnType;
import io.h5matrix.spark.internal.FrameLayout;
import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.ValuesMetadata;
import io.h5matrix.spark.internal.input.FrameColumn.Origin;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * The frame that a load finds.
 *
 * @param columns one for each field of the schema
 */
public record InputFrame(
    InputMatrix stack, FrameOptions options, StructType schema, List<FrameColumn> columns) {
  /** Spark's plans for a wider frame would fill the driver's heap. */
  private static final int MAX_COLUMNS = 1 << 18;

  private static final int MAX_NAMES_IN_WARNING = 10;

  /** Opens every file, but reads no values. */
  public static InputFrame open(List<String> paths, Options options, Cluster cluster)
      throws IOException {
    var builder = new Builder(options);
    return builder.build(InputMatrix.open(paths, options, cluster, builder));
  }

  private static void warn(String message) {
    System.getLogger("io.h5matrix").log(System.Logger.Level.WARNING, message);
  }

  private static String listed(List<String> names) {
    String some = String.join(", ", names.subList(0, Math.min(MAX_NAMES_IN_WARNING, names.size())));
    return names.size() > MAX_NAMES_IN_WARNING ? some + " and more" : some;
  }

  private static final class Builder implements InputMatrix.Contents {
    private final Options options;
    private final FrameOptions frame;

    private String firstFile;
    private FileColumns first;
    private Optional<List<String>> cellNames = Optional.empty();
    private boolean hasColumnNames;
    private Optional<String> columnIndex = Optional.empty();

    /** The files whose columns are not exactly those of the first, by their places in the input. */
    private final Map<Integer, Map.Entry<String, FileColumns>> others = new ConcurrentHashMap<>();

    Builder(Options options) {
      this.options = options;
      frame = FrameOptions.of(options);
    }

    @Override
    public StoredRows open(H5File file, Selection selection) throws IOException {
      return StoredRows.open(file, selection, frame.layout());
    }

    @Override
    public long[] addFirst(StoredRows stored, Selection selection, boolean isAlone)
        throws IOException {
      long cols = stored.isTable() ? 0 : selection.pickColumns(stored.matrix()).cols();
      if (frame.layout() == FrameLayout.COLUMNS && cols > MAX_COLUMNS) {
        throw new IOException(
            "%s: %d columns are too many for layout=columns; use the option transpose or columns"
                .formatted(stored.subject(), cols));
      }
      FileColumns found = FileColumns.of(stored, selection, options, frame);
      if (frame.layout() == FrameLayout.COLUMNS && !stored.isTable()) {
        cellNames = namesOf(selection.pickColumns(stored.matrix()), isAlone);
      } else if (!stored.isTable()) {
        describeValues(stored, selection, isAlone);
      }
      firstFile = stored.file().name();
      first = found;
      return found.readableMembers();
    }

    @Override
    public long[] add(int place, StoredRows stored, Selection selection) throws IOException {
      FileColumns found = FileColumns.of(stored, selection, options, frame);
      if (!found.equals(first)) {
        others.put(place, Map.entry(stored.subject(), found));
      }
      return found.readableMembers();
    }

    /** Only names that are compared between the files hold for all of them. */
    private static Optional<List<String>> namesOf(H5Matrix matrix, boolean isAlone)
        throws IOException {
      return isAlone ? matrix.colNames() : RowStack.columnNames(matrix);
    }

    /** A fault in the names does not block the values. */
    private void describeValues(StoredRows stored, Selection selection, boolean isAlone)
        throws IOException {
      try {
        if (selection.columns() == null) {
          warnOfOmittedColumns(stored, selection);
        }
        H5Matrix picked = selection.pickColumns(stored.matrix());
        boolean listsAll = picked.cols() <= ColumnType.MAX_LISTED;
        Optional<List<String>> names =
            namesOf(listsAll ? picked : picked.slice(0, 0, 0, 1), isAlone);
        hasColumnNames = picked.cols() > 0 && names.isPresent();
        if (hasColumnNames) {
          cellNames = listsAll ? names : Optional.empty();
          H5Table noRows = picked.colTable().orElseThrow().selectColumns().slice(0, 0);
          columnIndex = noRows.read().index().map(Map.Entry::getKey);
        }
      } catch (H5Exception e) {
        if (StoredRows.isOfFile(e)) {
          throw e;
        }
        warn("The schema's metadata lacks the names of the columns: " + e.getMessage());
      }
    }

    /** The matrix of a data frame has only its numbers and booleans. */
    private static void warnOfOmittedColumns(StoredRows stored, Selection selection)
        throws H5Exception {
      H5Matrix matrix = selection.transposed() ? stored.matrix().transposed() : stored.matrix();
      Convention convention = matrix.convention();
      Optional<H5Table> table =
          convention == Convention.PANDAS || convention == Convention.ANNDATA
              ? StoredRows.tableAt(stored.file(), matrix.path())
              : Optional.empty();
      if (table.isEmpty() || table.get().columnNames().size() <= matrix.cols()) {
        return;
      }
      List<String> omitted = new ArrayList<>(table.get().columnNames());
      omitted.removeAll(new HashSet<>(matrix.colNames().orElse(List.of())));
      warn(
          "%s: values leaves out the columns that are not numbers (%s); layout=columns reads them"
              .formatted(stored.subject(), listed(omitted)));
    }

    InputFrame build(InputMatrix stack) throws IOException {
      FileColumns all = first;
      for (int place : others.keySet().stream().sorted().toList()) {
        all = all.with(others.get(place).getValue(), others.get(place).getKey(), firstFile);
      }
      List<FrameColumn> columns = new ArrayList<>();
      for (FrameColumn column : all.columns()) {
        if (column.origin() == Origin.VALUES && frame.layout() == FrameLayout.COLUMNS) {
          long[] places = stack.selection().places(stack.cols());
          for (int at = 0; at < places.length; at++) {
            String name = cellNames.isPresent() ? cellNames.get().get(at) : "";
            columns.add(new FrameColumn(Origin.CELL, name, places[at], column.type()));
          }
        } else {
          columns.add(column);
        }
      }
      List<String> names = namesInSpark(columns);
      List<StructField> fields = new ArrayList<>();
      fields.add(new StructField(ROW, DataTypes.LongType, false, Metadata.empty()));
      for (int at = 0; at < columns.size(); at++) {
        FrameColumn column = columns.get(at);
        fields.add(
            column.origin() == Origin.VALUES
                ? valuesField(column.type(), stack, all)
                : field(column, names.get(at)));
      }
      List<String> faults =
          columns.stream().map(FrameColumn::fault).filter(it -> it != null).toList();
      if (!faults.isEmpty()) {
        warn("A query cannot use some columns: " + listed(faults));
      }
      columns.add(0, new FrameColumn(Origin.ROW, ROW, 0, ColumnType.of(ColumnType.Kind.INT64)));
      var schema = new StructType(fields.toArray(StructField[]::new));
      return new InputFrame(stack, frame, schema, columns);
    }

    /** The frame's own columns keep their names, and stored ones make way for them. */
    private List<String> namesInSpark(List<FrameColumn> columns) {
      Set<String> own = new HashSet<>(Set.of(ROW));
      List<String> stored = new ArrayList<>();
      for (FrameColumn column : columns) {
        switch (column.origin()) {
          case VALUES -> own.add(VALUES);
          case INDEX -> own.add(ColumnNames.ROW_NAME);
          default -> stored.add(column.name().isEmpty() ? "_c" + column.place() : column.name());
        }
      }
      boolean keepsNames =
          frame.layout() == FrameLayout.VALUES && !options.list("obs").equals(List.of("*"));
      for (String name : keepsNames ? stored : List.<String>of()) {
        if (!own.add(name)) {
          throw new IllegalArgumentException(
              "obs would give the frame a second column named \"%s\"; obs=* renames it"
                  .formatted(name));
        }
      }
      var given = (keepsNames ? stored : ColumnNames.distinct(stored, own)).iterator();
      List<String> names = new ArrayList<>();
      for (FrameColumn column : columns) {
        names.add(
            switch (column.origin()) {
              case VALUES -> VALUES;
              case INDEX -> ColumnNames.ROW_NAME;
              default -> given.next();
            });
      }
      return names;
    }

    private static StructField field(FrameColumn column, String name) {
      ColumnType type = column.type();
      if (type == null) {
        return new StructField(name, DataTypes.BinaryType, true, Metadata.empty());
      }
      var metadata = new MetadataBuilder().withMetadata(type.metadata());
      if (column.origin() == Origin.INDEX) {
        ColumnNames.putIndex(metadata, column.name());
      } else if (!name.equals(column.name()) && !column.name().isEmpty()) {
        ColumnNames.putRenaming(metadata, column.name(), name);
      }
      // Spark derives a constraint from each field that is not nullable, and takes minutes to
      // plan a filter among thousands of them.
      return new StructField(name, type.sparkType(), true, metadata.build());
    }

    private StructField valuesField(ColumnType element, InputMatrix stack, FileColumns all) {
      int cols = stack.cols();
      var metadata = new MetadataBuilder();
      // Metadata counts when schemas are compared, so a plain matrix of doubles has none.
      if (hasColumnNames || all.isSparse() || frame.type() != ElementType.FLOAT64) {
        new ValuesMetadata(cols, Optional.ofNullable(all.storedType()), all.isSparse(), columnIndex)
            .putInto(metadata);
      }
      if (cellNames.isPresent()) {
        ColumnNames.putOfValues(metadata, cellNames.get());
      } else if (hasColumnNames && !stack.files().isEmpty()) {
        NamesInFile.put(metadata, stack.files().get(0), options);
      }
      DataType type = DataTypes.createArrayType(element.sparkType(), false);
      if (frame.asVector()) {
        metadata.putMetadata("ml_attr", forMllib(cols));
        type = SQLDataTypes.VectorType();
      }
      return new StructField(VALUES, type, false, metadata.build());
    }

    /** MLlib takes the length of vectors from this instead of from the first row, and the names. */
    private Metadata forMllib(int cols) {
      var group = new MetadataBuilder().putLong("num_attrs", cols);
      // It refuses an empty name.
      if (cellNames.filter(names -> !names.contains("")).isPresent()) {
        Metadata[] attributes =
            IntStream.range(0, cols)
                .mapToObj(
                    at ->
                        new MetadataBuilder()
                            .putLong("idx", at)
                            .putString("name", cellNames.get().get(at))
                            .build())
                .toArray(Metadata[]::new);
        group.putMetadata(
            "attrs", new MetadataBuilder().putMetadataArray("numeric", attributes).build());
      }
      return group.build();
    }
  }
}
