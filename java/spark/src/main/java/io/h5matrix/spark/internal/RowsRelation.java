package io.h5matrix.spark.internal;

import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.TableScan;
import org.apache.spark.sql.types.StructType;

/** Hands Spark rows that are in its internal form already, in a way that both of its lines take. */
public final class RowsRelation extends BaseRelation implements TableScan {
  private final SQLContext context;
  private final StructType schema;
  private final RDD<InternalRow> rows;

  public RowsRelation(SQLContext context, StructType schema, RDD<InternalRow> rows) {
    this.context = context;
    this.schema = schema;
    this.rows = rows;
  }

  @Override
  public SQLContext sqlContext() {
    return context;
  }

  @Override
  public StructType schema() {
    return schema;
  }

  @Override
  public boolean needConversion() {
    return false;
  }

  @Override
  @SuppressWarnings("unchecked")
  public RDD<Row> buildScan() {
    return (RDD<Row>) (RDD<?>) rows;
  }
}
