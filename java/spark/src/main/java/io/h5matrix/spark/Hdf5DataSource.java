package io.h5matrix.spark;

import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.table.CatalogRelation;
import io.h5matrix.spark.internal.table.IntervalSave;
import io.h5matrix.spark.internal.table.MatrixTable;
import io.h5matrix.spark.internal.table.RunningCommand;
import io.h5matrix.spark.internal.table.Spark3Catalog;
import io.h5matrix.spark.internal.table.SqlTable;
import io.h5matrix.spark.internal.table.StoredTable;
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
import org.apache.spark.sql.sources.SchemaRelationProvider;
import org.apache.spark.sql.types.DataType;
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
    implements DataSourceRegister,
        TableProvider,
        RelationProvider,
        SchemaRelationProvider,
        CreatableRelationProvider {
  /** Spark asks for the schema and then for the table. Keeping this opens the files only once. */
  private MatrixTable inferred;

  /** Called by Spark. */
  public Hdf5DataSource() {}

  @Override
  public String shortName() {
    return Spark3Catalog.nameForV1().orElse("hdf5");
  }

  /** Without this, Spark would infer a schema from a path before it writes there. */
  @Override
  public boolean supportsExternalMetadata() {
    return true;
  }

  /**
   * Called by Spark 4, which would otherwise refuse intervals.
   *
   * @param type the type of a column that is to be written
   * @return true, since the writer refuses what it cannot store, and says what to do about it
   */
  public boolean supportsDataType(DataType type) {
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
    if (known != null && known.options().equals(options) && known.schema().equals(schema)) {
      return SqlTable.of(known);
    }
    if (IntervalSave.isNeededFor(schema)) {
      return new IntervalSave(options, schema);
    }
    return RunningCommand.declaresTable()
        ? SqlTable.declared(options, schema, partitioning.length > 0)
        : SqlTable.of(new MatrixTable(options, schema));
  }

  @Override
  public BaseRelation createRelation(
      SQLContext context,
      SaveMode mode,
      scala.collection.immutable.Map<String, String> parameters,
      Dataset<Row> frame) {
    Options options = Options.of(parameters);
    var table = new StoredTable(context.sparkSession(), options, frame.schema());
    try {
      if (RunningCommand.savesToTable(context.sparkSession())) {
        table.insert(frame, mode == SaveMode.Overwrite);
      } else {
        FrameWriter.write(frame, mode, options);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
    return new CatalogRelation(context, table);
  }

  @Override
  public BaseRelation createRelation(
      SQLContext context, scala.collection.immutable.Map<String, String> parameters) {
    return createRelation(context, parameters, null);
  }

  @Override
  public BaseRelation createRelation(
      SQLContext context,
      scala.collection.immutable.Map<String, String> parameters,
      StructType schema) {
    return new CatalogRelation(
        context, new StoredTable(context.sparkSession(), Options.of(parameters), schema));
  }
}
