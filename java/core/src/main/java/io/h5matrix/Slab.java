package io.h5matrix;

import java.util.Arrays;

/**
 * A hyperslab: a range or an index for each of a dataset's first axes. Axes left out are taken
 * whole. A slab is immutable: each method returns a new one that has chosen from one more axis.
 *
 * <pre>{@code
 * Slab.all().range(0, 100, 2).whole().index(5)   // numpy's [0:100:2, :, 5]
 * }</pre>
 */
public final class Slab {
  // In place of a step, as the native library knows them.
  private static final long INDEX = 0;
  private static final long WHOLE = -1;

  private static final Slab ALL = new Slab(new long[0]);

  /** The start, end and step of each axis. */
  final long[] axes;

  private Slab(long[] axes) {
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
    return with(0, 0, WHOLE);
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
    return with(start, end, step);
  }

  /**
   * Takes one index of the next axis, which the result then lacks.
   *
   * @param index the index
   * @return the new slab
   * @throws IllegalArgumentException if it is negative
   */
  public Slab index(long index) {
    return with(index, index, INDEX);
  }

  private Slab with(long start, long end, long step) {
    if (start < 0 || end < 0) {
      throw new IllegalArgumentException("the index " + Math.min(start, end) + " is negative");
    }
    long[] longer = Arrays.copyOf(axes, axes.length + 3);
    System.arraycopy(new long[] {start, end, step}, 0, longer, axes.length, 3);
    return new Slab(longer);
  }
}
