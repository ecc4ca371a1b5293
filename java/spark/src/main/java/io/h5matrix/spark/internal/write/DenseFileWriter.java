package io.h5matrix.spark.internal.write;

import io.h5matrix.ElementType;
import io.h5matrix.H5Exception;
import io.h5matrix.H5Writer;
import io.h5matrix.TileWriter;
import io.h5matrix.spark.internal.output.Destination;
import io.h5matrix.spark.internal.output.OutputOptions;
import io.h5matrix.spark.internal.output.PartJoiner;
import io.h5matrix.spark.internal.output.StagingFolder;
import io.h5matrix.spark.internal.output.TaskFiles;
import io.h5matrix.spark.internal.shuffle.PartBands;
import io.h5matrix.spark.internal.shuffle.ShuffledRows;
import java.io.IOException;
import java.io.Serializable;
import java.util.Map;
import java.util.function.UnaryOperator;

/**
 * Writes a single file with a chunked dataset. Each task's part declares the whole dataset and
 * holds only its own chunks.
 */
public record DenseFileWriter(
    OutputOptions output, ElementType type, long rows, long cols, long[] chunks)
    implements Serializable {
  public TileWriter declare(H5Writer out) throws H5Exception {
    long[] shape = {rows, cols};
    return out.tiles(output.dataset(), type, shape, output.forValues().chunks(chunks));
  }

  public void join(StagingFolder staging, long[] attempts, Destination destination)
      throws IOException {
    PartJoiner.run(staging, attempts, destination, driverObjects());
  }

  private PartJoiner.DriverObjects driverObjects() {
    return out -> Map.of(output.dataset(), declare(out));
  }

  static void write(
      ShuffledRows rows,
      StagingFolder staging,
      Destination destination,
      UnaryOperator<PartJoiner.DriverObjects> withOthers)
      throws IOException {
    TaskFiles taskFiles = staging.taskFiles;
    var file =
        new DenseFileWriter(
            taskFiles.output(),
            rows.converter().type(),
            rows.parts().rows,
            rows.parts().cols,
            rows.chunks());
    long[] attempts =
        rows.run(
            taskFiles.output(),
            (part, bands) -> {
              taskFiles.write(TaskFiles.PART, out -> fill(file.declare(out), bands));
              return TaskFiles.attempt();
            });
    PartJoiner.run(staging, attempts, destination, withOthers.apply(file.driverObjects()));
  }

  private static void fill(TileWriter tiles, PartBands bands) throws H5Exception {
    while (bands.hasNext()) {
      long row = bands.nextRow();
      tiles.write(row, 0, bands.next().view());
    }
  }
}
