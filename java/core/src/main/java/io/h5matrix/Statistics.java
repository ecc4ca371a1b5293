package io.h5matrix;

import java.util.Optional;
import java.util.OptionalDouble;

/**
 * What {@link H5Matrix#statistics} finds. The zeros of a sparse matrix count like any other cell.
 * NaN, as which missing values read, is left out of the least, the greatest and the mean.
 */
public final class Statistics {
  private final Wire.Statistics found;

  Statistics(Wire.Statistics found) {
    this.found = found;
  }

  /** {@return the count of cells that are not zero; NaN is not zero} */
  public long nonZeros() {
    return found.nonZeros();
  }

  /** {@return the count of cells that are NaN} */
  public long nans() {
    return found.nans();
  }

  /**
   * {@return the least value, if there is any: a {@link Value.OfInteger} for integers and booleans,
   * or else a {@link Value.OfFloat}}
   */
  public Optional<Value> min() {
    return found.min().map(Statistics::valueOf);
  }

  /** {@return the greatest value, like {@link #min}} */
  public Optional<Value> max() {
    return found.max().map(Statistics::valueOf);
  }

  /**
   * {@return the double that is nearest to the exact mean, which is NaN only if there are
   * infinities of both signs}
   */
  public OptionalDouble mean() {
    return found.mean().map(OptionalDouble::of).orElseGet(OptionalDouble::empty);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Statistics it && found.equals(it.found);
  }

  @Override
  public int hashCode() {
    return found.hashCode();
  }

  @Override
  public String toString() {
    return found.toString();
  }

  private static Value valueOf(Wire.Extreme extreme) {
    return extreme instanceof Wire.Extreme.OfInteger integer
        ? new Value.OfInteger(integer.value())
        : new Value.OfFloat(((Wire.Extreme.OfFloat) extreme).value());
  }
}
