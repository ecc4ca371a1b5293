package io.h5matrix.spark.internal.write;

import io.h5matrix.ElementType;
import io.h5matrix.H5Exception;
import io.h5matrix.TileWriter;
import io.h5matrix.spark.internal.shuffle.Numbers;
import java.util.stream.LongStream;

/**
 * A vector of which each task writes a range that need not end on a chunk boundary. A task writes
 * the chunks that lie wholly in its range, and leaves the elements beside them to the driver.
 * Elements are passed as {@linkplain Numbers#bits bits}.
 */
final class SharedArray {
  /** The chunk length that the library gives its own sparse groups. */
  static final int CHUNK = 32 << 10;

  private final TileWriter tiles;
  private final long length;
  private final Numbers chunk;

  /** A task's elements. Those from {@code innerStart} to {@code innerEnd} fill whole chunks. */
  final class Range {
    private final long start;
    private final long end;
    private final long innerStart;
    private final long innerEnd;
    private final LongStream.Builder leftovers = LongStream.builder();
    private long next;

    private Range(long start, long end) {
      this.start = start;
      this.end = end;
      innerStart = Math.min(end, (start + CHUNK - 1) / CHUNK * CHUNK);
      innerEnd = Math.max(innerStart, end == length ? end : end / CHUNK * CHUNK);
      next = start;
    }

    /** The task calls this with each element in turn. */
    void add(long bits) throws H5Exception {
      if (next >= innerStart && next < innerEnd) {
        put(next, bits);
      } else {
        leftovers.add(bits);
      }
      next++;
    }

    boolean isFull() {
      return next == end;
    }

    long[] leftovers() {
      return leftovers.build().toArray();
    }

    /** The driver calls this for each range, in order. */
    void putLeftovers(long[] bits) throws H5Exception {
      long before = innerStart - start;
      for (int at = 0; at < bits.length; at++) {
        put(at < before ? start + at : innerEnd + at - before, bits[at]);
      }
    }
  }

  SharedArray(TileWriter tiles, ElementType type, long length) {
    this.tiles = tiles;
    this.length = length;
    chunk = Numbers.allocate(type, CHUNK);
  }

  TileWriter tiles() {
    return tiles;
  }

  Range range(long start, long end) {
    return new Range(start, end);
  }

  private void put(long position, long bits) throws H5Exception {
    int held = (int) (position % CHUNK) + 1;
    chunk.setBits(held - 1, bits);
    if (held == CHUNK || position + 1 == length) {
      tiles.write(position + 1 - held, 0, chunk.view(held, 1));
    }
  }
}
