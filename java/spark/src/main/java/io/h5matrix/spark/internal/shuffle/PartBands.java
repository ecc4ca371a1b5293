package io.h5matrix.spark.internal.shuffle;

import io.h5matrix.ElementType;
import io.h5matrix.spark.internal.output.OutputOptions;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Iterator;
import scala.Tuple2;

/**
 * Turns the sorted {@link RowRuns} of a part into bands. The bands reuse their arrays, so each is
 * valid only until the next. It fails unless every row of the part arrives exactly once.
 */
public final class PartBands implements Iterator<Band> {
  private static final int MAX_SPARSE_ROWS = 1 << 16;

  private final Iterator<Tuple2<Long, byte[]>> runs;
  private final RowPartitioner parts;
  private final ElementType type;
  private final OutputOptions output;
  private final boolean sparse;
  private final long end;
  private long nextRow;
  private ByteBuffer run = RowRuns.wrap(new byte[0]);
  private Numbers numbers;
  private int[] indices = {};

  PartBands(
      Iterator<Tuple2<Long, byte[]>> runs,
      RowPartitioner parts,
      int part,
      ElementType type,
      OutputOptions output) {
    this.runs = runs;
    this.parts = parts;
    this.type = type;
    this.output = output;
    numbers = Numbers.allocate(type, 0);
    sparse = output.isSparse();
    nextRow = parts.start(part);
    end = parts.end(part);
  }

  /** The type of the numbers in the bands. */
  public ElementType type() {
    return type;
  }

  /** The first row of the next band. */
  public long nextRow() {
    return nextRow;
  }

  @Override
  public boolean hasNext() {
    if (nextRow == end && runs.hasNext()) {
      throw repeated(runs.next()._1());
    }
    return nextRow < end;
  }

  @Override
  public Band next() {
    return sparse ? nextSparse() : nextDense();
  }

  private IllegalArgumentException repeated(long row) {
    return output.invalid("row %d is repeated; %s", row, ShuffledRows.rule(parts.rows));
  }

  /** Moves to the next row, and returns its number of entries or {@link RowRuns#DENSE}. */
  private int beginRow() {
    if (!run.hasRemaining()) {
      Tuple2<Long, byte[]> next = runs.hasNext() ? runs.next() : null;
      if (next == null || next._1() > nextRow) {
        throw output.invalid("row %d is missing; %s", nextRow, ShuffledRows.rule(parts.rows));
      }
      if (next._1() < nextRow) {
        throw repeated(next._1());
      }
      run = RowRuns.wrap(next._2());
    }
    nextRow++;
    return run.getInt();
  }

  private Band nextDense() {
    int cols = parts.cols;
    int height = Math.toIntExact(Math.min(parts.bandHeight(), end - nextRow));
    if (numbers.length() != Math.multiplyExact(height, cols)) {
      numbers = Numbers.allocate(type, height * cols);
    }
    for (int row = 0, at = 0; row < height; row++, at += cols) {
      int count = beginRow();
      if (count == RowRuns.DENSE) {
        numbers.readFrom(run, at, cols);
        continue;
      }
      numbers.clear(at, at + cols);
      int start = run.position();
      run.position(start + 4 * count);
      for (int entry = 0; entry < count; entry++) {
        numbers.setBits(at + run.getInt(start + 4 * entry), run.getLong());
      }
    }
    return new Band(height, cols, null, null, numbers);
  }

  private Band nextSparse() {
    int[] pointers = new int[(int) Math.min(MAX_SPARSE_ROWS, end - nextRow) + 1];
    int height = 0;
    while (height < pointers.length - 1 && pointers[height] < RowPartitioner.BAND_BYTES / 12) {
      int at = pointers[height];
      int count = beginRow();
      if (numbers.length() < at + count) {
        numbers = numbers.resized(Math.max(at + count, 2 * at));
        indices = Arrays.copyOf(indices, numbers.length());
      }
      run.asIntBuffer().get(indices, at, count);
      run.position(run.position() + 4 * count);
      numbers.readFrom(run, at, count);
      pointers[++height] = at + count;
    }
    return new Band(height, parts.cols, Arrays.copyOf(pointers, height + 1), indices, numbers);
  }
}
