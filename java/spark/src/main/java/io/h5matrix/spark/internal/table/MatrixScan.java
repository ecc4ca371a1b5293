package io.h5matrix.spark.internal.table;

import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.ColumnType.Kind;
import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.input.FrameColumn;
import io.h5matrix.spark.internal.input.FrameColumn.Origin;
import io.h5matrix.spark.internal.input.InputFrame;
import io.h5matrix.spark.internal.plan.PartitionPlanner;
import io.h5matrix.spark.internal.plan.Projection;
import io.h5matrix.spark.internal.plan.RowFilters;
import io.h5matrix.spark.internal.plan.RowSet;
import io.h5matrix.spark.internal.read.BatchReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.Statistics;
import org.apache.spark.sql.connector.read.SupportsPushDownFilters;
import org.apache.spark.sql.connector.read.SupportsPushDownLimit;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.connector.read.SupportsReportStatistics;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** One query's read of a table: some of its rows, and some of its columns. */
final class MatrixScan implements Batch, SupportsReportStatistics {
  private static final long BATCH_BYTES = 4 << 20;

  private final InputFrame input;
  private final Cluster cluster;
  private final RowSet rows;
  private final List<Filter> filters;
  private final String limit;
  private final Projection projection;
  private InputPartition[] partitions;
  private PartitionReaderFactory readers;

  static final class Builder
      implements SupportsPushDownFilters, SupportsPushDownLimit, SupportsPushDownRequiredColumns {
    private final Options options;
    private final InputFrame input;
    private final Cluster cluster;
    private final List<Filter> pushed = new ArrayList<>();
    private StructType schema;
    private RowSet rows;
    private String limit = "";

    Builder(Options options, InputFrame input, Cluster cluster, StructType schema) {
      this.options = options;
      this.input = input;
      this.cluster = cluster;
      this.schema = schema;
      rows = RowSet.range(0, input.stack().rows());
    }

    @Override
    public Filter[] pushFilters(Filter[] filters) {
      List<Filter> left = new ArrayList<>();
      for (Filter filter : filters) {
        Optional<RowSet> passing = RowFilters.rowsOf(filter);
        (passing.isPresent() ? pushed : left).add(filter);
        rows = passing.map(rows::and).orElse(rows);
      }
      return left.toArray(Filter[]::new);
    }

    @Override
    public Filter[] pushedFilters() {
      return pushed.toArray(Filter[]::new);
    }

    /** The first rows may lie in a file that is skipped, and then others must take their place. */
    @Override
    public boolean pushLimit(int count) {
      if (cluster.skippedFiles().any()) {
        return false;
      }
      rows = rows.head(count);
      limit = ", PushedLimit: LIMIT " + count;
      return true;
    }

    @Override
    public void pruneColumns(StructType required) {
      schema = pruned(schema, required);
    }

    @Override
    public Scan build() {
      return new MatrixScan(this);
    }
  }

  /** The fields that a query needs. They stay whole, although Spark may ask for a part of one. */
  static StructType pruned(StructType schema, StructType required) {
    Set<String> names = new HashSet<>(List.of(required.fieldNames()));
    return new StructType(
        Arrays.stream(schema.fields())
            .filter(field -> names.contains(field.name()))
            .toArray(StructField[]::new));
  }

  private MatrixScan(Builder from) {
    input = from.input;
    cluster = from.cluster;
    rows = from.rows;
    filters = List.copyOf(from.pushed);
    limit = from.limit;
    List<FrameColumn> columns =
        Arrays.stream(from.schema.fieldNames())
            .map(name -> input.columns().get(input.schema().fieldIndex(name)))
            .toList();
    Set<Origin> origins = EnumSet.noneOf(Origin.class);
    columns.forEach(column -> origins.add(column.origin()));
    long cells = columns.stream().filter(column -> column.origin() == Origin.CELL).count();
    projection =
        new Projection(
            from.schema,
            columns,
            origins,
            input.stack().selection(),
            origins.contains(Origin.VALUES) ? input.stack().cols() : (int) cells,
            input.options(),
            from.options.bytes("batchBytes", BATCH_BYTES),
            cluster.skippedFiles());
  }

  @Override
  public StructType readSchema() {
    return projection.schema();
  }

  @Override
  public String description() {
    return "PushedFilters: " + filters + limit + ", ReadSchema: " + readSchema().catalogString();
  }

  @Override
  public Batch toBatch() {
    return this;
  }

  @Override
  public ColumnarSupportMode columnarSupportMode() {
    return ColumnarSupportMode.SUPPORTED;
  }

  @Override
  public synchronized InputPartition[] planInputPartitions() {
    try {
      if (partitions == null) {
        requireReadableColumns();
        partitions = new PartitionPlanner(cluster, projection, rows).plan(input.stack().files());
      }
      return partitions;
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
  }

  private void requireReadableColumns() throws IOException {
    for (FrameColumn column : projection.columns()) {
      if (column.fault() != null) {
        throw new IOException(
            column.fault() + "; a query may drop this column and read the others");
      }
    }
  }

  @Override
  public synchronized PartitionReaderFactory createReaderFactory() {
    // Spark calls this for each copy of a plan, and one broadcast serves them all.
    if (readers == null) {
      readers = new BatchReader.Factory(projection, cluster.broadcastHadoop());
    }
    return readers;
  }

  private record Size(OptionalLong numRows, OptionalLong sizeInBytes) implements Statistics {}

  /**
   * Spark would broadcast an underestimated table. So sparse vectors are counted as dense, and the
   * strings of a table as if they filled its files.
   */
  @Override
  public Statistics estimateStatistics() {
    double values = projection.hasValues() ? 8.0 * projection.cols() : 0;
    if (projection.columns().stream().anyMatch(MatrixScan::isTextOfTable)) {
      values = input.stack().files().stream().mapToDouble(file -> file.version().length()).sum();
      values /= Math.max(1, input.stack().rows());
    }
    double bytes = rows.count() * (8 + readSchema().defaultSize() + values);
    return new Size(OptionalLong.of(rows.count()), OptionalLong.of((long) bytes));
  }

  private static boolean isTextOfTable(FrameColumn column) {
    return column.origin() == Origin.MEMBER
        && column.type() != null
        && column.type().kind() == Kind.STRING
        && column.type().labels() == null;
  }

  /** Spark reuses the shuffle of an equal scan. */
  @Override
  public boolean equals(Object other) {
    return other instanceof MatrixScan scan
        && input == scan.input
        && rows.equals(scan.rows)
        && readSchema().equals(scan.readSchema());
  }

  @Override
  public int hashCode() {
    return Objects.hash(System.identityHashCode(input), rows, readSchema());
  }
}
