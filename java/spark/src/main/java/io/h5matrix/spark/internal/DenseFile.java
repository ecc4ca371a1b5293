package io.h5matrix.spark.internal;

import io.h5matrix.ElementType;
import io.h5matrix.H5Exception;
import io.h5matrix.H5Writer;
import io.h5matrix.TileWriter;
import java.io.IOException;
import java.io.Serializable;
import java.util.Map;

/**
 * One file with a chunked dataset. Each task's part has the whole shape, and some of the chunks.
 */
record DenseFile(Storage storage, ElementType type, long rows, long cols, long[] chunks)
    implements Serializable {
  TileWriter declare(H5Writer out) throws H5Exception {
    long[] shape = {rows, cols};
    return out.tiles(storage.dataset(), type, shape, storage.forValues().chunks(chunks));
  }

  void join(Staging staging, long[] attempts, Destination destination) throws IOException {
    Join.run(staging, attempts, destination, out -> Map.of(storage.dataset(), declare(out)));
  }

  static void write(FrameRows rows, Staging staging, Destination destination) throws IOException {
    Scratch scratch = staging.scratch;
    var file =
        new DenseFile(
            scratch.storage(),
            rows.converter().type(),
            rows.parts().rows,
            rows.parts().cols,
            rows.chunks());
    long[] attempts =
        rows.run(
            scratch.storage(),
            (part, bands) -> {
              scratch.write(Scratch.PART, out -> fill(file.declare(out), bands));
              return Scratch.attempt();
            });
    file.join(staging, attempts, destination);
  }

  private static void fill(TileWriter tiles, PartBands bands) throws H5Exception {
    while (bands.hasNext()) {
      long row = bands.nextRow();
      tiles.write(row, 0, bands.next().view());
    }
  }
}
