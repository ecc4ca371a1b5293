package io.h5matrix.spark.internal.plan;

import io.h5matrix.spark.internal.FrameSchema;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.BinaryOperator;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import org.apache.spark.sql.sources.And;
import org.apache.spark.sql.sources.EqualNullSafe;
import org.apache.spark.sql.sources.EqualTo;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.sources.GreaterThan;
import org.apache.spark.sql.sources.GreaterThanOrEqual;
import org.apache.spark.sql.sources.In;
import org.apache.spark.sql.sources.IsNotNull;
import org.apache.spark.sql.sources.LessThan;
import org.apache.spark.sql.sources.LessThanOrEqual;
import org.apache.spark.sql.sources.Not;
import org.apache.spark.sql.sources.Or;

/** Turns Spark's filters on {@code row} into the rows that pass them. */
public final class RowFilters {
  private RowFilters() {}

  /** Returns empty for a filter that Spark must apply itself, such as any comparison with null. */
  public static Optional<RowSet> rowsOf(Filter filter) {
    if (!Arrays.stream(filter.references()).allMatch(FrameSchema.ROW::equals)) {
      return Optional.empty();
    } else if (filter instanceof And and) {
      return both(and.left(), and.right(), RowSet::and);
    } else if (filter instanceof Or or) {
      return both(or.left(), or.right(), RowSet::or);
    } else if (filter instanceof Not not) {
      return rowsOf(not.child()).map(RowSet::complement);
    } else if (filter instanceof IsNotNull) {
      return Optional.of(RowSet.ALL);
    } else if (filter instanceof EqualTo equal) {
      return compared(equal.value(), RowFilters::only);
    } else if (filter instanceof EqualNullSafe equal) {
      return compared(equal.value(), RowFilters::only);
    } else if (filter instanceof LessThan less) {
      return compared(less.value(), RowFilters::below);
    } else if (filter instanceof LessThanOrEqual most) {
      return compared(most.value(), RowFilters::upTo);
    } else if (filter instanceof GreaterThan greater) {
      return compared(greater.value(), row -> upTo(row).complement());
    } else if (filter instanceof GreaterThanOrEqual least) {
      return compared(least.value(), row -> below(row).complement());
    } else if (filter instanceof In in
        && Arrays.stream(in.values()).allMatch(Long.class::isInstance)) {
      return Optional.of(RowSet.of(Arrays.stream(in.values()).mapToLong(Long.class::cast)));
    }
    return Optional.empty();
  }

  private static Optional<RowSet> both(Filter left, Filter right, BinaryOperator<RowSet> join) {
    return rowsOf(left).flatMap(first -> rowsOf(right).map(second -> join.apply(first, second)));
  }

  private static Optional<RowSet> compared(Object value, LongFunction<RowSet> rows) {
    return value instanceof Long row ? Optional.of(rows.apply(row)) : Optional.empty();
  }

  private static RowSet only(long row) {
    return RowSet.of(LongStream.of(row));
  }

  private static RowSet below(long row) {
    return RowSet.range(0, row);
  }

  private static RowSet upTo(long row) {
    return below(row).or(only(row));
  }
}
