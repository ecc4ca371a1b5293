package io.h5matrix.spark;

import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.table.CatalogRelation;
import io.h5matrix.spark.internal.table.MatrixTable;
import io.h5matrix.spark.internal.write.FrameWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.CreatableRelationProvider;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.sources.RelationProvider;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * The data source {@code hdf5}. It reads through DataSource V2, and writes through V1, since a V2
 * writer of paths refuses the default save mode.
 *
 * <pre>{@code
 * Dataset<Row> x = spark.read().format("hdf5").option("dataset", "/X").load("cells.h5ad");
 * x.write().format("hdf5").option("singleFile", true).save("x.h5");
 * }</pre>
 */
public final class Hdf5DataSource
    implements DataSourceRegister, TableProvider, RelationProvider, CreatableRelationProvider {
  /** Spark asks for the schema and then for the table. Keeping this opens the files only once. */
  private MatrixTable inferred;

  /** Called by Spark. */
  public Hdf5DataSource() {}

  @Override
  public String shortName() {
    return "hdf5";
  }

  /** Without this, Spark would infer a schema from a path before it writes there. */
  @Override
  public boolean supportsExternalMetadata() {
    return true;
  }

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    inferred = new MatrixTable(new Options(options.asCaseSensitiveMap()), null);
    return inferred.schema();
  }

  @Override
  public Table getTable(StructType schema, Transform[] partitioning, Map<String, String> given) {
    var options = new Options(given);
    MatrixTable known = inferred;
    inferred = null;
    return known != null && known.options().equals(options) && known.schema().equals(schema)
        ? known
        : new MatrixTable(options, schema);
  }

  @Override
  public BaseRelation createRelation(
      SQLContext context,
      SaveMode mode,
      scala.collection.immutable.Map<String, String> parameters,
      Dataset<Row> frame) {
    try {
      FrameWriter.write(frame, mode, Options.of(parameters));
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
    return new CatalogRelation(context, frame);
  }

  @Override
  public BaseRelation createRelation(
      SQLContext context, scala.collection.immutable.Map<String, String> parameters) {
    var reader = context.sparkSession().read().format(getClass().getName());
    return new CatalogRelation(context, reader.options(Options.of(parameters).all()).load());
  }
}
