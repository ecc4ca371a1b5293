package io.h5matrix;

import io.h5matrix.Wire.SlabAxis;
import java.util.List;

/**
 * A hyperslab: a range or an index for each of a dataset's first axes. Axes left out are taken
 * whole. A slab is immutable: each method returns a new one that has chosen from one more axis.
 *
 * <pre>{@code
 * Slab.all().range(0, 100, 2).whole().index(5)   // numpy's [0:100:2, :, 5]
 * }</pre>
 */
public final class Slab {
  private static final Slab ALL = new Slab(List.of());

  final List<SlabAxis> axes;

  private Slab(List<SlabAxis> axes) {
    this.axes = axes;
  }

  /** {@return the slab that takes everything, and from which others are made} */
  public static Slab all() {
    return ALL;
  }

  /**
   * Takes the whole of the next axis.
   *
   * @return the new slab
   */
  public Slab whole() {
    return with(new SlabAxis.Whole());
  }

  /**
   * Takes a range of the next axis.
   *
   * @param start the first index
   * @param end one past the last
   * @return the new slab
   * @throws IllegalArgumentException if an end is negative
   */
  public Slab range(long start, long end) {
    return range(start, end, 1);
  }

  /**
   * Takes evenly spaced indices of the next axis.
   *
   * @param start the first index
   * @param end a limit that the indices stay below, at most the axis's extent
   * @param step the distance from one to the next
   * @return the new slab
   * @throws IllegalArgumentException if an end is negative or the step is not positive
   */
  public Slab range(long start, long end, long step) {
    Reading.requirePositive(step, "the step");
    requireIndex(Math.min(start, end));
    return with(new SlabAxis.Strided(start, end, step));
  }

  /**
   * Takes one index of the next axis, which the result then lacks.
   *
   * @param index the index
   * @return the new slab
   * @throws IllegalArgumentException if it is negative
   */
  public Slab index(long index) {
    requireIndex(index);
    return with(new SlabAxis.Index(index));
  }

  private Slab with(SlabAxis axis) {
    return new Slab(Settings.adding(axes, axis));
  }

  private static void requireIndex(long index) {
    if (index < 0) {
      throw new IllegalArgumentException("the index " + index + " is negative");
    }
  }
}
