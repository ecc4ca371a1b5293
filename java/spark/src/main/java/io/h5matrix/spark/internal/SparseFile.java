package io.h5matrix.spark.internal;

import io.h5matrix.DenseView;
import io.h5matrix.ElementType;
import io.h5matrix.H5Exception;
import io.h5matrix.H5File;
import io.h5matrix.H5Writer;
import io.h5matrix.TileWriter;
import io.h5matrix.WriteOptions;
import io.h5matrix.hadoop.HadoopFiles;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * One file with a group of CSR arrays, as AnnData stores them. A first pass over the shuffled rows
 * counts their entries, so that each task knows where in the arrays its own go.
 *
 * @param entries for each part the number of entries before it, and then their total
 */
record SparseFile(Scratch scratch, Parts parts, ElementType type, long[] entries)
    implements Serializable {
  private static final String LEFTOVERS = "leftovers";

  static void write(FrameRows rows, Staging staging, Destination destination) throws IOException {
    Storage storage = staging.scratch.storage();
    long[] counts = rows.run(storage, (part, bands) -> count(bands));
    long[] entries = new long[counts.length + 1];
    for (int part = 0; part < counts.length; part++) {
      entries[part + 1] = entries[part] + counts[part];
    }
    var file = new SparseFile(staging.scratch, rows.parts(), rows.converter().type(), entries);
    long[] attempts = rows.run(storage, file::writePart);
    Join.run(staging, attempts, destination, out -> file.outline(out, staging, attempts));
  }

  private static long count(PartBands bands) {
    long count = 0;
    while (bands.hasNext()) {
      count += bands.next().entries();
    }
    return count;
  }

  private String path(int array) {
    return scratch.storage().dataset() + "/" + CsrGroup.ARRAYS.get(array);
  }

  private List<SharedVector> declare(H5Writer out) throws H5Exception {
    long total = entries[entries.length - 1];
    long[] lengths = {parts.rows + 1, total, total};
    Storage storage = scratch.storage();
    WriteOptions filters = storage.packs() ? storage.filters().shuffle() : storage.filters();
    List<WriteOptions> options =
        List.of(
            filters.storedAs(total > Integer.MAX_VALUE ? ElementType.INT64 : ElementType.INT32),
            filters.storedAs(ElementType.INT32),
            storage.forValues());
    List<ElementType> types = List.of(ElementType.INT64, ElementType.INT64, type);
    List<SharedVector> vectors = new ArrayList<>();
    for (int array = 0; array < lengths.length; array++) {
      long[] shape = {lengths[array]};
      WriteOptions chunked = options.get(array).chunks(SharedVector.CHUNK);
      TileWriter tiles = out.tiles(path(array), types.get(array), shape, chunked);
      vectors.add(new SharedVector(tiles, types.get(array), lengths[array]));
    }
    return vectors;
  }

  /** A part has the pointer after each of its rows, and the first part the 0 too. */
  private List<SharedVector.Stretch> stretches(List<SharedVector> vectors, int part) {
    return List.of(
        vectors.get(0).stretch(part == 0 ? 0 : parts.start(part) + 1, parts.end(part) + 1),
        vectors.get(1).stretch(entries[part], entries[part + 1]),
        vectors.get(2).stretch(entries[part], entries[part + 1]));
  }

  private long writePart(int part, PartBands bands) throws IOException {
    List<SharedVector.Stretch> own = new ArrayList<>();
    scratch.write(
        Scratch.PART,
        out -> {
          own.addAll(stretches(declare(out), part));
          fill(own, part, bands);
        });
    scratch.write(
        LEFTOVERS,
        out -> {
          for (int array = 0; array < own.size(); array++) {
            long[] bits = own.get(array).leftovers();
            out.write(CsrGroup.ARRAYS.get(array), DenseView.of(bits.length, 1, bits));
          }
        });
    return Scratch.attempt();
  }

  private void fill(List<SharedVector.Stretch> own, int part, PartBands bands) throws H5Exception {
    SharedVector.Stretch pointers = own.get(0);
    SharedVector.Stretch indices = own.get(1);
    SharedVector.Stretch values = own.get(2);
    if (part == 0) {
      pointers.add(0);
    }
    for (long before = entries[part]; bands.hasNext(); ) {
      Band band = bands.next();
      int count = band.entries();
      for (int row = 1; row <= band.rows(); row++) {
        pointers.add(before + band.pointers()[row]);
      }
      for (int entry = 0; entry < count; entry++) {
        indices.add(band.indices()[entry]);
        values.add(band.numbers().bits(entry));
      }
      before += count;
    }
    if (!values.isFull()) {
      throw scratch.storage().refusal("the frame gave other values when it was run again");
    }
  }

  private Map<String, TileWriter> outline(H5Writer out, Staging staging, long[] attempts)
      throws IOException {
    List<SharedVector> vectors = declare(out);
    CsrGroup.writeAttributes(out, scratch.storage().dataset(), parts.rows, parts.cols);
    for (int part = 0; part < attempts.length; part++) {
      try (H5File file = HadoopFiles.open(staging.fs, scratch.path(LEFTOVERS, attempts[part]))) {
        List<SharedVector.Stretch> own = stretches(vectors, part);
        for (int array = 0; array < own.size(); array++) {
          own.get(array).putLeftovers(file.dataset(CsrGroup.ARRAYS.get(array)).readLongs());
        }
      }
    }
    Map<String, TileWriter> datasets = new HashMap<>();
    for (int array = 0; array < vectors.size(); array++) {
      datasets.put(path(array), vectors.get(array).tiles());
    }
    return datasets;
  }
}
