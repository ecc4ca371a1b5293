package io.h5matrix.hadoop.internal;

import io.h5matrix.Convention;
import io.h5matrix.H5Matrix;
import io.h5matrix.H5Table;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The shape of matrices that are stacked one below the other. It checks that they have the same
 * columns. After the first matrix that is not blank, several threads may add to it.
 */
public final class RowStack {
  private final String dataset;
  private final boolean comparesNames;
  private final AtomicLong rows = new AtomicLong();
  private Columns first;

  private record Columns(String file, long count, Optional<List<String>> names) {}

  /** The dataset is {@code *} if none was named. A lone file is spared the read of its names. */
  public RowStack(String dataset, boolean hasSeveralFiles) {
    this.dataset = dataset;
    comparesNames = hasSeveralFiles;
  }

  /** The name of a file's matrix in error messages. */
  public static String subject(String file, String dataset) {
    return dataset.equals("*") ? file : file + ": " + dataset;
  }

  /** Spark writes an empty frame as 0 x 0, which says nothing about the columns. */
  public static boolean isBlank(H5Matrix matrix) {
    return matrix.rows() == 0 && matrix.cols() == 0;
  }

  /**
   * The names in which stacked matrices must agree. netCDF's coordinates are not among them, since
   * those of one grid differ by rounding, and some are meant to differ from file to file.
   */
  public static Optional<List<String>> columnNames(H5Matrix matrix) throws IOException {
    return matrix.convention() == Convention.NETCDF ? Optional.empty() : matrix.colNames();
  }

  public void add(String file, H5Matrix matrix) throws IOException {
    if (isBlank(matrix)) {
      return;
    }
    Optional<List<String>> names = comparesNames ? columnNames(matrix) : Optional.empty();
    add(new Columns(file, matrix.cols(), names), matrix.rows());
  }

  public void add(String file, H5Table table) throws IOException {
    List<String> names = table.columnNames();
    add(new Columns(file, names.size(), Optional.of(names)), table.rows());
  }

  private void add(Columns columns, long height) throws IOException {
    String file = columns.file;
    if (first == null) {
      first = columns;
    } else if (columns.count != first.count || !columns.names.equals(first.names)) {
      throw new IOException(subject(file, dataset) + ": " + difference(columns));
    }
    try {
      rows.accumulateAndGet(height, Math::addExact);
    } catch (ArithmeticException e) {
      throw new IOException(subject(file, dataset) + ": the files have 2^63 rows or more", e);
    }
  }

  private String difference(Columns other) {
    if (other.count != first.count) {
      return "there are %d columns, but %s has %d".formatted(other.count, first.file, first.count);
    }
    if (first.names.isEmpty() || other.names.isEmpty()) {
      return "the columns have %snames, unlike those of %s"
          .formatted(other.names.isEmpty() ? "no " : "", first.file);
    }
    List<String> expected = first.names.get();
    List<String> found = other.names.get();
    int at = 0;
    while (expected.get(at).equals(found.get(at))) {
      at++;
    }
    return "column %d is named \"%s\", but in %s it is \"%s\""
        .formatted(at, found.get(at), first.file, expected.get(at));
  }

  public long rows() {
    return rows.get();
  }

  public long cols() {
    return first == null ? 0 : first.count;
  }
}
