package io.h5matrix;

import java.util.Optional;
import java.util.OptionalLong;

/**
 * What {@link H5File#summaries} tells about a matrix or a table. A data frame with numeric columns
 * is both.
 */
public final class Summary {
  private final Wire.Summary found;

  Summary(Wire.Summary found) {
    this.found = found;
  }

  /** {@return the number of rows} */
  public long rows() {
    return found.rows();
  }

  /** {@return the number of columns of the matrix, or of a table that is no matrix} */
  public long cols() {
    return found.cols();
  }

  /**
   * {@return the matrix's {@linkplain H5Matrix#elementType type}, which a table that is no matrix
   * lacks}
   */
  public Optional<ElementType> elementType() {
    return found.elementType();
  }

  /** {@return the number of columns that it has as a table, if it is one} */
  public OptionalLong tableColumns() {
    return unboxed(found.tableColumns());
  }

  /** {@return whose rules apply} */
  public Convention convention() {
    return found.convention();
  }

  /**
   * {@return whether this is the matrix that the path {@code "*"} means, or the only table of a
   * file without matrices}
   */
  public boolean isMain() {
    return found.isMain();
  }

  /** {@return the count of stored entries, zeros and repeats included, if it is sparse} */
  public OptionalLong sparseEntries() {
    return unboxed(found.sparseEntries());
  }

  /** {@return whether it is sparse and stored as CSC, and not as CSR} */
  public boolean isCsc() {
    return found.isCsc();
  }

  /** {@return whether the rows have names} */
  public boolean hasRowNames() {
    return found.hasRowNames();
  }

  /** {@return whether the columns have names} */
  public boolean hasColNames() {
    return found.hasColNames();
  }

  /** {@return a dataset that holds the values, and tells their stored type, chunks and filters} */
  public Optional<H5Dataset> dataset() {
    return found.dataset().map(H5Dataset.class::cast);
  }

  /**
   * {@return the size of all its datasets before filters, with the indices and pointers of a sparse
   * matrix}
   */
  public long plainBytes() {
    return found.plainBytes();
  }

  /** {@return the size of those datasets in storage} */
  public long storedBytes() {
    return found.storedBytes();
  }

  /** {@return a convention that would change the values, and that the file shows signs of} */
  public Optional<Suspicion> suspicion() {
    return found.suspicion().map(Suspicion::new);
  }

  @Override
  public String toString() {
    return found.toString();
  }

  private static OptionalLong unboxed(Optional<Long> count) {
    return count.map(OptionalLong::of).orElseGet(OptionalLong::empty);
  }

  /**
   * One matrix or table in the list of {@link H5File#summaries}.
   *
   * @param path its path
   * @param summary what it is like, unless it cannot be opened
   * @param error why it cannot be opened, if so
   */
  public record Entry(String path, Optional<Summary> summary, Optional<H5Exception> error) {
    static Entry of(Wire.SummaryEntry entry) {
      return new Entry(entry.path(), entry.summary().map(Summary::new), entry.error());
    }
  }
}
