package io.h5matrix.systemds.internal;

import io.h5matrix.H5Exception;
import io.h5matrix.hadoop.internal.ReadSettings;
import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.tiles.TileRddReader;
import java.io.IOException;
import java.util.Map;
import org.apache.sysds.runtime.controlprogram.caching.MatrixObject;
import org.apache.sysds.runtime.controlprogram.context.SparkExecutionContext;
import org.apache.sysds.runtime.instructions.spark.data.RDDObject;
import org.apache.sysds.runtime.meta.DataCharacteristics;

/** Reads a script's matrix on the executors. */
final class RddInput {
  private RddInput() {}

  /** Gives {@code blocked} the tiles of the file that {@code stored} names. */
  static void read(MatrixObject stored, MatrixObject blocked, boolean withEmptyTiles)
      throws IOException {
    String path = Engine.qualified(stored.getFileName());
    String dataset = Engine.dataset(stored);
    TileRddReader input;
    try {
      input = open(path, dataset);
    } catch (H5Exception e) {
      if (!InputFiles.meansMainMatrix(dataset, e)) {
        throw e;
      }
      input = open(path, "*");
    }
    DataCharacteristics size = blocked.getDataCharacteristics();
    new MatrixInput(dataset, 1)
        .requireShape(
            stored.getFileName(), input.rows(), input.cols(), size.getRows(), size.getCols());
    var tiles = input.tiles(size.getBlocksize(), withEmptyTiles);
    blocked.setRDDHandle(new RDDObject(tiles.setName(OverwrittenInput.rddName(path))));
  }

  /** A skipped file would move the rows below it, so Spark's settings for that do not apply. */
  private static TileRddReader open(String path, String dataset) throws IOException {
    var options =
        new Options(
            Map.of(
                "dataset", dataset, "ignoreMissingFiles", "false", "ignoreCorruptFiles", "false"));
    for (String name : ReadSettings.NAMES) {
      options = options.with(name, System.getProperty(Engine.PROPERTIES + name));
    }
    Cluster cluster = Cluster.of(SparkExecutionContext.getSparkContextStatic(), options);
    return new TileRddReader(cluster, path, options);
  }
}
