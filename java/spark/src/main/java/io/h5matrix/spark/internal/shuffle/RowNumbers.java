package io.h5matrix.spark.internal.shuffle;

import java.util.List;

/**
 * What the row numbers of a partition, or of a whole frame, are like.
 *
 * @param repeated a number that follows itself, or -1 if none does
 */
record RowNumbers(long count, long min, long max, boolean ascend, long repeated) {
  static final RowNumbers NONE = new RowNumbers(0, 0, -1, true, -1);

  static RowNumbers of(long row) {
    return new RowNumbers(1, row, row, true, -1);
  }

  /** Joins the partitions, each of which starts as {@link #toLongs} gave it. */
  static RowNumbers of(List<long[]> partitions) {
    return partitions.stream()
        .map(own -> new RowNumbers(own[0], own[1], own[2], own[3] != 0, own[4]))
        .reduce(NONE, RowNumbers::followedBy);
  }

  long[] toLongs() {
    return new long[] {count, min, max, ascend ? 1 : 0, repeated};
  }

  RowNumbers followedBy(RowNumbers next) {
    if (count == 0 || next.count == 0) {
      return count == 0 ? next : this;
    }
    return new RowNumbers(
        count + next.count,
        Math.min(min, next.min),
        Math.max(max, next.max),
        ascend && next.ascend && max < next.min,
        repeated >= 0 ? repeated : max == next.min ? max : next.repeated);
  }

  /** Whether they are 0 to n-1, unless one of them is repeated. */
  boolean haveNoGaps() {
    return min == 0 && max == count - 1;
  }
}
