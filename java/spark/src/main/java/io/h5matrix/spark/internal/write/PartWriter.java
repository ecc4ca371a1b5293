package io.h5matrix.spark.internal.write;

import io.h5matrix.DenseOrCsr;
import io.h5matrix.DenseView;
import io.h5matrix.ElementType;
import io.h5matrix.H5Exception;
import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.H5Writer;
import io.h5matrix.RowWriter;
import io.h5matrix.WriteOptions;
import io.h5matrix.spark.internal.output.OutputOptions;
import io.h5matrix.spark.internal.shuffle.Band;
import io.h5matrix.spark.internal.shuffle.PartBands;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Iterator;

/** Writes the rows of one part as a complete matrix, which is one file of a folder. */
record PartWriter(PartBands bands, long rows, int cols, OutputOptions output) {
  private static final String COPY = "/copy";

  void writeTo(H5Writer out) throws IOException {
    // Packing looks at all values before it writes any, and the library takes sparse longs only
    // from a file.
    if (output.packs() || (hasLongs() && output.isSparse())) {
      writeThroughCopy(out);
    } else {
      write(out, output.dataset(), output.forMatrix());
    }
    // The library asks for no band of a matrix without columns, but its rows need their checks.
    bands.forEachRemaining(band -> {});
  }

  private boolean hasLongs() {
    return bands.type() == ElementType.INT64;
  }

  private void writeThroughCopy(H5Writer out) throws IOException {
    int threads = output.options().threads();
    WriteOptions quick = WriteOptions.defaults().lz4().threads(threads);
    var copy = Files.createTempFile("h5matrix-", ".h5");
    try {
      H5Writer first = H5Writer.create(copy);
      try {
        if (hasLongs() && output.isSparse()) {
          writeSparseLongs(first, quick);
        } else {
          write(first, COPY, output.isSparse() ? quick.sparse() : quick);
        }
        first.commitWithoutSync();
      } finally {
        first.abort();
      }
      try (H5File file = H5File.open(copy)) {
        H5Matrix matrix = file.matrix(COPY).threads(threads);
        out.write(output.dataset(), matrix, output.forMatrix());
      }
    } finally {
      Files.deleteIfExists(copy);
    }
  }

  private void write(H5Writer out, String path, WriteOptions options) throws H5Exception {
    if (!hasLongs()) {
      out.write(path, rows, cols, this::doubles, options);
      return;
    }
    RowWriter dataset = out.stream(path, ElementType.INT64, new long[] {rows, cols}, options);
    while (bands.hasNext()) {
      dataset.append(bands.next().view());
    }
  }

  private Iterator<DenseOrCsr> doubles() {
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return bands.hasNext();
      }

      @Override
      public DenseOrCsr next() {
        return bands.next().asDoubles();
      }
    };
  }

  private void writeSparseLongs(H5Writer out, WriteOptions options) throws H5Exception {
    RowWriter[] arrays = new RowWriter[CsrGroup.ARRAYS.size()];
    long[] length = {H5Writer.UNKNOWN_ROWS};
    for (int array = 0; array < arrays.length; array++) {
      String path = COPY + "/" + CsrGroup.ARRAYS.get(array);
      arrays[array] = out.stream(path, ElementType.INT64, length, options);
    }
    arrays[0].append(DenseView.of(1, 1, new long[1]));
    for (long entries = 0; bands.hasNext(); ) {
      Band band = bands.next();
      long before = entries;
      long[] ends = Arrays.stream(band.pointers()).skip(1).mapToLong(end -> before + end).toArray();
      arrays[0].append(DenseView.of(ends.length, 1, ends));
      arrays[1].append(DenseView.of(band.entries(), 1, band.indices()));
      arrays[2].append(band.numbers().view(band.entries(), 1));
      entries += band.entries();
    }
    CsrGroup.writeAttributes(out, COPY, rows, cols);
  }
}
