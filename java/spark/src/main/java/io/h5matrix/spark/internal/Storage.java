package io.h5matrix.spark.internal;

import io.h5matrix.ElementType;
import io.h5matrix.H5Exception;
import io.h5matrix.H5Writer;
import io.h5matrix.WriteOptions;
import io.h5matrix.hadoop.internal.StorageSettings;
import java.io.OutputStream;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/**
 * How a matrix is to be stored, in a form that travels to executors.
 *
 * @param name what errors call the destination
 */
record Storage(String name, Options options) implements Serializable {
  String dataset() {
    return options.all().getOrDefault("dataset", "/data");
  }

  boolean isSparse() {
    return options.isOn("sparse");
  }

  boolean packs() {
    return options.isOn("pack");
  }

  boolean syncs() {
    return options.isOn("sync");
  }

  IllegalArgumentException refusal(String cause, Object... details) {
    return new IllegalArgumentException(name + ": " + cause.formatted(details));
  }

  /** What applies to any array: the filters and the threads. */
  WriteOptions filters() {
    WriteOptions filters =
        StorageSettings.parse("", key -> key.equals("sparse") ? null : options.get(key)).options();
    return (options.isOn("fletcher32") ? filters.fletcher32() : filters).threads(options.threads());
  }

  /** The type that was asked for, or null. */
  ElementType type() {
    String type = options.get("type");
    if (type == null) {
      return null;
    }
    for (ElementType known : ElementType.values()) {
      if (known.name().equalsIgnoreCase(type.strip())) {
        return known;
      }
    }
    String known = Arrays.toString(ElementType.values()).toLowerCase(Locale.ROOT);
    throw options.refusal("type", "one of " + known);
  }

  boolean storesIntegers() {
    return type() != null && type() != ElementType.FLOAT64 && type() != ElementType.FLOAT32;
  }

  /** The filters, and the type of the values. */
  WriteOptions forValues() {
    return type() == null ? filters() : filters().storedAs(type());
  }

  /** All that was asked for. */
  WriteOptions forMatrix() {
    WriteOptions all = isSparse() ? forValues().sparse() : forValues();
    return askedChunks() == null ? all : all.chunks(askedChunks());
  }

  /** Null if the choice is left open. */
  long[] askedChunks() {
    List<String> extents = options.list("chunks");
    if (extents.isEmpty()) {
      return null;
    }
    if (extents.size() != 2 || !extents.stream().allMatch(n -> n.matches("[1-9]\\d{0,9}"))) {
      throw options.refusal("chunks", "rows and columns, such as 128,1024");
    }
    return extents.stream().mapToLong(Long::parseLong).toArray();
  }

  /**
   * The chunks that the library gives a dense matrix of this shape. It also refuses here, before
   * any task has run, what it would refuse in each.
   */
  long[] chunks(long rows, long cols) throws H5Exception {
    long[] shape = {Math.max(1, rows), Math.max(1, cols)};
    WriteOptions chunked =
        askedChunks() == null ? forValues().fletcher32() : forValues().chunks(askedChunks());
    H5Writer trial = H5Writer.create(name, OutputStream.nullOutputStream());
    try {
      return trial.tiles(dataset(), ElementType.FLOAT64, shape, chunked).chunkShape().orElseThrow();
    } finally {
      trial.abort();
    }
  }
}
