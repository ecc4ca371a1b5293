package io.h5matrix.spark.internal;

import io.h5matrix.ElementType;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Iterator;
import scala.Tuple2;

/**
 * Turns the sorted {@link Runs} of a part into bands of rows, which share their arrays. It fails
 * unless every row of the part comes once.
 */
final class PartBands implements Iterator<Band> {
  private static final int MOST_SPARSE_ROWS = 1 << 16;

  private final Iterator<Tuple2<Long, byte[]>> runs;
  private final Parts parts;
  private final ElementType type;
  private final Storage storage;
  private final boolean sparse;
  private final long end;
  private long nextRow;
  private ByteBuffer run = Runs.wrap(new byte[0]);
  private Numbers numbers;
  private int[] indices = {};

  PartBands(
      Iterator<Tuple2<Long, byte[]>> runs,
      Parts parts,
      int part,
      ElementType type,
      Storage storage) {
    this.runs = runs;
    this.parts = parts;
    this.type = type;
    this.storage = storage;
    numbers = Numbers.allocate(type, 0);
    sparse = storage.isSparse();
    nextRow = parts.start(part);
    end = parts.end(part);
  }

  /** The type of the numbers in the bands. */
  ElementType type() {
    return type;
  }

  /** The first row of the next band. */
  long nextRow() {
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
    return storage.refusal("row %d is repeated; %s", row, FrameRows.rule(parts.rows));
  }

  /** Gives the count with which the next row starts. */
  private int beginRow() {
    if (!run.hasRemaining()) {
      Tuple2<Long, byte[]> next = runs.hasNext() ? runs.next() : null;
      if (next == null || next._1() > nextRow) {
        throw storage.refusal("row %d is missing; %s", nextRow, FrameRows.rule(parts.rows));
      }
      if (next._1() < nextRow) {
        throw repeated(next._1());
      }
      run = Runs.wrap(next._2());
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
      if (count == Runs.DENSE) {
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
    int[] pointers = new int[(int) Math.min(MOST_SPARSE_ROWS, end - nextRow) + 1];
    int height = 0;
    while (height < pointers.length - 1 && pointers[height] < Parts.BAND_BYTES / 12) {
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
