package io.h5matrix.spark.internal.table;

import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.sources.InsertableRelation;
import org.apache.spark.sql.sources.PrunedFilteredScan;
import org.apache.spark.sql.types.StructType;

/** A table as a V1 relation, which is how Spark 3.5 reads and fills a table of its catalog. */
public final class CatalogRelation extends BaseRelation
    implements PrunedFilteredScan, InsertableRelation {
  private final SQLContext context;
  private final StoredTable table;
  private final StructType schema;

  public CatalogRelation(SQLContext context, StoredTable table) {
    this.context = context;
    this.table = table;
    SparkSession session = context.sparkSession();
    table.refusePartitions(RunningCommand.createsPartitionedTable(session));
    // The catalog then keeps no columns, so the files need not exist yet, and may change theirs.
    boolean looksLater = !table.isDeclared() && RunningCommand.createsEmptyTable(session);
    schema = looksLater ? new StructType() : table.schema();
  }

  @Override
  public SQLContext sqlContext() {
    return context;
  }

  @Override
  public StructType schema() {
    return schema;
  }

  /** This tells Spark that the scan's rows are in its internal form already. */
  @Override
  public boolean needConversion() {
    return false;
  }

  @Override
  @SuppressWarnings("unchecked")
  public RDD<Row> buildScan(String[] columns, Filter[] filters) {
    return (RDD<Row>) (RDD<?>) table.scan(columns, filters);
  }

  @Override
  public void insert(Dataset<Row> rows, boolean overwrite) {
    table.insert(rows, overwrite);
  }
}
