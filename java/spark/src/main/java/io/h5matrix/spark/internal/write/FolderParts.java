package io.h5matrix.spark.internal.write;

import io.h5matrix.H5File;
import io.h5matrix.spark.internal.output.TaskFiles;
import io.h5matrix.spark.internal.shuffle.RowPartitioner;
import java.io.IOException;

/** The rows of a matrix or of a table, which tasks write as the complete files of a folder. */
interface FolderParts {
  RowPartitioner parts();

  /** Prepares the rows to follow those of a folder's last file, or refuses them. */
  FolderParts below(H5File last, String name) throws IOException;

  /** Returns the task attempt that wrote each part. */
  long[] writeParts(TaskFiles taskFiles) throws IOException;
}
