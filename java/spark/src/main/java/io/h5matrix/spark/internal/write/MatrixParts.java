package io.h5matrix.spark.internal.write;

import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.hadoop.internal.RowStack;
import io.h5matrix.spark.internal.output.OutputOptions;
import io.h5matrix.spark.internal.output.TaskFiles;
import io.h5matrix.spark.internal.shuffle.RowPartitioner;
import io.h5matrix.spark.internal.shuffle.ShuffledRows;
import java.io.IOException;

/** The parts of a folder that holds a matrix. */
record MatrixParts(ShuffledRows rows, OutputOptions output) implements FolderParts {
  @Override
  public RowPartitioner parts() {
    return rows.parts();
  }

  @Override
  public FolderParts below(H5File last, String name) throws IOException {
    H5Matrix matrix = last.matrix(output.dataset());
    int cols = parts().cols;
    if (matrix.cols() != cols && !RowStack.isBlank(matrix)) {
      throw output.invalid("the frame has %d columns, but %s has %d", cols, name, matrix.cols());
    }
    if (RowStack.columnNames(matrix).isPresent()) {
      throw output.invalid("%s has column names, which the new parts would lack", name);
    }
    return this;
  }

  @Override
  public long[] writeParts(TaskFiles taskFiles) {
    RowPartitioner parts = parts();
    return rows.run(
        output,
        (part, bands) -> {
          long height = parts.end(part) - parts.start(part);
          var file = new PartWriter(bands, height, parts.cols, taskFiles.output());
          taskFiles.write(TaskFiles.PART, file::writeTo);
          return TaskFiles.attempt();
        });
  }
}
