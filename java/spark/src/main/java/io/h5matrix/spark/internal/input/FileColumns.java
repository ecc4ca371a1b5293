package io.h5matrix.spark.internal.input;

import io.h5matrix.Annotation;
import io.h5matrix.Column;
import io.h5matrix.ElementType;
import io.h5matrix.H5Exception;
import io.h5matrix.H5Matrix;
import io.h5matrix.H5Table;
import io.h5matrix.internal.Distributed;
import io.h5matrix.spark.internal.ColumnType;
import io.h5matrix.spark.internal.ColumnType.Kind;
import io.h5matrix.spark.internal.FrameLayout;
import io.h5matrix.spark.internal.FrameSchema;
import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.input.FrameColumn.Origin;
import io.h5matrix.spark.internal.input.FrameOptions.Times;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The columns that the options ask for, with the types that they have in one file or in several. A
 * matrix counts as the one column {@code values} here, whatever the layout.
 *
 * @param storedType that of the matrix; null for a table, or if the files differ in it
 */
record FileColumns(List<FrameColumn> columns, ElementType storedType, boolean isSparse) {
  /** Reads no rows. */
  static FileColumns of(StoredRows stored, Selection selection, Options options, FrameOptions frame)
      throws IOException {
    List<FrameColumn> columns = new ArrayList<>();
    ElementType storedType = null;
    if (stored.isTable()) {
      if (frame.type() != null) {
        throw new IllegalArgumentException(
            stored.subject()
                + ": elementType is for matrices; cast the columns of a table instead");
      }
      long[] places = selection.places(stored.table().columnNames().size());
      columns.addAll(describe(stored.members(places), Origin.MEMBER, places));
    } else {
      H5Matrix picked = selection.pickColumns(stored.matrix());
      storedType = picked.elementType();
      ColumnType type = ColumnType.of(frame.type() == null ? storedType : frame.type());
      if (frame.type() == null && Distributed.calls().isFloat16(picked)) {
        type = type.withKind(Kind.FLOAT16);
      }
      columns.add(new FrameColumn(Origin.VALUES, FrameSchema.VALUES, 0, type));
    }
    if (options.isOn("rowNames")) {
      columns.add(index(stored, frame.layout()));
    }
    columns.addAll(annotations(stored, options.list("obs"), frame.layout()));
    if (frame.times() == Times.TICKS) {
      columns.replaceAll(it -> it.type() == null ? it : it.withType(it.type().asTicks()));
    }
    return new FileColumns(columns, storedType, !stored.isTable() && stored.matrix().isSparse());
  }

  /** A column that cannot be read gets no type, and is an error only for a query that uses it. */
  private static List<FrameColumn> describe(H5Table table, Origin origin, long[] places)
      throws H5Exception {
    List<FrameColumn> columns = new ArrayList<>();
    try {
      for (Map.Entry<String, ColumnType> column : ColumnType.ofColumns(table)) {
        ColumnType type = column.getValue();
        columns.add(new FrameColumn(origin, column.getKey(), places[columns.size()], type));
      }
    } catch (H5Exception e) {
      if (StoredRows.isOfFile(e)) {
        throw e;
      }
      if (places.length == 1) {
        String name = table.columnNames().get(0);
        return List.of(new FrameColumn(origin, name, places[0], null, e.getMessage()));
      }
      for (int at = 0; at < places.length; at++) {
        H5Table one = Distributed.calls().columnsAt(table, new long[] {at});
        columns.addAll(describe(one, origin, new long[] {places[at]}));
      }
    }
    return columns;
  }

  private static FrameColumn index(StoredRows stored, FrameLayout layout) throws IOException {
    Optional<H5Table> table = stored.index();
    var index =
        (table.isEmpty()
                ? Optional.<Map.Entry<String, Column>>empty()
                : table.get().slice(0, 0).read().index())
            .orElseThrow(() -> new IOException(stored.subject() + ": the rows have no names"));
    ColumnType type =
        layout == FrameLayout.COLUMNS
            ? ColumnType.of(index.getValue())
            : ColumnType.of(Kind.STRING);
    return new FrameColumn(Origin.INDEX, index.getKey(), 0, type);
  }

