package io.h5matrix.spark.internal.read;

import io.h5matrix.Column;
import io.h5matrix.H5Exception;
import io.h5matrix.H5Table;
import io.h5matrix.spark.internal.ColumnType.Kind;
import io.h5matrix.spark.internal.input.FrameColumn;
import io.h5matrix.spark.internal.plan.Projection;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;

/**
 * Fills columns from a table, for one file slice. It reads ahead in windows, because a batch of
 * wide rows is too short for an efficient read.
 */
final class TableReader {
  private static final int BATCHES_PER_WINDOW = 4;
  private static final long MIN_WINDOW_BYTES = 1 << 20;

  /** The first window of strings is short, since only reading them tells how long they are. */
  private static final int SAMPLE_ROWS = 256;

  /** About what a string takes on the heap besides its text. */
  private static final int STRING_BYTES = 48;

  /** Reads the values of each column from some of the table's rows. */
  interface Source {
    List<Column> read(H5Table rows) throws H5Exception;
  }

  private final H5Table table;
  private final Source source;
  private final List<FrameColumn> columns;
  private final List<WritableColumnVector> targets;
  private final Projection projection;
  private final String subject;
  private final List<ColumnCopier> window = new ArrayList<>();
  private long nextHeight;
  private long batchRows;
  private long windowEnd;
  private int height;
  private int next;

  TableReader(
      H5Table table,
      Source source,
      List<FrameColumn> columns,
      List<WritableColumnVector> targets,
      Projection projection,
      String subject) {
    this.table = table;
    this.source = source;
    this.columns = columns;
    this.targets = targets;
    this.projection = projection;
    this.subject = subject;
    fitTo(Long.BYTES * columns.size());
    if (columns.stream().anyMatch(column -> column.type().kind() == Kind.STRING)) {
      nextHeight = Math.min(nextHeight, SAMPLE_ROWS);
    }
  }

  private void fitTo(double rowBytes) {
    long windowBytes = Math.max(MIN_WINDOW_BYTES, BATCHES_PER_WINDOW * projection.batchBytes());
    nextHeight = Math.max(1, (long) (windowBytes / rowBytes));
    batchRows = Math.max(1, (long) (projection.batchBytes() / rowBytes));
  }

  /** The most rows that the next batch should have. There must be one. */
  int rowsForBatch() throws H5Exception {
    if (next == height) {
      moveWindow();
    }
    return (int) Math.min(batchRows, height - next);
  }

  void fill(int count) throws IOException {
    targets.forEach(target -> target.reserve(count));
    for (int done = 0, step; done < count; done += step, next += step) {
      if (next == height) {
        moveWindow();
      }
      step = Math.min(count - done, height - next);
      for (int at = 0; at < targets.size(); at++) {
        window.get(at).copy(next, targets.get(at), done, step);
      }
    }
  }

  private void moveWindow() throws H5Exception {
    window.clear();
    double bytes = 0;
    for (Column values : readWindow()) {
      FrameColumn column = columns.get(window.size());
      String name = subject + ": column \"" + column.name() + "\"";
      window.add(new ColumnCopier(values, column.type(), projection.options().times(), name));
      bytes += bytesOf(values);
    }
    windowEnd += height;
    next = 0;
    fitTo(bytes / height);
  }

  /** Strings may turn out far longer than those before them. */
  private List<Column> readWindow() throws H5Exception {
    for (height = (int) Math.min(nextHeight, table.rows() - windowEnd); ; height = height / 8 + 1) {
      try {
        return source.read(table.slice(windowEnd, windowEnd + height));
      } catch (H5Exception e) {
        if (e.kind() != H5Exception.Kind.TOO_LARGE || height == 1) {
          throw e;
        }
      }
    }
  }

  private static double bytesOf(Column column) {
    double bytes = (double) Long.BYTES * column.length();
    if (column instanceof Column.OfStrings strings) {
      bytes += strings.values().stream().mapToLong(text -> STRING_BYTES + text.length()).sum();
    } else if (column instanceof Column.OfCategories coded
        && coded.labels() instanceof Column.OfStrings labels) {
      for (int code : coded.codes()) {
        bytes += code < 0 ? 0 : labels.values().get(code).length();
      }
    }
    return bytes;
  }
}
