package io.h5matrix.spark.internal.write;

import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.output.Destination;
import io.h5matrix.spark.internal.output.OutputOptions;
import io.h5matrix.spark.internal.output.PartJoiner.DriverObjects;
import io.h5matrix.spark.internal.output.StagingFolder;
import io.h5matrix.spark.internal.shuffle.ShuffledRows;
import java.io.IOException;
import java.util.function.UnaryOperator;

/** Writes a matrix to one file, dense or sparse. */
final class SingleFileWriter {
  private SingleFileWriter() {}

  /** The last argument adds whatever else the file holds to the objects of the matrix. */
  static void write(
      ShuffledRows rows,
      Destination destination,
      Cluster cluster,
      OutputOptions output,
      UnaryOperator<DriverObjects> withOthers)
      throws IOException {
    try (StagingFolder staging = StagingFolder.beside(destination, cluster, output)) {
      if (output.isSparse()) {
        SparseFileWriter.write(rows, staging, destination, withOthers);
      } else {
        DenseFileWriter.write(rows, staging, destination, withOthers);
      }
    }
  }
}
