package io.h5matrix.spark.internal.shuffle;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Iterator;
import scala.Tuple2;

/**
 * Encodes consecutive rows as runs: byte arrays that the shuffle moves and sorts, keyed by their
 * first row. A run stays within one part.
 *
 * <p>A dense row is encoded as {@link #DENSE} and its numbers. A sparse row is its number of
 * entries, their indices, and their numbers.
 */
final class RowRuns implements Iterator<Tuple2<Long, byte[]>> {
  static final int DENSE = -1;

  /** Runs are kept small, because Spark checks whether to spill only after every 32 records. */
  static final int RUN_BYTES = 128 << 10;

  private final Iterator<RowValues> rows;
  private final RowPartitioner parts;
  private ByteBuffer run = wrap(new byte[RUN_BYTES]);
  private RowValues ahead;

  RowRuns(Iterator<RowValues> rows, RowPartitioner parts) {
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
