package io.h5matrix.spark.internal.table;

import io.h5matrix.spark.internal.FrameSchema;
import io.h5matrix.spark.internal.RowsRelation;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.SupportsPushDownFilters;
import org.apache.spark.sql.connector.read.SupportsPushDownLimit;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.connector.read.V1Scan;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.sources.LessThan;
import org.apache.spark.sql.sources.TableScan;
import org.apache.spark.sql.types.StructType;

/** Reads a table that has no files, or other types than a load gives, through an inner query. */
final class ConvertingScan
    implements SupportsPushDownFilters,
        SupportsPushDownLimit,
        SupportsPushDownRequiredColumns,
        V1Scan {
  private final StoredTable table;
  private StructType schema;
  private Filter[] filters = {};

  ConvertingScan(StoredTable table) {
    this.table = table;
    schema = table.schema();
  }

  /** They only narrow the read, so Spark must apply them all again. */
  @Override
  public Filter[] pushFilters(Filter[] given) {
    filters = given;
    return given;
  }

  @Override
  public Filter[] pushedFilters() {
    return new Filter[0];
  }

  /** Spark pushes a limit only where there is no filter. Skipped files leave gaps in the rows. */
  @Override
  public boolean pushLimit(int count) {
    if (table.maySkipFiles()) {
      return false;
    }
    filters = new Filter[] {new LessThan(FrameSchema.ROW, (long) count)};
    return true;
  }

  @Override
  public void pruneColumns(StructType required) {
    schema = MatrixScan.pruned(schema, required);
  }

  @Override
  public Scan build() {
    return this;
  }

  @Override
  public StructType readSchema() {
    return schema;
  }

  @Override
  @SuppressWarnings("unchecked")
  public <T extends BaseRelation & TableScan> T toV1TableScan(SQLContext context) {
    return (T) new RowsRelation(context, schema, table.scan(schema.fieldNames(), filters));
  }
}
