package io.h5matrix.spark.internal.write;

import io.h5matrix.DenseView;
import io.h5matrix.ElementType;
import io.h5matrix.H5Exception;
import io.h5matrix.H5File;
import io.h5matrix.H5Writer;
import io.h5matrix.TileWriter;
import io.h5matrix.WriteOptions;
import io.h5matrix.hadoop.HadoopFiles;
import io.h5matrix.spark.internal.output.Destination;
import io.h5matrix.spark.internal.output.OutputOptions;
import io.h5matrix.spark.internal.output.PartJoiner;
import io.h5matrix.spark.internal.output.StagingFolder;
import io.h5matrix.spark.internal.output.TaskFiles;
import io.h5matrix.spark.internal.shuffle.Band;
import io.h5matrix.spark.internal.shuffle.RowPartitioner;
import io.h5matrix.spark.internal.shuffle.ShuffledRows;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/**
 * Writes a single file with a group of CSR arrays, as AnnData stores them. A first pass over the
 * shuffled rows counts their entries, so that each task knows at which offset to write.
 *
 * @param entries for each part the number of entries before it, and then their total
 */
public record SparseFileWriter(
    TaskFiles taskFiles, RowPartitioner parts, ElementType type, long[] entries)
    implements Serializable {
  private static final String LEFTOVERS = "leftovers";

  /** What a task does with the sparse rows of its part. */
  @FunctionalInterface
  public interface Work extends Serializable {
    long run(int part, Iterator<Band> bands) throws IOException;
  }

  /** Runs a task for each part, and returns their results. */
  @FunctionalInterface
  public interface Pass {
    long[] run(Work work);
  }

  @SuppressWarnings("serial") // javac takes any subpackage of "internal" for one of the JDK's.
  static void write(
      ShuffledRows rows,
      StagingFolder staging,
      Destination destination,
      UnaryOperator<PartJoiner.DriverObjects> withOthers)
      throws IOException {
    Pass pass = work -> rows.run(staging.taskFiles.output(), work::run);
    write(pass, rows.parts(), rows.converter().type(), staging, destination, withOthers);
  }

  /** Returns the number of entries. */
  public static long write(
      Pass pass,
      RowPartitioner parts,
      ElementType type,
      StagingFolder staging,
      Destination destination)
      throws IOException {
    return write(pass, parts, type, staging, destination, UnaryOperator.identity());
  }

  private static long write(
      Pass pass,
      RowPartitioner parts,
      ElementType type,
      StagingFolder staging,
      Destination destination,
      UnaryOperator<PartJoiner.DriverObjects> withOthers)
      throws IOException {
    long[] counts = pass.run((part, bands) -> count(bands));
    long[] entries = new long[counts.length + 1];
    for (int part = 0; part < counts.length; part++) {
      entries[part + 1] = entries[part] + counts[part];
    }
    var file = new SparseFileWriter(staging.taskFiles, parts, type, entries);
    long[] attempts = pass.run(file::writePart);
    PartJoiner.run(
        staging,
        attempts,
        destination,
        withOthers.apply(out -> file.driverObjects(out, staging, attempts)));
    return entries[counts.length];
  }

  private static long count(Iterator<Band> bands) {
    long count = 0;
    while (bands.hasNext()) {
      count += bands.next().entries();
    }
    return count;
  }

  private String path(int array) {
    return taskFiles.output().dataset() + "/" + CsrGroup.ARRAYS.get(array);
  }

  private List<SharedArray> declare(H5Writer out) throws H5Exception {
    long total = entries[entries.length - 1];
    long[] lengths = {parts.rows + 1, total, total};
    OutputOptions output = taskFiles.output();
    WriteOptions filters = output.packs() ? output.filters().shuffle() : output.filters();
    List<WriteOptions> options =
        List.of(
            filters.storedAs(total > Integer.MAX_VALUE ? ElementType.INT64 : ElementType.INT32),
            filters.storedAs(ElementType.INT32),
            output.forValues());
    List<ElementType> types = List.of(ElementType.INT64, ElementType.INT64, type);
    List<SharedArray> arrays = new ArrayList<>();
    for (int array = 0; array < lengths.length; array++) {
      long[] shape = {lengths[array]};
      WriteOptions chunked = options.get(array).chunks(SharedArray.CHUNK);
      TileWriter tiles = out.tiles(path(array), types.get(array), shape, chunked);
      arrays.add(new SharedArray(tiles, types.get(array), lengths[array]));
    }
    return arrays;
  }

  /**
   * A part writes the pointer that follows each of its rows. The first also writes the leading 0.
   */
  private List<SharedArray.Range> ranges(List<SharedArray> arrays, int part) {
    return List.of(
        arrays.get(0).range(part == 0 ? 0 : parts.start(part) + 1, parts.end(part) + 1),
        arrays.get(1).range(entries[part], entries[part + 1]),
        arrays.get(2).range(entries[part], entries[part + 1]));
  }

  private long writePart(int part, Iterator<Band> bands) throws IOException {
    List<SharedArray.Range> own = new ArrayList<>();
    taskFiles.write(
        TaskFiles.PART,
        out -> {
          own.addAll(ranges(declare(out), part));
          fill(own, part, bands);
        });
    taskFiles.write(
        LEFTOVERS,
        out -> {
          for (int array = 0; array < own.size(); array++) {
            long[] bits = own.get(array).leftovers();
            out.write(CsrGroup.ARRAYS.get(array), DenseView.of(bits.length, 1, bits));
          }
        });
    return TaskFiles.attempt();
  }

  private void fill(List<SharedArray.Range> own, int part, Iterator<Band> bands)
      throws H5Exception {
    SharedArray.Range pointers = own.get(0);
    SharedArray.Range indices = own.get(1);
    SharedArray.Range values = own.get(2);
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
      throw taskFiles
          .output()
          .invalid("the frame had different values when it was evaluated again; cache it first");
    }
  }

  private Map<String, TileWriter> driverObjects(
      H5Writer out, StagingFolder staging, long[] attempts) throws IOException {
    List<SharedArray> arrays = declare(out);
    CsrGroup.writeAttributes(out, taskFiles.output().dataset(), parts.rows, parts.cols);
    for (int part = 0; part < attempts.length; part++) {
      try (H5File file = HadoopFiles.open(staging.fs, taskFiles.path(LEFTOVERS, attempts[part]))) {
        List<SharedArray.Range> own = ranges(arrays, part);
        for (int array = 0; array < own.size(); array++) {
          own.get(array).putLeftovers(file.dataset(CsrGroup.ARRAYS.get(array)).readLongs());
        }
      }
    }
    Map<String, TileWriter> datasets = new HashMap<>();
    for (int array = 0; array < arrays.size(); array++) {
      datasets.put(path(array), arrays.get(array).tiles());
    }
    return datasets;
  }
}
