package io.h5matrix.spark.internal.write;

import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.FrameLayout;
import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.output.Destination;
import io.h5matrix.spark.internal.output.OutputOptions;
import io.h5matrix.spark.internal.output.StagingFolder;
import io.h5matrix.spark.internal.shuffle.NumberedFrame;
import io.h5matrix.spark.internal.shuffle.ShuffledRows;
import java.io.IOException;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;

/** Writes a frame under one of Spark's save modes. The output changes only at the end. */
public final class FrameWriter {
  private FrameWriter() {}

  public static void write(Dataset<Row> frame, SaveMode mode, Options options) throws IOException {
    if (options.get("path") == null) {
      throw new IllegalArgumentException("hdf5 needs a path to write");
    }
    Cluster cluster = Cluster.of(frame.sparkSession(), options);
    Destination destination = Destination.of(options.get("path"), mode, cluster.hadoop());
    var output = new OutputOptions(destination.name(), options);
    boolean single = options.isOn("singleFile");
    if (single && mode == SaveMode.Append) {
      throw output.invalid(
          "singleFile cannot append; write a folder if you want to add rows later");
    }
    if (!options.all().getOrDefault("__partition_columns", "[]").equals("[]")) {
      throw output.invalid("a matrix cannot be written with partitionBy");
    }
    if (FrameLayout.of(options) == FrameLayout.COLUMNS) {
      TableParts.write(frame, destination, cluster, output);
      return;
    }
    // This refuses bad options before the frame is run.
    output.chunks(1, 1);
    if (mode != SaveMode.Append && !destination.mayReplace()) {
      return;
    }
    ShuffledRows.check(frame.schema(), output);
    try (NumberedFrame numbered = NumberedFrame.of(frame, output)) {
      writeMatrix(numbered, destination, cluster, output);
    }
  }

  private static void writeMatrix(
      NumberedFrame frame, Destination destination, Cluster cluster, OutputOptions output)
      throws IOException {
    ShuffledRows rows = ShuffledRows.of(frame, output, cluster);
    if (output.options().isOn("singleFile")) {
      try (StagingFolder staging = StagingFolder.beside(destination, cluster, output)) {
        if (output.isSparse()) {
          SparseFileWriter.write(rows, staging, destination);
        } else {
          DenseFileWriter.write(rows, staging, destination);
        }
      }
    } else {
      new FolderWriter(new MatrixParts(rows, output), destination, cluster, output).run();
    }
    rows.converter().warnIfRounded();
  }
}
