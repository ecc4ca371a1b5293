package io.h5matrix.systemds.internal;

import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.tiles.TileGrid;
import io.h5matrix.spark.internal.tiles.TileRddWriter;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.sysds.common.Types.FileFormat;
import org.apache.sysds.conf.ConfigurationManager;
import org.apache.sysds.runtime.controlprogram.caching.MatrixObject;
import org.apache.sysds.runtime.controlprogram.context.SparkExecutionContext;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;
import org.apache.sysds.runtime.matrix.data.MatrixIndexes;
import org.apache.sysds.runtime.meta.DataCharacteristics;

/** Writes a script's matrix from the executors, stored as the system properties say. */
final class RddOutput {
  private RddOutput() {}

  /** Also gives the matrix the size and the non-zeros that were written. */
  static void write(SparkExecutionContext context, MatrixObject matrix, String file, String dataset)
      throws IOException {
    var output = new OutputFile(file, dataset);
    @SuppressWarnings("unchecked") // SystemDS gives every matrix in its binary format as tiles.
    var tiles =
        (JavaPairRDD<MatrixIndexes, MatrixBlock>)
            context.getRDDHandleForMatrixObject(matrix, FileFormat.BINARY);
    DataCharacteristics size = matrix.getDataCharacteristics();
    int side = size.getBlocksize() > 0 ? size.getBlocksize() : ConfigurationManager.getBlocksize();
    TileGrid grid =
        size.dimsKnown()
            ? new TileGrid(size.getRows(), size.getCols(), side)
            : TileGrid.around(tiles, side);
    output.writeWhole(
        path -> {
          long nonZeros = TileRddWriter.write(tiles, grid, path.toString(), options(dataset));
          size.set(grid.rows(), grid.cols(), side, nonZeros);
        });
  }

  private static Options options(String dataset) {
    Map<String, String> options = new HashMap<>(Map.of("dataset", dataset));
    for (String name : List.of("compression", "shuffle", "pack", "sparse", "sync")) {
      options.put(name, System.getProperty(Engine.PROPERTIES + name));
    }
    return new Options(options);
  }
}
