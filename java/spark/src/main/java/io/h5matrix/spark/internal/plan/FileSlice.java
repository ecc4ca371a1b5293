package io.h5matrix.spark.internal.plan;

import io.h5matrix.H5Exception;
import io.h5matrix.H5Matrix;
import io.h5matrix.H5Table;
import io.h5matrix.spark.internal.input.InputFile;
import java.io.Serializable;

/**
 * The rows of one file that a task reads together.
 *
 * @param rows counted from the file's first
 * @param bytes the size of the data that is decoded for them
 */
public record FileSlice(InputFile file, RowSet rows, long bytes) implements Serializable {
  public H5Matrix of(H5Matrix whole) throws H5Exception {
    return rows.ranges() == 1
        ? whole.slice(rows.first(), rows.end(), 0, whole.cols())
        : whole.selectRows(rows.stream().toArray());
  }

  public H5Table of(H5Table whole) throws H5Exception {
    return rows.ranges() == 1
        ? whole.slice(rows.first(), rows.end())
        : whole.selectRows(rows.stream().toArray());
  }
}
