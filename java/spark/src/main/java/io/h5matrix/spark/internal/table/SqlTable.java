package io.h5matrix.spark.internal.table;

import io.h5matrix.spark.internal.Options;
import java.util.Set;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.SupportsTruncate;
import org.apache.spark.sql.connector.write.V1Write;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.sources.InsertableRelation;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * What DataSource V2 sees: a load that also takes inserts. It serves frames, temporary views and
 * the catalog of Spark 4.
 */
public final class SqlTable implements SupportsRead, SupportsWrite {
  private final StoredTable stored;
  private final StructType declared;
  private final boolean isPartitioned;

  /** The files as they were found. A table with declared columns looks for them when it is read. */
  private MatrixTable load;

  private SqlTable(Options options, StructType declared, boolean isPartitioned, MatrixTable load) {
    stored = new StoredTable(SparkSession.active(), options, declared);
    this.declared = declared;
    this.isPartitioned = isPartitioned;
    this.load = load;
  }

  public static SqlTable of(MatrixTable load) {
    return new SqlTable(load.options(), null, false, load);
  }

  /** A table or a view whose columns were given when it was created. */
  public static SqlTable declared(Options options, StructType schema, boolean isPartitioned) {
    var table = new SqlTable(options, schema, isPartitioned, null);
    if (RunningCommand.dropsTable()) {
      table.stored.refuseReplacingOwnInput();
    }
    return table;
  }

  StoredTable stored() {
    return stored;
  }

  @Override
  public String name() {
    Options options = stored.options();
    return "hdf5 " + options.all().getOrDefault("path", options.get("paths"));
  }

  /** Spark asks this before it creates a table, but not before it drops one. */
  @Override
  @SuppressWarnings("deprecation") // Spark 3.5 deprecates this method, and yet requires it.
  public synchronized StructType schema() {
    stored.refusePartitions(isPartitioned);
    return declared == null ? load.schema() : declared;
  }

  /** Spark asks this whenever it analyses a plan that holds the table. */
  @Override
  public Set<TableCapability> capabilities() {
    if (RunningCommand.refreshesTable()) {
      forgetFiles();
    }
    // With BATCH_WRITE, a save would come here too, and lose two of its modes.
    return Set.of(
        TableCapability.BATCH_READ, TableCapability.V1_BATCH_WRITE, TableCapability.TRUNCATE);
  }

  /** Plans keep the first schema, so that stays. */
  private synchronized void forgetFiles() {
    load = declared == null ? new MatrixTable(load.options(), load.schema()) : null;
    stored.forgetFiles();
  }

  @Override
  public synchronized ScanBuilder newScanBuilder(CaseInsensitiveStringMap ofQuery) {
    if (declared == null) {
      return load.newScanBuilder(ofQuery);
    }
    StoredTable queried = stored.withOptionsOf(new Options(ofQuery.asCaseSensitiveMap()));
    MatrixTable found = queried == stored ? load : null;
    if (found == null && queried.isEmpty()) {
      return new ConvertingScan(queried);
    }
    found = found == null ? new MatrixTable(queried.readOptions(), null) : found;
    load = queried == stored ? found : load;
    return queried.isPartOf(found.schema())
        ? found.newScanBuilder(CaseInsensitiveStringMap.empty())
        : new ConvertingScan(queried);
  }

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
    return new Insert(this, new Options(info.options().asCaseSensitiveMap()), false);
  }

  private record Insert(SqlTable table, Options options, boolean overwrites)
      implements SupportsTruncate, V1Write {
    @Override
    public WriteBuilder truncate() {
      return new Insert(table, options, true);
    }

    @Override
    public V1Write build() {
      return this;
    }

    @Override
    public InsertableRelation toInsertableRelation() {
      return (rows, unused) -> {
        table.stored.insert(rows, table.schema(), overwrites, options);
        table.forgetFiles();
      };
    }
  }
}
