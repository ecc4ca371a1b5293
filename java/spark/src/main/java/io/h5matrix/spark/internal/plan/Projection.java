package io.h5matrix.spark.internal.plan;

import io.h5matrix.H5Exception;
import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.H5Table;
import io.h5matrix.internal.Distributed;
import io.h5matrix.spark.internal.SkippedFiles;
import io.h5matrix.spark.internal.input.FrameColumn;
import io.h5matrix.spark.internal.input.FrameColumn.Origin;
import io.h5matrix.spark.internal.input.FrameOptions;
import io.h5matrix.spark.internal.input.Selection;
import io.h5matrix.spark.internal.input.StoredRows;
import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.types.StructType;

/**
 * Describes the rows that a scan produces.
 *
 * @param schema the columns that the query uses
 * @param columns one for each of them
 * @param origins those that the columns have
 * @param cols the number of a matrix's cells that the query takes from each row
 */
public record Projection(
    StructType schema,
    List<FrameColumn> columns,
    Set<Origin> origins,
    Selection selection,
    int cols,
    FrameOptions options,
    long batchBytes,
    SkippedFiles skippedFiles)
    implements Serializable {
  /** Finds the byte offsets in a file at which the reads of some rows start. */
  interface RowOffsets {
    long[] of(long[] rows) throws H5Exception;
  }

  public boolean hasValues() {
    return origins.contains(Origin.VALUES);
  }

  public boolean asVector() {
    return options.asVector();
  }

  /** Whether the matrix or the table itself is read, and not only what describes its rows. */
  boolean readsData() {
    return hasValues() || origins.contains(Origin.CELL) || origins.contains(Origin.MEMBER);
  }

  /** Row numbers need no file, unless the rows of a file that cannot be opened are left out. */
  public boolean readsFiles() {
    return skippedFiles.any() || !Set.of(Origin.ROW).containsAll(origins);
  }

  public StoredRows open(H5File file) throws IOException {
    return StoredRows.open(file, selection, options.layout());
  }

  private long[] places(Origin origin) {
    return columns.stream()
        .filter(it -> it.origin() == origin)
        .mapToLong(FrameColumn::place)
        .toArray();
  }

  /** The columns of a matrix that the query uses. */
  public H5Matrix cellsOf(H5Matrix whole) throws H5Exception {
    return hasValues() ? selection.pickColumns(whole) : whole.selectCols(places(Origin.CELL));
  }

  /** The columns of a table that the query uses. */
  public H5Table membersOf(StoredRows stored) throws H5Exception {
    return stored.members(places(Origin.MEMBER));
  }

  RowOffsets rowOffsets(H5File file) throws IOException {
    StoredRows stored = open(file);
    if (stored.isTable()) {
      H5Table table = membersOf(stored);
      return rows -> Distributed.calls().rowOffsets(table, rows);
    }
    H5Matrix matrix = cellsOf(stored.matrix());
    return rows -> Distributed.calls().rowOffsets(matrix, rows);
  }
}
