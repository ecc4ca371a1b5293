package io.h5matrix;

import io.h5matrix.Wire.BatchSetting;
import java.util.List;

/**
 * How {@link H5Matrix#rowBatches} shuffles and divides the rows. Options are immutable: each method
 * returns new ones.
 */
public final class BatchOptions {
  private static final BatchOptions DEFAULTS = new BatchOptions(List.of());

  final List<BatchSetting> settings;

  private BatchOptions(List<BatchSetting> settings) {
    this.settings = settings;
  }

  /** {@return the options with batches of 64 rows, the seed 0 and 256 MiB of memory} */
  public static BatchOptions defaults() {
    return DEFAULTS;
  }

  /**
   * Sets the size of the batches.
   *
   * @param rows the number of rows in each batch but the last
   * @return the new options
   * @throws IllegalArgumentException if it is not positive
   */
  public BatchOptions batchSize(long rows) {
    Reading.requirePositive(rows, "the size of a batch");
    return with(new BatchSetting.BatchSize(rows));
  }

  /**
   * Chooses the order, which is the same on every machine and for any number of threads.
   *
   * @param seed any number; give each epoch its own
   * @return the new options
   */
  public BatchOptions seed(long seed) {
    return with(new BatchSetting.Seed(seed));
  }

  /**
   * Sets the memory for the rows that are being shuffled, those that are read ahead, and the
   * buffers for decoding. More memory mixes more chunks in each batch.
   *
   * @param bytes the amount, which is not taken from the Java heap
   * @return the new options
   * @throws IllegalArgumentException if it is not positive
   */
  public BatchOptions memoryBytes(long bytes) {
    Reading.requirePositive(bytes, "the memory of the batches");
    return with(new BatchSetting.MemoryBytes(bytes));
  }

  private BatchOptions with(BatchSetting setting) {
    return new BatchOptions(Settings.replacing(settings, setting));
  }
}
