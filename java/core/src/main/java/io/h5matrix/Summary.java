package io.h5matrix;

import java.util.Optional;

/**
 * What {@link H5File#summaries} tells about a matrix or a table. A data frame with numeric columns
 * is both.
 *
 * @param rows the number of rows
 * @param cols the number of columns of the matrix, or of a table that is no matrix
 * @param elementType the matrix's {@linkplain H5Matrix#elementType type}; a table that is no matrix
 *     has none
 * @param tableColumns the number of columns that it has as a table, if it is one
 * @param convention whose rules apply
 * @param isMain whether this is the matrix that the path {@code "*"} means, or the only table of a
 *     file without matrices
 * @param sparseEntries the count of stored entries, zeros and repeats included, if it is sparse
 * @param isCsc whether it is sparse and stored as CSC, and not as CSR
 * @param hasRowNames whether the rows have names
 * @param hasColNames whether the columns have names
 * @param dataset the dataset that holds the values, or one of those that do; it tells the stored
 *     type, the chunks and the filters
 * @param plainBytes the size of all its datasets before filters, with the indices and pointers of a
 *     sparse matrix
 * @param storedBytes their size in storage
 * @param suspicion a convention that would change the values, and that the file shows signs of
 */
public record Summary(
    long rows,
    long cols,
    Optional<ElementType> elementType,
    Optional<Long> tableColumns,
    Convention convention,
    boolean isMain,
    Optional<Long> sparseEntries,
    boolean isCsc,
    boolean hasRowNames,
    boolean hasColNames,
    Optional<H5Dataset> dataset,
    long plainBytes,
    long storedBytes,
    Optional<Suspicion> suspicion) {

  /**
   * A sign that values follow a convention of which the file has no marks.
   *
   * @param convention the one to {@linkplain OpenOptions#convention name} if the suspicion is right
   * @param reason what was seen, for people
   */
  public record Suspicion(Convention convention, String reason) {}

  /**
   * One matrix or table in the list of {@link H5File#summaries}.
   *
   * @param path its path
   * @param summary what it is like, unless it cannot be opened
   * @param error why it cannot be opened, if so
   */
  public record Entry(String path, Optional<Summary> summary, Optional<H5Exception> error) {
    static Entry of(Wire.SummaryEntry entry) {
      return new Entry(entry.path(), entry.summary().map(Summary::of), entry.error());
    }
  }

  private static Summary of(Wire.Summary summary) {
    return new Summary(
        summary.rows(),
        summary.cols(),
        summary.elementType(),
        summary.tableColumns(),
        summary.convention(),
        summary.isMain(),
        summary.sparseEntries(),
        summary.isCsc(),
        summary.hasRowNames(),
        summary.hasColNames(),
        summary.dataset().map(H5Dataset.class::cast),
        summary.plainBytes(),
        summary.storedBytes(),
        summary.suspicion().map(it -> new Suspicion(it.convention(), it.reason())));
  }
}
