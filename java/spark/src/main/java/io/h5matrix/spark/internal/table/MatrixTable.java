package io.h5matrix.spark.internal.table;

import static io.h5matrix.spark.internal.FrameSchema.ROW;
import static io.h5matrix.spark.internal.FrameSchema.VALUES;

import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.input.ExtraColumn;
import io.h5matrix.spark.internal.input.InputMatrix;
import io.h5matrix.spark.internal.input.InputPaths;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * The result of one {@code load}. Spark also creates one before a write, so it opens files lazily.
 */
public final class MatrixTable implements SupportsRead {
  private final SparkSession session = SparkSession.active();
  private final Options options;
  private StructType schema;
  private InputMatrix input;

  /** The schema is null unless the caller has given one. */
  public MatrixTable(Options options, StructType schema) {
    this.options = options;
    this.schema = schema;
  }

  public Options options() {
    return options;
  }

  private synchronized InputMatrix input() {
    if (input == null) {
      input = load(options);
    }
    return input;
  }

  private InputMatrix load(Options given) {
    try {
      return InputMatrix.open(InputPaths.of(given), given, Cluster.of(session, given));
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
  }

  @Override
  public String name() {
    return "hdf5 " + options.all().getOrDefault("path", options.get("paths"));
  }

  @Override
  @SuppressWarnings("deprecation") // Spark 3.5 deprecates this method, and yet requires it.
  public synchronized StructType schema() {
    // Plans keep the first schema, so a refresh must not change it.
    if (schema == null) {
      schema = schemaOf(input(), options);
    }
    return schema;
  }

  private static StructType schemaOf(InputMatrix input, Options options) {
    StructType schema = new StructType().add(ROW, DataTypes.LongType, false);
    if (options.isOn("vector")) {
      // MLlib reads the vector length from this metadata instead of from the first row.
      Metadata length = new MetadataBuilder().putLong("num_attrs", input.cols()).build();
      Metadata forMllib = new MetadataBuilder().putMetadata("ml_attr", length).build();
      schema = schema.add(VALUES, SQLDataTypes.VectorType(), false, forMllib);
    } else {
      schema = schema.add(VALUES, DataTypes.createArrayType(DataTypes.DoubleType, false), false);
    }
    Set<String> taken = new TreeSet<>(Set.of(ROW, VALUES));
    for (ExtraColumn extraColumn : input.extraColumns()) {
      if (!taken.add(extraColumn.column())) {
        throw new IllegalArgumentException(
            "obs would give the frame a second column named \"" + extraColumn.column() + "\"");
      }
      schema = schema.add(extraColumn.column(), extraColumn.type());
    }
    return schema;
  }

  /** Spark asks this whenever it analyses a plan that holds the table. */
  @Override
  public synchronized Set<TableCapability> capabilities() {
    if (input != null && RefreshTable.isRunning()) {
      input = null;
    }
    return Set.of(TableCapability.BATCH_READ);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap ofQuery) {
    Options all = withOptionsOf(ofQuery);
    InputMatrix input = all.equals(options) ? input() : load(all);
    StructType stored = schemaOf(input, all);
    if (!schema().catalogString().equals(stored.catalogString())) {
      throw new IllegalArgumentException(
          "%s: the schema is %s, but %s was given"
              .formatted(name(), stored.catalogString(), schema().catalogString()));
    }
    return new MatrixScan.Builder(all, input, Cluster.of(session, all), schema());
  }

  /** As with Spark's file sources, a query may add options to a table but not change any. */
  private Options withOptionsOf(CaseInsensitiveStringMap query) {
    Map<String, String> all = new Options(options.all()).all();
    new Options(query.asCaseSensitiveMap())
        .all()
        .forEach(
            (name, value) -> {
              String own = all.putIfAbsent(name, value);
              if (own != null && !own.equals(value)) {
                throw new IllegalArgumentException(
                    "%s: the table has the option %s=%s, so a query cannot set it to %s"
                        .formatted(name(), name, own, value));
              }
            });
    return new Options(all);
  }
}
