package io.h5matrix.spark.internal.table;

import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.write.FrameWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Set;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.SupportsTruncate;
import org.apache.spark.sql.connector.write.V1Write;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.sources.InsertableRelation;
import org.apache.spark.sql.types.DayTimeIntervalType;
import org.apache.spark.sql.types.StructType;

/**
 * Spark 3.5 gives no interval to a V1 writer, so a save with one goes through DataSource V2. That
 * has only the modes {@code append} and {@code overwrite}, and Spark says so for the others.
 */
public final class IntervalSave implements SupportsWrite {
  private final Options options;
  private final StructType schema;

  public IntervalSave(Options options, StructType schema) {
    this.options = options;
    this.schema = schema;
  }

  public static boolean isNeededFor(StructType schema) {
    return Arrays.stream(schema.fields())
            .anyMatch(it -> it.dataType() instanceof DayTimeIntervalType)
        && SparkSession.active().version().startsWith("3.")
        && RunningCommand.savesToPath();
  }

  @Override
  public String name() {
    return "hdf5 " + options.get("path");
  }

  @Override
  @SuppressWarnings("deprecation") // Spark 3.5 deprecates this method, and yet requires it.
  public StructType schema() {
    return schema;
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(
        TableCapability.BATCH_WRITE, TableCapability.V1_BATCH_WRITE, TableCapability.TRUNCATE);
  }

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
    return new Save(options, SaveMode.Append);
  }

  private record Save(Options options, SaveMode mode) implements SupportsTruncate, V1Write {
    @Override
    public WriteBuilder truncate() {
      return new Save(options, SaveMode.Overwrite);
    }

    @Override
    public V1Write build() {
      return this;
    }

    @Override
    public InsertableRelation toInsertableRelation() {
      return (rows, unused) -> {
        try {
          FrameWriter.write(rows, mode, options);
        } catch (IOException e) {
          throw new UncheckedIOException(e.getMessage(), e);
        }
      };
    }
  }
}
