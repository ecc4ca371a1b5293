package io.h5matrix;

import java.util.Optional;

/**
 * What {@link H5Matrix#statistics} finds. The zeros of a sparse matrix count like any other cell.
 *
 * @param nonZeros the count of cells that are not zero; NaN is not zero
 * @param nans the count of cells that are NaN, as missing values are; the rest leaves them out
 * @param min the least value, if there is any: a {@link Value.OfInteger} for integers and booleans,
 *     or else a {@link Value.OfFloat}
 * @param max the greatest value, like {@code min}
 * @param mean the double that is nearest to the exact mean, which is NaN only if there are
 *     infinities of both signs
 */
public record Statistics(
    long nonZeros, long nans, Optional<Value> min, Optional<Value> max, Optional<Double> mean) {
  static Statistics of(Wire.Statistics found) {
    return new Statistics(
        found.nonZeros(),
        found.nans(),
        found.min().map(Statistics::valueOf),
        found.max().map(Statistics::valueOf),
        found.mean());
  }

  private static Value valueOf(Wire.Extreme extreme) {
    return extreme instanceof Wire.Extreme.OfInteger integer
        ? new Value.OfInteger(integer.value())
        : new Value.OfFloat(((Wire.Extreme.OfFloat) extreme).value());
  }
}
