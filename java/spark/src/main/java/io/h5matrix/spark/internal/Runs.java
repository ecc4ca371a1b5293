package io.h5matrix.spark.internal;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Iterator;
import scala.Tuple2;

/**
 * Joins rows that follow each other into runs, which are what the shuffle moves and sorts, under
 * the number of their first row. A run stays within one part.
 *
 * <p>Each row in it is its count of entries, or {@link #DENSE}; the indices, if it is sparse; and
 * the numbers.
 */
final class Runs implements Iterator<Tuple2<Long, byte[]>> {
  static final int DENSE = -1;

  /** Spark looks at its memory only after every 32 records. */
  private static final int RUN_BYTES = 128 << 10;

  private final Iterator<RowValues> rows;
  private final Parts parts;
  private ByteBuffer run = wrap(new byte[RUN_BYTES]);
  private RowValues ahead;

  Runs(Iterator<RowValues> rows, Parts parts) {
    this.rows = rows;
    this.parts = parts;
  }

  static ByteBuffer wrap(byte[] run) {
    return ByteBuffer.wrap(run).order(ByteOrder.LITTLE_ENDIAN);
  }

  @Override
  public boolean hasNext() {
    if (ahead == null && rows.hasNext()) {
      ahead = rows.next();
    }
    return ahead != null;
  }

  @Override
  public Tuple2<Long, byte[]> next() {
    hasNext();
    long first = ahead.row();
    if (size(ahead) > run.capacity()) {
      run = wrap(new byte[size(ahead)]);
    }
    run.clear();
    long next = first;
    do {
      put(ahead);
      ahead = null;
      next++;
    } while (hasNext()
        && ahead.row() == next
        && !parts.startsAt(next)
        && size(ahead) <= RUN_BYTES - run.position());
    return new Tuple2<>(first, Arrays.copyOf(run.array(), run.position()));
  }

  private static int size(RowValues row) {
    return Math.toIntExact(4 + (row.indices() == null ? 8L : 12L) * row.numbers().length());
  }

  private void put(RowValues row) {
    int count = row.numbers().length();
    run.putInt(row.indices() == null ? DENSE : count);
    if (row.indices() != null) {
      run.asIntBuffer().put(row.indices());
      run.position(run.position() + 4 * count);
    }
    row.numbers().writeTo(run);
  }
}
