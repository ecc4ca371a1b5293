package io.h5matrix.spark;

import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.tiles.TileGrid;
import io.h5matrix.spark.internal.tiles.TileRddReader;
import io.h5matrix.spark.internal.tiles.TileRddWriter;
import java.io.IOException;
import java.util.Map;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.sysds.api.mlcontext.MatrixMetadata;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;
import org.apache.sysds.runtime.matrix.data.MatrixIndexes;
import org.apache.sysds.runtime.meta.MatrixCharacteristics;

/**
 * Reads and writes HDF5 matrices in the form that Apache SystemDS uses on Spark: tiles of 1000 x
 * 1000, numbered from 1. No matrix is gathered on the driver. This is the only class that needs
 * SystemDS on the class path.
 *
 * <pre>{@code
 * Map<String, String> options = Map.of("dataset", "/X");
 * Matrix x = new Matrix(
 *     SystemdsTiles.read(context, "in.h5", options),
 *     SystemdsTiles.metadata(context, "in.h5", options));
 * }</pre>
 */
public final class SystemdsTiles {
  private SystemdsTiles() {}

  /**
   * Reads a matrix as tiles, the empty ones too. Each is dense or sparse by SystemDS's rule.
   *
   * @param context where to run
   * @param path a file, a folder or a glob
   * @param options those of the data source that choose a matrix and its columns
   * @return the tiles, which are read when they are used
   * @throws IOException if a file cannot be opened, or the files do not stack
   */
  public static JavaPairRDD<MatrixIndexes, MatrixBlock> read(
      JavaSparkContext context, String path, Map<String, String> options) throws IOException {
    return open(context, path, options).tiles(TileGrid.DEFAULT_SIDE, true);
  }

  /**
   * Describes what {@link #read} gives, without reading values.
   *
   * @param context where to run
   * @param path a file, a folder or a glob
   * @param options as for the read
   * @return the shape and the size of tiles, with an unknown number of non-zeros
   * @throws IOException if a file cannot be opened, or the files do not stack
   */
  public static MatrixMetadata metadata(
      JavaSparkContext context, String path, Map<String, String> options) throws IOException {
    TileRddReader input = open(context, path, options);
    return new MatrixMetadata(
        new MatrixCharacteristics(input.rows(), input.cols(), TileGrid.DEFAULT_SIDE, -1));
  }

  /**
   * Writes tiles to one file, which replaces what is at the path once it is complete.
   *
   * @param tiles in any order; those that are left out are zero
   * @param rows the rows of the matrix
   * @param cols its columns
   * @param path the file
   * @param options the data source's {@code dataset} and its options for storage
   * @throws IOException if the file cannot be written; the old content then stays
   */
  public static void write(
      JavaPairRDD<MatrixIndexes, MatrixBlock> tiles,
      long rows,
      long cols,
      String path,
      Map<String, String> options)
      throws IOException {
    TileRddWriter.write(
        tiles, new TileGrid(rows, cols, TileGrid.DEFAULT_SIDE), path, new Options(options));
  }

  private static TileRddReader open(
      JavaSparkContext context, String path, Map<String, String> given) throws IOException {
    var options = new Options(given);
    return new TileRddReader(Cluster.of(context, options), path, options);
  }
}
