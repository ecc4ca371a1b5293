package io.h5matrix.spark.internal.input;

import io.h5matrix.H5Exception;
import io.h5matrix.H5Exception.Kind;
import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.H5Table;
import io.h5matrix.internal.Distributed;
import io.h5matrix.spark.internal.FrameLayout;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** What a frame takes from one open file: a matrix or, for the layout of columns, a table. */
public final class StoredRows {
  private final H5File file;
  private final Selection selection;
  private final H5Table table;
  private H5Matrix matrix;
  private Optional<H5Table> annotations;

  private StoredRows(H5File file, Selection selection, H5Table table, H5Matrix matrix) {
    this.file = file;
    this.selection = selection;
    this.table = table;
    this.matrix = matrix;
  }

  static StoredRows ofMatrix(H5File file, Selection selection) throws H5Exception {
    return new StoredRows(file, selection, null, selection.open(file));
  }

  public static StoredRows open(H5File file, Selection selection, FrameLayout layout)
      throws IOException {
    boolean mayBeTable = !selection.raw() && !selection.transposed();
    if (layout == FrameLayout.COLUMNS && mayBeTable) {
      Optional<H5Table> table = tableAt(file, selection.dataset());
      if (table.isPresent()) {
        return new StoredRows(file, selection, table.get().threads(selection.threads()), null);
      }
    }
    try {
      return ofMatrix(file, selection);
    } catch (H5Exception e) {
      boolean isRefusal = e.kind() == Kind.WRONG_TYPE || e.kind() == Kind.NOT_FOUND;
      if (isRefusal && mayBeTable && holdsTable(file, selection.dataset())) {
        throw new IOException(e.getMessage() + "; to read it as a table, set layout=columns", e);
      }
      throw e;
    }
  }

  /** Returns empty if the path names something else, or nothing. */
  static Optional<H5Table> tableAt(H5File file, String dataset) throws H5Exception {
    boolean isMain = dataset.isEmpty() || dataset.equals("*");
    String path = isMain ? Distributed.calls().mainPath(file) : dataset;
    boolean exists = false;
    try {
      exists = file.object(path) != null;
      return Optional.of(file.table(path));
    } catch (H5Exception e) {
      // Some conventions give a matrix a path that no object has.
      if (exists ? e.kind() == Kind.WRONG_KIND || e.kind() == Kind.WRONG_TYPE : !isOfFile(e)) {
        return Optional.empty();
      }
      throw e;
    }
  }

  private static boolean holdsTable(H5File file, String dataset) {
    try {
      return tableAt(file, dataset).isPresent();
    } catch (H5Exception e) {
      return false;
    }
  }

  /** Whether a failure concerns the access to a file, and not something in it. */
  static boolean isOfFile(H5Exception failure) {
    return switch (failure.kind()) {
      case IO, FILE_NOT_FOUND, CANCELLED, CLOSED, STALE, INTERNAL -> true;
      default -> false;
    };
  }

  H5File file() {
    return file;
  }

  /** The name of the matrix or table in error messages. */
  public String subject() {
    return selection.subject(file.name());
  }

  public boolean isTable() {
    return table != null;
  }

  /** All columns of the table, and its index. */
  public H5Table table() {
    return table;
  }

  /** All columns of the matrix. A table is opened as one only for its annotations. */
  public H5Matrix matrix() throws H5Exception {
    if (matrix == null) {
      matrix = file.matrix(table.path()).threads(selection.threads());
    }
    return matrix;
  }

  long rows() {
    return isTable() ? table.rows() : matrix.rows();
  }

  long cols() throws H5Exception {
    return isTable() ? table.columnNames().size() : matrix.cols();
  }

  Optional<List<String>> columnNames() throws H5Exception {
    return isTable() ? Optional.of(table.columnNames()) : matrix.colNames();
  }

  /** What the file says about the rows, such as AnnData's {@code obs}. */
  public Optional<H5Table> annotations() throws H5Exception {
    if (annotations == null) {
      annotations = matrix().rowTable();
    }
    return annotations;
  }

  /** A table without columns, whose index names the rows if they have names. */
  public Optional<H5Table> index() throws H5Exception {
    Optional<H5Table> holder = isTable() ? Optional.of(table) : annotations();
    return holder.isEmpty() ? holder : Optional.of(holder.get().selectColumns());
  }

  /** The columns of the table at these places, without the index. */
  public H5Table members(long[] places) throws H5Exception {
    return Distributed.calls().columnsAt(table, places).withoutIndex();
  }
}