  private static List<FrameColumn> annotations(
      StoredRows stored, List<String> wanted, FrameLayout layout) throws IOException {
    if (wanted.isEmpty()) {
      return List.of();
    }
    boolean wantsAll = wanted.equals(List.of("*"));
    List<String> listed = stored.matrix().rowAnnotationNames();
    for (String name : wantsAll ? List.<String>of() : wanted) {
      if (!listed.contains(name)) {
        // The library's refusal lists the names that there are.
        stored.matrix().rowAnnotation(name);
      }
    }
    String[] names = (wantsAll ? listed : wanted).toArray(String[]::new);
    if (names.length == 0) {
      return List.of();
    }
    H5Table table = stored.annotations().orElseThrow().selectColumns(names).withoutIndex();
    if (!wantsAll) {
      // A column that was asked for by name must be readable.
      table.slice(0, 0).read();
    }
    List<FrameColumn> columns = new ArrayList<>();
    for (FrameColumn column : describe(table, Origin.ANNOTATION, new long[names.length])) {
      boolean keepsType = layout == FrameLayout.COLUMNS || column.type() == null;
      columns.add(keepsType ? column : column.withType(widened(stored, column)));
    }
    return columns;
  }

  /** Beside {@code values}, an annotation has the widest type of its kind, and labels are text. */
  private static ColumnType widened(StoredRows stored, FrameColumn column) throws H5Exception {
    ColumnType type = column.type();
    if (type.kind() != Kind.STRING
        && stored.matrix().slice(0, 0, 0, 0).rowAnnotation(column.name())
            instanceof Annotation.OfCategories coded) {
      List<String> labels = type.labels() == null ? null : coded.labels();
      // Java does not parse the library's text for an infinity.
      boolean parses =
          labels != null
              && !type.kind().isTime()
              && labels.stream().noneMatch(it -> it.endsWith("inf"));
      return type.withKind(Kind.STRING)
          .withLabels(labels, coded.isOrdered())
          .withLabelKind(parses ? type.kind() : null);
    }
    return type.widened();
  }

  /** The places of the table's columns that can be read. */
  long[] readableMembers() {
    return columns.stream()
        .filter(column -> column.origin() == Origin.MEMBER && column.type() != null)
        .mapToLong(FrameColumn::place)
        .toArray();
  }

  /** The columns of these files and one more, which must agree with them in names and types. */
  FileColumns with(FileColumns other, String subject, String firstFile) throws IOException {
    List<FrameColumn> both = new ArrayList<>();
    for (int at = 0; at < Math.max(columns.size(), other.columns.size()); at++) {
      String own = nameAt(at);
      if (!own.equals(other.nameAt(at))) {
        throw new IOException(
            "%s: there is %s where %s has %s".formatted(subject, other.nameAt(at), firstFile, own));
      }
      both.add(joined(columns.get(at), other.columns.get(at), subject, firstFile));
    }
    ElementType common = storedType == other.storedType ? storedType : null;
    return new FileColumns(both, common, isSparse && other.isSparse);
  }

  private String nameAt(int at) {
    if (at >= columns.size()) {
      return "no column";
    }
    return switch (columns.get(at).origin()) {
      case VALUES -> "a matrix";
      case INDEX -> "the index";
      default -> "the column \"" + columns.get(at).name() + "\"";
    };
  }

  private static FrameColumn joined(
      FrameColumn first, FrameColumn other, String subject, String firstFile) throws IOException {
    ColumnType own = first.type();
    ColumnType next = other.type();
    if (own == null || next == null) {
      return own == null && next != null ? other : first;
    }
    boolean isAlike = own.kind() == next.kind() && own.unit() == next.unit();
    if (!isAlike && !(own.isWidened() && own.sparkType().equals(next.sparkType()))) {
      boolean isMatrix = first.origin() == Origin.VALUES;
      throw new IOException(
          "%s: %s has the type %s, but in %s it has %s%s"
              .formatted(
                  subject,
                  isMatrix ? "the matrix" : "\"" + other.name() + "\"",
                  next,
                  firstFile,
                  own,
                  isMatrix ? "; name one type for both in the option elementType" : ""));
    }
    ColumnType type = isAlike ? own : own.withKind(own.kindInSpark());
    type = own.labelKind() == next.labelKind() ? type : type.withLabelKind(null);
    // Labels have an order only if all files agree on it.
    boolean isOrdered = own.isOrdered() && next.isOrdered() && own.labels().equals(next.labels());
    return first.withType(
        type.withMask(own.hasMask() || next.hasMask())
            .withLabels(union(own.labels(), next.labels()), isOrdered));
  }

  private static List<String> union(List<String> first, List<String> second) {
    if (first == null || second == null) {
      return null;
    }
    Set<String> all = new LinkedHashSet<>(first);
    all.addAll(second);
    return all.size() > ColumnType.MAX_LISTED ? null : List.copyOf(all);
  }
}
