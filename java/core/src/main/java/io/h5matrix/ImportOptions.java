package io.h5matrix;

import io.h5matrix.Wire.ImportSetting;
import java.util.List;
import java.util.Objects;

/** How {@link H5Import} imports a file. Options are immutable: each method returns new ones. */
public final class ImportOptions {
  private static final ImportOptions DEFAULTS = new ImportOptions(List.of(), null);

  final List<ImportSetting> settings;

  /** May be null. */
  final ProgressListener listener;

  private ImportOptions(List<ImportSetting> settings, ProgressListener listener) {
    this.settings = settings;
    this.listener = listener;
  }

  /** {@return the options for a new, uncompressed matrix in the input's own type} */
  public static ImportOptions defaults() {
    return DEFAULTS;
  }

  /**
   * Names the format. Otherwise the first bytes or the ending tell it, and text without an ending
   * is CSV.
   *
   * @param format the input's format
   * @return the new options
   */
  public ImportOptions format(ImportFormat format) {
    return with(new ImportSetting.Format(Objects.requireNonNull(format)));
  }

  /**
   * Adds the rows to the dataset or CSR group at the path, which keeps its type and its storage. If
   * there is none, it is created. The columns must be as many, and have the same names where both
   * sides have any.
   *
   * @return the new options
   */
  public ImportOptions append() {
    return with(new ImportSetting.Append());
  }

  /**
   * Sets how the matrix is stored.
   *
   * @param storage the filters, chunks and type of what is created, whether it is sparse or
   *     replaces what has its name, and the threads of the import
   * @return the new options
   */
  public ImportOptions storage(WriteOptions storage) {
    return with(new ImportSetting.StoredWith(storage.settings));
  }

  /**
   * Reports progress, and lets the import be cancelled.
   *
   * @param listener gets the work done and its total, which is the size of the file. For a stream
   *     it gets the bytes read, and 0
   * @return the new options
   */
  public ImportOptions progress(ProgressListener listener) {
    return new ImportOptions(settings, Objects.requireNonNull(listener));
  }

  private ImportOptions with(ImportSetting setting) {
    return new ImportOptions(Settings.replacing(settings, setting), listener);
  }
}
