package io.h5matrix.spark.internal.tiles;

import io.h5matrix.ElementType;
import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.CsrSizes;
import io.h5matrix.spark.internal.output.Destination;
import io.h5matrix.spark.internal.output.OutputOptions;
import io.h5matrix.spark.internal.output.StagingFolder;
import io.h5matrix.spark.internal.shuffle.RowPartitioner;
import io.h5matrix.spark.internal.write.SparseFileWriter;
import java.io.IOException;
import java.util.List;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;
import org.apache.sysds.runtime.matrix.data.MatrixIndexes;
import scala.reflect.ClassTag$;

/** Writes tiles as CSR arrays. Their non-zeros are shuffled into row order, and no zero is. */
final class SparseTiles {
  private SparseTiles() {}

  /** Returns the number of non-zeros. */
  @SuppressWarnings("serial") // javac takes any subpackage of "internal" for one of the JDK's.
  static long write(
      JavaPairRDD<MatrixIndexes, MatrixBlock> tiles,
      TileGrid grid,
      Cluster cluster,
      StagingFolder staging,
      Destination destination)
      throws IOException {
    OutputOptions output = staging.taskFiles.output();
    if (grid.cols() > Integer.MAX_VALUE) {
      throw output.invalid("a sparse matrix cannot have %d columns", grid.cols());
    }
    // Counting the entries would cost a pass, so the tiles' own partitions stand for their size.
    double allBytes = (double) tiles.getNumPartitions() * cluster.maxPartitionBytes();
    double rowBytes =
        Math.min(CsrSizes.bytes(1, grid.cols()), 8 + allBytes / Math.max(1, grid.rows()));
    var parts = new RowPartitioner(grid.rows(), (int) grid.cols(), grid.side(), rowBytes, cluster);
    var strips = new TileStrips(grid, output);
    // Spark shuffles with Kryo, whatever its settings, where the class tags are primitive.
    JavaPairRDD<Long, byte[]> sorted =
        JavaPairRDD.<Long, byte[]>fromRDD(
                tiles.flatMapToPair(strips::cut).rdd(),
                ClassTag$.MODULE$.apply(long.class),
                ClassTag$.MODULE$.apply(byte[].class))
            .repartitionAndSortWithinPartitions(parts);
    SparseFileWriter.Pass pass =
        work ->
            sorted
                .mapPartitionsWithIndex(
                    (part, own) ->
                        List.of(
                                work.run(
                                    part, strips.join(own, parts.start(part), parts.end(part))))
                            .iterator(),
                    false)
                .collect()
                .stream()
                .mapToLong(Long::longValue)
                .toArray();
    return SparseFileWriter.write(pass, parts, ElementType.FLOAT64, staging, destination);
  }
}
