package io.h5matrix;

import io.h5matrix.Wire.ExportSetting;
import java.util.List;
import java.util.Objects;

/** How a matrix or a table is exported. Options are immutable: each method returns new ones. */
public final class ExportOptions {
  private static final ExportOptions DEFAULTS = new ExportOptions(List.of());

  final List<ExportSetting> settings;

  private ExportOptions(List<ExportSetting> settings) {
    this.settings = settings;
  }

  /** {@return the options for CSV without names, in which a matrix's values are doubles} */
  public static ExportOptions defaults() {
    return DEFAULTS;
  }

  /**
   * Sets the format.
   *
   * @param format the format
   * @return the new options
   */
  public ExportOptions format(ExportFormat format) {
    return with(new ExportSetting.Format(Objects.requireNonNull(format)));
  }

  /**
   * Gives CSV and TSV a header, whose corner cell is empty, and a first column of row names, as
   * pandas writes them. Rows and columns without names get their numbers in the whole matrix.
   *
   * @return the new options
   */
  public ExportOptions names() {
    return with(new ExportSetting.Names());
  }

  /**
   * Writes a matrix in {@linkplain H5Matrix#elementType its own type}. In {@code .npy}, float16
   * stays so, and whole rows of a plain dataset keep its rank. A type that is named by {@link
   * #storedAs} comes first.
   *
   * @return the new options
   */
  public ExportOptions keepType() {
    return with(new ExportSetting.KeepType());
  }

  /**
   * Converts the numbers to a type. A value that does not fit is an error.
   *
   * @param type the type
   * @return the new options
   */
  public ExportOptions storedAs(ElementType type) {
    return with(new ExportSetting.StoredAs(Objects.requireNonNull(type)));
  }

  /**
   * Compresses the output with gzip, on all cores.
   *
   * @param level from 0 to 9
   * @return the new options
   * @throws IllegalArgumentException if the level is outside that range
   */
  public ExportOptions gzip(int level) {
    if (level < 0 || level > 9) {
      throw new IllegalArgumentException("the gzip level must be from 0 to 9, but is " + level);
    }
    return with(new ExportSetting.Gzip(level));
  }

  private ExportOptions with(ExportSetting setting) {
    return new ExportOptions(Settings.replacing(settings, setting));
  }
}
