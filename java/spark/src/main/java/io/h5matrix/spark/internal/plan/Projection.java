package io.h5matrix.spark.internal.plan;

import io.h5matrix.spark.internal.FrameSchema;
import io.h5matrix.spark.internal.SkippedFiles;
import io.h5matrix.spark.internal.input.ExtraColumn;
import io.h5matrix.spark.internal.input.Selection;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.types.StructType;

/**
 * Describes the rows that a scan produces.
 *
 * @param schema the columns that the query uses
 * @param cols the length of {@code values}
 * @param extraColumns all of the table's, whether the query uses them or not
 */
public record Projection(
    StructType schema,
    Selection selection,
    int cols,
    List<ExtraColumn> extraColumns,
    boolean asVector,
    long batchBytes,
    SkippedFiles skippedFiles)
    implements Serializable {
  public boolean hasValues() {
    return List.of(schema.fieldNames()).contains(FrameSchema.VALUES);
  }

  /** Row numbers need no file, unless the rows of a file that cannot be opened are left out. */
  public boolean readsFiles() {
    return skippedFiles.any()
        || !List.of(FrameSchema.ROW).containsAll(List.of(schema.fieldNames()));
  }

  public ExtraColumn extraColumn(String column) {
    return extraColumns.stream()
        .filter(extraColumn -> extraColumn.column().equals(column))
        .findAny()
        .orElseThrow();
  }
}
