package io.h5matrix.spark.internal.shuffle;

import io.h5matrix.spark.internal.output.OutputOptions;
import java.nio.ByteBuffer;
import java.util.Iterator;
import scala.Tuple2;

/** Goes through sorted runs row by row. It fails unless every row arrives exactly once. */
final class PartRuns {
  private final Iterator<Tuple2<Long, byte[]>> runs;
  private final long end;
  private final long allRows;
  private final OutputOptions output;
  private long nextRow;
  private ByteBuffer run = RowRuns.wrap(new byte[0]);

  PartRuns(
      Iterator<Tuple2<Long, byte[]>> runs, RowPartitioner parts, int part, OutputOptions output) {
    this(runs, parts.start(part), parts.end(part), parts.rows, output);
  }

  PartRuns(
      Iterator<Tuple2<Long, byte[]>> runs,
      long start,
      long end,
      long allRows,
      OutputOptions output) {
    this.runs = runs;
    this.end = end;
    this.allRows = allRows;
    this.output = output;
    nextRow = start;
  }

  long nextRow() {
    return nextRow;
  }

  long rowsLeft() {
    return end - nextRow;
  }

  boolean hasNext() {
    if (nextRow == end && runs.hasNext()) {
      throw fault(runs.next()._1(), "repeated");
    }
    return nextRow < end;
  }

  /** Returns a buffer that stands at the next row. The caller must read all of that row. */
  ByteBuffer beginRow() {
    if (!run.hasRemaining()) {
      Tuple2<Long, byte[]> next = runs.hasNext() ? runs.next() : null;
      if (next == null || next._1() > nextRow) {
        throw fault(nextRow, "missing");
      }
      if (next._1() < nextRow) {
        throw fault(next._1(), "repeated");
      }
      run = RowRuns.wrap(next._2());
    }
    nextRow++;
    return run;
  }

  private IllegalArgumentException fault(long row, String kind) {
    return output.invalid(
        "row %d is %s; %d rows were numbered 0 to %d, so a number is repeated, or the frame differs"
            + " each time and must be cached first",
        row, kind, allRows, allRows - 1);
  }
}
