package io.h5matrix;

import io.h5matrix.Wire.RepackSetting;
import java.util.List;
import java.util.Objects;

/**
 * How {@link H5File#repack} changes the storage of datasets. Options are immutable: each method
 * returns new ones.
 */
public final class RepackOptions {
  private static final RepackOptions DEFAULTS = new RepackOptions(List.of(), null);

  final List<RepackSetting> settings;

  /** May be null. */
  final ProgressListener listener;

  private RepackOptions(List<RepackSetting> settings, ProgressListener listener) {
    this.settings = settings;
    this.listener = listener;
  }

  /** {@return the options that change no storage, and decode no chunk} */
  public static RepackOptions defaults() {
    return DEFAULTS;
  }

  /**
   * Sets the new storage. Shuffle, compression and the checksum are set separately, and a dataset
   * keeps those that are not given. The shape of chunks is for the datasets of its rank.
   *
   * @param storage the filters, the shape of chunks and the threads. Repacking refuses options that
   *     would change a type, a shape or a fill value
   * @return the new options
   */
  public RepackOptions storage(WriteOptions storage) {
    return with(new RepackSetting.StoredWith(storage.settings));
  }

  /**
   * {@return options under which datasets lose their filters, and get only those of the storage}
   */
  public RepackOptions noFilters() {
    return with(new RepackSetting.NoFilters());
  }

  /** {@return options that remove all filters, and the chunks of the datasets that cannot grow} */
  public RepackOptions contiguous() {
    return with(new RepackSetting.Contiguous());
  }

  /**
   * Limits the changes to a part of the file. Each call adds one. The rest is copied as it is.
   *
   * @param path a dataset, or a group for all datasets below it
   * @return the new options
   */
  public RepackOptions only(String path) {
    var setting = new RepackSetting.Only(Objects.requireNonNull(path));
    return new RepackOptions(Settings.adding(settings, setting), listener);
  }

  /**
   * Reports progress, and lets repacking be cancelled.
   *
   * @param listener gets the bytes of the input that are done, and their total
   * @return the new options
   */
  public RepackOptions progress(ProgressListener listener) {
    return new RepackOptions(settings, Objects.requireNonNull(listener));
  }

  private RepackOptions with(RepackSetting setting) {
    return new RepackOptions(Settings.replacing(settings, setting), listener);
  }
}
