package io.h5matrix.spark.internal.table;

import static io.h5matrix.spark.internal.FrameSchema.ROW;
import static org.apache.spark.sql.functions.col;

import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.FrameLayout;
import io.h5matrix.spark.internal.FrameSchema;
import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.plan.RowFilters;
import io.h5matrix.spark.internal.plan.RowSet;
import io.h5matrix.spark.internal.write.FrameWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** A table or a view of SQL, whichever of Spark's two interfaces it is reached through. */
public final class StoredTable {
  private static final int MAX_LISTED_ROWS = 1 << 16;

  private final SparkSession session;
  private final Options options;
  private final DeclaredSchema declared;
  private Dataset<Row> loaded;

  /** The schema is null unless the table was created with one. It may then have no files yet. */
  public StoredTable(SparkSession session, Options options, StructType schema) {
    this.session = session;
    this.options = options;
    declared = schema == null ? null : new DeclaredSchema(schema);
  }

  StoredTable withOptionsOf(Options query) {
    Options all = options.withThoseOf(query, name());
    return all.equals(options) ? this : new StoredTable(session, all, schema());
  }

  Options options() {
    return options;
  }

  private String name() {
    return options.all().getOrDefault("path", "hdf5");
  }

  boolean isDeclared() {
    return declared != null;
  }

  StructType schema() {
    return declared == null ? loaded().schema() : declared.schema();
  }

  private TableLocation location() throws IOException {
    return TableLocation.of(session, options);
  }

  Options readOptions() {
    return declared == null
        ? options
        : declared.forReading(options, unchecked(() -> location().holdsOnlyObs()));
  }

  /**
   * Whether the folder has no files, which is no error in a table that knows its columns. A path
   * that does not exist is one, since its rows may have been lost.
   */
  boolean isEmpty() {
    return declared != null && unchecked(() -> location().isEmpty() && location().exists());
  }

  boolean maySkipFiles() {
    return Cluster.of(session, options).skippedFiles().any();
  }

  /** Whether the scan of a load can serve the table as it is. */
  boolean isPartOf(StructType stored) {
    return declared.isPartOf(stored);
  }

  private synchronized Dataset<Row> loaded() {
    if (loaded == null) {
      String format = "io.h5matrix.spark.Hdf5DataSource";
      loaded = session.read().format(format).options(readOptions().all()).load();
    }
    return loaded;
  }

  synchronized void forgetFiles() {
    loaded = null;
  }

  /** The scan may return more rows than the filters allow, since Spark applies them again. */
  synchronized RDD<InternalRow> scan(String[] columns, Filter[] filters) {
    Dataset<Row> frame;
    if (loaded == null && isEmpty()) {
      frame = session.createDataFrame(List.<Row>of(), schema());
    } else {
      frame = loaded().where(rowsPassing(filters));
      frame = declared == null ? frame : declared.from(frame, name());
    }
    Column[] quoted = Arrays.stream(columns).map(FrameSchema::column).toArray(Column[]::new);
    return frame.select(quoted).queryExecution().toRdd();
  }

  private static Column rowsPassing(Filter[] filters) {
    RowSet rows =
        Arrays.stream(filters)
            .map(RowFilters::rowsOf)
            .flatMap(Optional::stream)
            .reduce(RowSet.ALL, RowSet::and);
    return rows.ranges() == 1 || rows.count() > MAX_LISTED_ROWS
        ? col(ROW).between(rows.first(), rows.end() - 1)
        : col(ROW).isin(rows.stream().boxed().toArray());
  }

  /** Adds the rows below the table's, or puts them in their place. */
  public void insert(Dataset<Row> rows, boolean overwrite) {
    insert(rows, schema(), overwrite, new Options(Map.of()));
  }

  /** Spark has matched the columns with the schema, but may not have given them its metadata. */
  void insert(Dataset<Row> rows, StructType schema, boolean overwrite, Options ofWrite) {
    refusePartitions(RunningCommand.createsPartitionedTable(session));
    Dataset<Row> named = FrameSchema.renamed(rows, schema);
    Options all = options.withThoseOf(ofWrite.without("layout").without("path"), name());
    try {
      insertAt(TableLocation.of(session, all), named, overwrite);
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    } finally {
      forgetFiles();
    }
  }

  private void insertAt(TableLocation location, Dataset<Row> rows, boolean overwrite)
      throws IOException {
    location.requireWhole();
    // Without declared columns, the rows go back in the type that they were read in.
    DeclaredSchema columns = declared == null ? new DeclaredSchema(rows.schema()) : declared;
    Options given = location.options();
    Options all =
        columns.forWriting(declared == null ? given.withDefault("layout", "values") : given);
    all = location.withStoredForm(all);
    boolean isReplaced = RunningCommand.replacesTable(session);
    boolean replaces = overwrite || isReplaced;
    if (location.isEmpty()) {
      replaces |= all.isOn("singleFile");
    } else if (RunningCommand.createsTable(session, overwrite)) {
      throw location.invalid(
          "there are files already; create the table without a query, and then insert into it");
    } else if (replaces) {
      location.requireNothingElse(all, isReplaced);
      if (!isReplaced && FrameLayout.of(all) == FrameLayout.COLUMNS) {
        requireAllColumns(location);
      }
    } else if (location.isFile()) {
      throw location.invalid("rows can be inserted only into a folder, and this is a file");
    }
    FrameWriter.write(rows, replaces ? SaveMode.Overwrite : SaveMode.Append, all);
  }

  private void requireAllColumns(TableLocation location) {
    if (declared == null) {
      return;
    }
    StructField[] stored = loaded().schema().fields();
    var shown = new BitSet();
    Arrays.stream(declared.placesIn(loaded().schema())).filter(at -> at >= 0).forEach(shown::set);
    int hidden = shown.nextClearBit(1);
    if (hidden < stored.length) {
      throw location.invalid(
          "the table lacks the stored column \"%s\", which would be lost", stored[hidden].name());
    }
  }

  void refusePartitions(boolean hasAny) {
    if (hasAny) {
      throw new IllegalArgumentException(
          name() + ": an hdf5 table cannot be PARTITIONED BY, CLUSTERED BY or CLUSTER BY");
    }
  }

  /**
   * Spark 4 drops a table, and a managed one's files, before it runs the query that replaces it.
   */
  void refuseReplacingOwnInput() {
    if (options.get("path") != null
        && RunningCommand.replacingQuery(session)
            .filter(query -> query.exists(this::isReadBy))
            .isPresent()) {
      throw new IllegalArgumentException(
          name() + ": a table cannot be replaced by a query that reads it; use INSERT OVERWRITE");
    }
  }

  private boolean isReadBy(LogicalPlan node) {
    return node instanceof DataSourceV2Relation relation
        && relation.table() instanceof SqlTable read
        && unchecked(() -> location().path().equals(read.stored().location().path()));
  }

  private interface Step<T> {
    T run() throws IOException;
  }

  private static <T> T unchecked(Step<T> step) {
    try {
      return step.run();
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
  }
}
