package io.h5matrix.spark.internal.shuffle;

import io.h5matrix.ElementType;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Iterator;

/**
 * Turns the sorted {@link RowRuns} of a part into bands. The bands reuse their arrays, so each is
 * valid only until the next.
 */
public final class PartBands implements Iterator<Band> {
  private static final int MAX_SPARSE_ROWS = 1 << 16;

  private final PartRuns runs;
  private final RowPartitioner parts;
  private final ElementType type;
  private final boolean sparse;
  private ByteBuffer run;
  private Numbers numbers;
  private int[] indices = {};

  PartBands(PartRuns runs, RowPartitioner parts, ElementType type, boolean sparse) {
    this.runs = runs;
    this.parts = parts;
    this.type = type;
    this.sparse = sparse;
    numbers = Numbers.allocate(type, 0);
  }

  /** The type of the numbers in the bands. */
  public ElementType type() {
    return type;
  }

  /** The first row of the next band. */
  public long nextRow() {
    return runs.nextRow();
  }

  @Override
  public boolean hasNext() {
    return runs.hasNext();
  }

  @Override
  public Band next() {
    return sparse ? nextSparse() : nextDense();
  }

  /** Moves to the next row, and returns its number of entries or {@link RowRuns#DENSE}. */
  private int beginRow() {
    run = runs.beginRow();
    return run.getInt();
  }

  private Band nextDense() {
    int cols = parts.cols;
    int height = Math.toIntExact(Math.min(parts.bandHeight(), runs.rowsLeft()));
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
    int[] pointers = new int[(int) Math.min(MAX_SPARSE_ROWS, runs.rowsLeft()) + 1];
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
