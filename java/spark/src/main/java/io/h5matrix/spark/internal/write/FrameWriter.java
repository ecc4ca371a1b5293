package io.h5matrix.spark.internal.write;

import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.FrameLayout;
import io.h5matrix.spark.internal.FrameSchema;
import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.output.Destination;
import io.h5matrix.spark.internal.output.OutputOptions;
import io.h5matrix.spark.internal.shuffle.NumberedFrame;
import io.h5matrix.spark.internal.shuffle.ShuffledRows;
import java.io.IOException;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.types.StructType;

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
    boolean mayBeAnnData = AnnDataFileWriter.isAskedFor(destination.path().getName(), options);
    boolean isTable = FrameLayout.of(options) == FrameLayout.COLUMNS;
    // Version 0.1.0 wrote a matrix with the right numbers as a plain one, whatever its path.
    boolean mayBePlain = !isTable && isNumberedMatrix(frame.schema());
    if (mayBeAnnData && (!mayBePlain || options.isOn(AnnDataFileWriter.OPTION))) {
      writeAnnData(frame, destination, cluster, output);
      return;
    }
    if (isTable) {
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
      if (mayBeAnnData && numbered.isRenumbered() && mode != SaveMode.Append) {
        AnnDataFileWriter.write(numbered, destination, cluster, output);
        return;
      }
      writeMatrix(numbered, destination, cluster, output);
    }
    if (mayBeAnnData) {
      output.warn(
          "a frame of just row and values was written as a plain matrix, which anndata"
              + " cannot load; anndata=true writes an AnnData, and anndata=false accepts this");
    }
  }

  private static boolean isNumberedMatrix(StructType schema) {
    return schema.size() == 2
        && FrameSchema.indexOf(schema, FrameSchema.ROW) >= 0
        && FrameSchema.indexOf(schema, FrameSchema.VALUES) >= 0;
  }

  private static void writeAnnData(
      Dataset<Row> frame, Destination destination, Cluster cluster, OutputOptions output)
      throws IOException {
    if (destination.mode() == SaveMode.Append) {
      throw output.invalid("an AnnData is one file, so it cannot be appended to");
    }
    AnnDataFileWriter.check(frame.schema(), output);
    if (destination.mayReplace()) {
      try (NumberedFrame pinned = NumberedFrame.pinned(frame, output)) {
        AnnDataFileWriter.write(pinned, destination, cluster, output);
      }
    }
  }

  private static void writeMatrix(
      NumberedFrame frame, Destination destination, Cluster cluster, OutputOptions output)
      throws IOException {
    ShuffledRows rows = ShuffledRows.of(frame, output, cluster);
    if (output.options().isOn("singleFile")) {
      SingleFileWriter.write(rows, destination, cluster, output, UnaryOperator.identity());
    } else {
      new FolderWriter(new MatrixParts(rows, output), destination, cluster, output).run();
    }
    rows.converter().warnIfRounded();
  }
}
