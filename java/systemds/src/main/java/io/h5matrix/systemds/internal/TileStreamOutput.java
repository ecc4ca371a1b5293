package io.h5matrix.systemds.internal;

import io.h5matrix.DenseView;
import io.h5matrix.ElementType;
import io.h5matrix.H5File;
import io.h5matrix.H5Writer;
import io.h5matrix.TileWriter;
import io.h5matrix.WriteOptions;
import io.h5matrix.hadoop.internal.StorageSettings;
import io.h5matrix.spark.internal.tiles.BlockBands;
import java.io.IOException;
import java.nio.file.Files;
import org.apache.sysds.runtime.compress.CompressedMatrixBlock;
import org.apache.sysds.runtime.instructions.ooc.OOCStream;
import org.apache.sysds.runtime.instructions.spark.data.IndexedMatrixValue;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;

/** Writes the tiles of an out-of-core stream, in any order. SystemDS 3.3 has no such streams. */
public final class TileStreamOutput {
  private static final int CHUNK_CELLS = 1 << 17;

  private final String file;
  private final String dataset;
  private final OOCStream<IndexedMatrixValue> stream;
  private final long rows;
  private final long cols;
  private final int side;
  private long nonZeros;

  public TileStreamOutput(
      String file,
      String dataset,
      OOCStream<IndexedMatrixValue> stream,
      long rows,
      long cols,
      int side) {
    this.file = file;
    this.dataset = dataset;
    this.stream = stream;
    this.rows = rows;
    this.cols = cols;
    this.side = side;
  }

  /** Returns the number of non-zeros. */
  public long write(int threads) throws IOException {
    if (rows < 0 || cols < 0 || side < 1) {
      throw new IOException(file + ": " + dataset + ": the size of the streamed matrix is unknown");
    }
    var output = new OutputFile(file, dataset);
    StorageSettings settings = output.settings;
    WriteOptions options = settings.options().threads(threads);
    if (!settings.pack() && !settings.sparse()) {
      output.write(out -> drain(out, settings.filtered() ? chunked(options) : options));
      return nonZeros;
    }
    // Packing looks at all values first, and CSR needs them in row order.
    var temporary = Files.createTempFile("h5matrix-", ".h5");
    try {
      try (H5Writer out = H5Writer.create(temporary)) {
        drain(out, chunked(WriteOptions.defaults().lz4().threads(threads)));
        out.commitWithoutSync();
      }
      try (H5File tiles = H5File.open(temporary)) {
        output.write(out -> out.write(dataset, tiles.matrix().threads(threads), options));
      }
    } finally {
      Files.deleteIfExists(temporary);
    }
    return nonZeros;
  }

  /** Chooses chunks that divide a tile evenly, so that no chunk waits for a second tile. */
  private WriteOptions chunked(WriteOptions options) {
    long width = Math.max(1, Math.min(side, cols));
    long height = side;
    while (height % 2 == 0 && height * width > CHUNK_CELLS) {
      height /= 2;
    }
    return options.chunks(Math.max(1, Math.min(height, rows)), width);
  }

  private void drain(H5Writer out, WriteOptions options) throws IOException {
    TileWriter tiles = out.tiles(dataset, ElementType.FLOAT64, new long[] {rows, cols}, options);
    double[] cells = new double[Math.toIntExact(Math.min(side, rows) * Math.min(side, cols))];
    for (IndexedMatrixValue next; (next = stream.dequeue()) != null; ) {
      MatrixBlock tile = CompressedMatrixBlock.getUncompressed(next.getValue());
      long row = (next.getIndexes().getRowIndex() - 1) * side;
      long col = (next.getIndexes().getColumnIndex() - 1) * side;
      if (tile.getNumRows() != Math.min(side, rows - row)
          || tile.getNumColumns() != Math.min(side, cols - col)) {
        throw new IOException(
            "%s: %s: tile %s is %d x %d, which does not fit a matrix of %d x %d"
                .formatted(
                    file,
                    dataset,
                    next.getIndexes(),
                    tile.getNumRows(),
                    tile.getNumColumns(),
                    rows,
                    cols));
      }
      if (!tile.isEmptyBlock(true)) {
        BlockBands.copy(tile, 0, tile.getNumRows(), cells);
        tiles.write(row, col, DenseView.of(tile.getNumRows(), tile.getNumColumns(), cells));
        nonZeros += tile.getNonZeros();
      }
    }
  }
}
