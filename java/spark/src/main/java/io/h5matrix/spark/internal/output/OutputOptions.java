package io.h5matrix.spark.internal.output;

import io.h5matrix.ElementType;
import io.h5matrix.H5Exception;
import io.h5matrix.H5Writer;
import io.h5matrix.WriteOptions;
import io.h5matrix.hadoop.internal.ReadSettings;
import io.h5matrix.hadoop.internal.StorageSettings;
import io.h5matrix.spark.internal.Options;
import java.io.OutputStream;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/**
 * The options that say how to store a matrix or a table. They are sent to the executors.
 *
 * @param name the destination's name in error messages
 */
public record OutputOptions(String name, Options options) implements Serializable {
  public OutputOptions {
    if (options.get(ReadSettings.CONVENTION) != null) {
      throw new IllegalArgumentException(name + ": the option convention is only for reading");
    }
  }

  public String dataset() {
    return options.all().getOrDefault("dataset", "/data");
  }

  public boolean isSparse() {
    return options.isOn("sparse");
  }

  public boolean packs() {
    return options.isOn("pack");
  }

  boolean syncs() {
    return options.isOn("sync");
  }

  public IllegalArgumentException invalid(String cause, Object... details) {
    return new IllegalArgumentException(name + ": " + cause.formatted(details));
  }

  public void warn(String message) {
    System.getLogger("io.h5matrix").log(System.Logger.Level.WARNING, name + ": " + message);
  }

  /** The options that apply to every array: the filters and the threads. */
  public WriteOptions filters() {
    WriteOptions filters =
        StorageSettings.parse("", key -> key.equals("sparse") ? null : options.get(key)).options();
    return (options.isOn("fletcher32") ? filters.fletcher32() : filters).threads(options.threads());
  }

  /** The type that was asked for, or null. */
  public ElementType type() {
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
    throw options.invalid("type", "one of " + known);
  }

  public boolean storesIntegers() {
    return type() != null && type() != ElementType.FLOAT64 && type() != ElementType.FLOAT32;
  }

  /** The filters, and the type of the values. */
  public WriteOptions forValues() {
    return type() == null ? filters() : filters().storedAs(type());
  }

  /** All the options, for writing a whole matrix in one call. */
  public WriteOptions forMatrix() {
    WriteOptions all = isSparse() ? forValues().sparse() : forValues();
    return askedChunks() == null ? all : all.chunks(askedChunks());
  }

  /** Returns null if the option {@code chunks} is not set. */
  public long[] askedChunks() {
    List<String> extents = options.list("chunks");
    if (extents.isEmpty()) {
      return null;
    }
    if (extents.size() != 2 || !extents.stream().allMatch(n -> n.matches("[1-9]\\d{0,9}"))) {
      throw options.invalid("chunks", "rows and columns, such as 128,1024");
    }
    return extents.stream().mapToLong(Long::parseLong).toArray();
  }

  /**
   * The chunk shape that the library chooses for a dense matrix of this shape. The trial write also
   * reports bad options on the driver, before any task runs.
   */
  public long[] chunks(long rows, long cols) throws H5Exception {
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
