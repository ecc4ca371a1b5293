package io.h5matrix.spark.internal;

import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.types.StructType;

/**
 * What a scan makes of each row.
 *
 * @param schema the columns that the query uses
 * @param cols the length of {@code values}
 * @param labels all those of the table
 */
record Projection(
    StructType schema,
    Selection selection,
    int cols,
    List<Label> labels,
    boolean asVector,
    long batchBytes,
    SkippedFiles skippedFiles)
    implements Serializable {
  boolean hasValues() {
    return List.of(schema.fieldNames()).contains(MatrixTable.VALUES);
  }

  /** Row numbers need no file, unless the rows of a file that cannot be opened are left out. */
  boolean readsFiles() {
    return skippedFiles.any()
        || !List.of(MatrixTable.ROW).containsAll(List.of(schema.fieldNames()));
  }

  Label label(String column) {
    return labels.stream().filter(label -> label.column().equals(column)).findAny().orElseThrow();
  }
}
