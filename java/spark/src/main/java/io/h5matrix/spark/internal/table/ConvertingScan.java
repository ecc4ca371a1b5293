package io.h5matrix.spark.internal.table;

import io.h5matrix.spark.internal.RowsRelation;
import java.util.Arrays;
import java.util.Set;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.SupportsPushDownFilters;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.connector.read.V1Scan;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.sources.TableScan;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Reads a table that has no files, or other types than a load gives, through an inner query. */
final class ConvertingScan
    implements SupportsPushDownFilters, SupportsPushDownRequiredColumns, V1Scan {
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

  @Override
  public void pruneColumns(StructType required) {
    Set<String> names = Set.of(required.fieldNames());
    schema =
        new StructType(
            Arrays.stream(schema.fields())
                .filter(field -> names.contains(field.name()))
                .toArray(StructField[]::new));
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
