package io.h5matrix;

import io.h5matrix.Wire.ImportSetting;
import java.util.List;
import java.util.Objects;

/**
 * How {@link H5Import} imports a file. Options are immutable: each method returns new ones.
 *
 * <p>Where a CSV file leaves something in doubt, the error names the option that settles it.
 */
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

  /**
   * Names the encoding of a CSV or TSV file. The default is UTF-8. A byte order mark overrides
   * both.
   *
   * @param label such as {@code windows-1252}
   * @return the new options
   */
  public ImportOptions encoding(String label) {
    return with(new ImportSetting.TextEncoding(Objects.requireNonNull(label)));
  }

  /**
   * Names the character between cells. The default is a tab for TSV, and for CSV whichever of
   * comma, semicolon, tab and {@code |} divides the first lines.
   *
   * @param mark an ASCII character; a space stands for any number of spaces
   * @return the new options
   */
  public ImportOptions delimiter(char mark) {
    return with(new ImportSetting.Delimiter(mark));
  }

  /**
   * Names the decimal mark of a CSV or TSV file. The default is the point, unless that separates
   * thousands.
   *
   * @param mark a point or a comma
   * @return the new options
   */
  public ImportOptions decimal(char mark) {
    return with(new ImportSetting.Decimal(mark));
  }

  /**
   * Names the mark between thousands in a CSV or TSV file.
   *
   * @param mark a comma, a point, an apostrophe, or a space, which stands for no-break spaces too
   * @return the new options
   */
  public ImportOptions thousands(char mark) {
    return with(new ImportSetting.Thousands(mark));
  }

  /**
   * Says what stands for a missing value in a CSV or TSV file.
   *
   * @param texts what does so besides an empty cell, {@code NA} and {@code NaN}
   * @return the new options
   */
  public ImportOptions missing(String... texts) {
    return with(new ImportSetting.Missing(List.of(texts)));
  }

  /**
   * Leaves out lines at the start of a CSV or TSV file, such as a title.
   *
   * @param count the number of lines
   * @return the new options
   */
  public ImportOptions skipLines(long count) {
    return with(new ImportSetting.SkipLines(count));
  }

  /**
   * Says whether a CSV or TSV file has a header.
   *
   * @param isThere whether the first line names the columns
   * @return the new options
   */
  public ImportOptions hasHeader(boolean isThere) {
    return with(new ImportSetting.Header(isThere));
  }

  /**
   * Says whether a CSV or TSV file has row names.
   *
   * @param areThere whether the first column names the rows
   * @return the new options
   */
  public ImportOptions rowNames(boolean areThere) {
    return with(new ImportSetting.RowNames(areThere));
  }

  /**
   * Says what empty rows, and empty columns at the end, mean in a CSV or TSV file. By default those
   * at the end are left out, and rows of bare delimiters between others are kept.
   *
   * @param keeps whether they hold missing values
   * @return the new options
   */
  public ImportOptions keepEmpty(boolean keeps) {
    return with(new ImportSetting.KeepEmpty(keeps));
  }

  /**
   * Fills rows of a CSV or TSV file that are too short with missing values.
   *
   * @return the new options
   */
  public ImportOptions padRows() {
    return with(new ImportSetting.PadRows());
  }

  /**
   * Imports a CSV or TSV file as a table, whose columns have their own types and may hold text.
   * With row names it is an AnnData data frame, and otherwise a compound dataset.
   *
   * @return the new options
   */
  public ImportOptions table() {
    return with(new ImportSetting.AsTable());
  }

  private ImportOptions with(ImportSetting setting) {
    return new ImportOptions(Settings.replacing(settings, setting), listener);
  }
}
