package io.h5matrix.spark.internal.table;

import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.FrameLayout;
import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.input.InputFrame;
import io.h5matrix.spark.internal.input.InputPaths;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * The result of one {@code load}. Spark also creates one before a write, so it opens files lazily.
 */
public final class MatrixTable implements SupportsRead {
  private final SparkSession session = SparkSession.active();
  private final Options options;
  private StructType schema;
  private InputFrame input;

  /** The schema is null unless the caller has given one. */
  public MatrixTable(Options options, StructType schema) {
    this.options = options;
    this.schema = schema;
  }

  public Options options() {
    return options;
  }

  private synchronized InputFrame input() {
    if (input == null) {
      input = load(options);
    }
    return input;
  }

  private InputFrame load(Options given) {
    try {
      return InputFrame.open(InputPaths.of(given), given, Cluster.of(session, given));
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
      schema = input().schema();
    }
    return schema;
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_READ);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap ofQuery) {
    Options all = options.withThoseOf(new Options(ofQuery.asCaseSensitiveMap()), name());
    InputFrame input = all.equals(options) ? input() : load(all);
    StructType stored = input.schema();
    if (input.options().layout() == FrameLayout.COLUMNS) {
      requireColumnsIn(stored);
    } else if (!schema().catalogString().equals(stored.catalogString())) {
      throw new IllegalArgumentException(
          "%s: the schema is %s, but %s was given"
              .formatted(name(), stored.catalogString(), schema().catalogString()));
    }
    return new MatrixScan.Builder(all, input, Cluster.of(session, all), schema());
  }

  /** A given schema may choose among the stored columns, but not convert them. */
  private void requireColumnsIn(StructType stored) {
    Set<String> unused = new HashSet<>(List.of(stored.fieldNames()));
    for (StructField given : schema().fields()) {
      if (!unused.remove(given.name())) {
        throw new IllegalArgumentException(
            "%s: the schema has a column \"%s\" that the files lack; theirs is %s"
                .formatted(name(), given.name(), stored.simpleString()));
      }
      StructField own = stored.apply(given.name());
      if (!own.dataType().equals(given.dataType()) || (own.nullable() && !given.nullable())) {
        throw new IllegalArgumentException(
            "%s: the column \"%s\" is %s, but the schema has %s"
                .formatted(name(), given.name(), typeOf(own), typeOf(given)));
      }
    }
  }

  private static String typeOf(StructField field) {
    return field.dataType().catalogString() + (field.nullable() ? "" : " not null");
  }
}
