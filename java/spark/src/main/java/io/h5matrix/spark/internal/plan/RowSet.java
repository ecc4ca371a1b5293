package io.h5matrix.spark.internal.plan;

import java.io.Serializable;
import java.util.Arrays;
import java.util.stream.LongStream;

/**
 * A set of row numbers.
 *
 * @param edges the start and the end of each range, strictly rising
 */
public record RowSet(long[] edges) implements Serializable {
  static final RowSet NONE = new RowSet(new long[0]);
  public static final RowSet ALL = range(0, Long.MAX_VALUE);

  public static RowSet range(long start, long end) {
    long first = Math.max(0, start);
    return first < end ? new RowSet(new long[] {first, end}) : NONE;
  }

  static RowSet of(LongStream rows) {
    LongStream.Builder edges = LongStream.builder();
    long[] sorted = rows.filter(row -> row >= 0 && row < Long.MAX_VALUE).sorted().toArray();
    for (int at = 0; at < sorted.length; at++) {
      if (at == 0 || sorted[at] > sorted[at - 1] + 1) {
        edges.add(sorted[at]);
      }
      if (at == sorted.length - 1 || sorted[at + 1] > sorted[at] + 1) {
        edges.add(sorted[at] + 1);
      }
    }
    return new RowSet(edges.build().toArray());
  }

  /** Counts the edges at or below a row. The row is in the set if the count is odd. */
  private int edgesUpTo(long row) {
    int found = Arrays.binarySearch(edges, row);
    return found >= 0 ? found + 1 : -found - 1;
  }

  private boolean contains(long row) {
    return edgesUpTo(row) % 2 == 1;
  }

  private interface Rule {
    boolean keeps(boolean inFirst, boolean inSecond);
  }

  private RowSet combine(RowSet other, Rule rule) {
    LongStream.Builder kept = LongStream.builder();
    boolean inside = false;
    for (long edge :
        LongStream.concat(Arrays.stream(edges), Arrays.stream(other.edges)).sorted().toArray()) {
      if (rule.keeps(contains(edge), other.contains(edge)) != inside) {
        kept.add(edge);
        inside = !inside;
      }
    }
    return new RowSet(kept.build().toArray());
  }

  public RowSet and(RowSet other) {
    return combine(other, (first, second) -> first && second);
  }

  RowSet or(RowSet other) {
    return combine(other, (first, second) -> first || second);
  }

  RowSet complement() {
    return ALL.combine(this, (first, second) -> first && !second);
  }

  /** The members from {@code start} to before {@code end}, renumbered from {@code origin}. */
  RowSet within(long start, long end, long origin) {
    int from = edgesUpTo(start) / 2 * 2;
    int to = (edgesUpTo(end - 1) + 1) / 2 * 2;
    return new RowSet(
        Arrays.stream(edges, from, Math.max(from, to))
            .map(edge -> Math.max(start, Math.min(end, edge)) - origin)
            .toArray());
  }

  /** The first member at or after {@code row}, or {@code Long.MAX_VALUE} if there is none. */
  long ceiling(long row) {
    int passed = edgesUpTo(row);
    if (passed % 2 == 1) {
      return row;
    }
    return passed < edges.length ? edges[passed] : Long.MAX_VALUE;
  }

  /** The smallest members, or all if there are no more. */
  public RowSet head(long count) {
    long left = count;
    for (int at = 0; at < edges.length; at += 2) {
      if (left <= edges[at + 1] - edges[at]) {
        return and(range(0, edges[at] + left));
      }
      left -= edges[at + 1] - edges[at];
    }
    return this;
  }

  public int ranges() {
    return edges.length / 2;
  }

  public long first() {
    return edges[0];
  }

  public long end() {
    return edges[edges.length - 1];
  }

  public long count() {
    long count = 0;
    for (int at = 0; at < edges.length; at += 2) {
      count += edges[at + 1] - edges[at];
    }
    return count;
  }

  public LongStream stream() {
    return LongStream.range(0, ranges())
        .flatMap(range -> LongStream.range(edges[2 * (int) range], edges[2 * (int) range + 1]));
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof RowSet set && Arrays.equals(edges, set.edges);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(edges);
  }
}
