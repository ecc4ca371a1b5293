package io.h5matrix.bench;

import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.H5Writer;
import io.h5matrix.WriteOptions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.util.stream.LongStream;

/** Our part in the suite `subsets`, whose request harness/subsets.py describes. */
final class Subsets {
  private Subsets() {}

  static Digest answer(Request request) throws Exception {
    byte[] order = Files.readAllBytes(request.path("order"));
    long[] rows = new long[order.length / Long.BYTES];
    ByteBuffer.wrap(order).order(ByteOrder.LITTLE_ENDIAN).asLongBuffer().get(rows);
    return request.timed(() -> write(request, rows));
  }

  private static Digest write(Request request, long[] rows) throws IOException {
    try (H5File file = H5File.open(request.path("source"));
        H5Writer out = H5Writer.create(request.path("target"))) {
      H5Matrix cells = file.matrix("/X").selectRows(rows);
      if (request.has("step")) {
        int step = request.number("step");
        cells =
            cells.selectCols(
                LongStream.range(0, cells.cols()).filter(col -> col % step == 0).toArray());
      }
      out.writeAnnData("/", cells, WriteOptions.defaults().gzip(request.number("gzip")));
      out.commitWithoutSync();
    }
    return new Digest();
  }
}
