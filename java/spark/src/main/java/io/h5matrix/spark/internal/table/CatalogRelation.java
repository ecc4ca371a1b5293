package io.h5matrix.spark.internal.table;

import static org.apache.spark.sql.functions.col;

import io.h5matrix.spark.internal.FrameSchema;
import io.h5matrix.spark.internal.plan.RowFilters;
import io.h5matrix.spark.internal.plan.RowSet;
import java.util.Arrays;
import java.util.Optional;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.sources.PrunedFilteredScan;
import org.apache.spark.sql.types.StructType;

/** A frame as a V1 relation, which is how Spark 3.5 reads a table of its catalog. */
public final class CatalogRelation extends BaseRelation implements PrunedFilteredScan {
  private static final int MAX_LISTED_ROWS = 1 << 16;

  private final SQLContext context;
  private final Dataset<Row> frame;

  public CatalogRelation(SQLContext context, Dataset<Row> frame) {
    this.context = context;
    this.frame = frame;
  }

  @Override
  public SQLContext sqlContext() {
    return context;
  }

  @Override
  public StructType schema() {
    return frame.schema();
  }

  /** This tells Spark that the scan's rows are in its internal form already. */
  @Override
  public boolean needConversion() {
    return false;
  }

  /** The scan may return more rows than the filters allow, since Spark applies them again. */
  @Override
  @SuppressWarnings("unchecked")
  public RDD<Row> buildScan(String[] columns, Filter[] filters) {
    RowSet rows =
        Arrays.stream(filters)
            .map(RowFilters::rowsOf)
            .flatMap(Optional::stream)
            .reduce(RowSet.ALL, RowSet::and);
    Column row = col(FrameSchema.ROW);
    Column wanted =
        rows.ranges() == 1 || rows.count() > MAX_LISTED_ROWS
            ? row.between(rows.first(), rows.end() - 1)
            : row.isin(rows.stream().boxed().toArray());
    Column[] quoted =
        Arrays.stream(columns)
            .map(name -> col("`" + name.replace("`", "``") + "`"))
            .toArray(Column[]::new);
    return (RDD<Row>) (RDD<?>) frame.where(wanted).select(quoted).queryExecution().toRdd();
  }
}
