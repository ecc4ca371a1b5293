package io.h5matrix.spark.internal;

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
    var storage = new Storage(destination.name(), options);
    boolean single = options.isOn("singleFile");
    if (single && mode == SaveMode.Append) {
      throw storage.refusal("singleFile cannot append, since rows are not added to a dataset");
    }
    if (!options.all().getOrDefault("__partition_columns", "[]").equals("[]")) {
      throw storage.refusal("a matrix cannot be written with partitionBy");
    }
    // This refuses bad options before the frame is run.
    storage.chunks(1, 1);
    if (mode != SaveMode.Append && !destination.mayReplace()) {
      return;
    }
    FrameRows rows = FrameRows.of(frame, storage, cluster);
    if (single) {
      try (Staging staging = Staging.beside(destination, cluster, storage)) {
        if (storage.isSparse()) {
          SparseFile.write(rows, staging, destination);
        } else {
          DenseFile.write(rows, staging, destination);
        }
      }
    } else if (mode == SaveMode.Append && destination.fs().exists(destination.path())) {
      new FolderOutput(rows, destination, cluster, storage).append();
    } else {
      new FolderOutput(rows, destination, cluster, storage).write();
    }
    rows.converter().warnIfRounded();
  }
}
