package io.h5matrix;

/**
 * How a dataset is stored. The default is contiguous and uncompressed; a filter or a chunk shape
 * makes it chunked. Options are immutable: each method returns new ones.
 *
 * <pre>{@code
 * WriteOptions.defaults().shuffle().gzip(4)
 * }</pre>
 */
public final class WriteOptions {
  private static final int NO_GZIP = -1;
  private static final WriteOptions DEFAULTS = new WriteOptions(NO_GZIP, false, false, null);

  // The native library reads these fields.
  private final int gzip;
  private final boolean shuffle;
  private final boolean fletcher32;
  private final long[] chunks;

  private WriteOptions(int gzip, boolean shuffle, boolean fletcher32, long[] chunks) {
    this.gzip = gzip;
    this.shuffle = shuffle;
    this.fletcher32 = fletcher32;
    this.chunks = chunks;
  }

  /** {@return the options for contiguous, uncompressed storage} */
  public static WriteOptions defaults() {
    return DEFAULTS;
  }

  /**
   * Compresses with deflate, which every HDF5 reader has.
   *
   * @param level from 0 (none) to 9 (smallest and slowest)
   * @return the new options
   * @throws IllegalArgumentException if there is no such level
   */
  public WriteOptions gzip(int level) {
    if (level < 0 || level > 9) {
      throw new IllegalArgumentException("the gzip level must be from 0 to 9, but is " + level);
    }
    return new WriteOptions(level, shuffle, fletcher32, chunks);
  }

  /**
   * Groups the bytes of the elements by significance before compressing, which often helps.
   *
   * @return the new options
   */
  public WriteOptions shuffle() {
    return new WriteOptions(gzip, true, fletcher32, chunks);
  }

  /**
   * Adds a checksum to each chunk, which readers verify.
   *
   * @return the new options
   */
  public WriteOptions fletcher32() {
    return new WriteOptions(gzip, shuffle, true, chunks);
  }

  /**
   * Sets the shape of a chunk, in place of the one that the writer would choose.
   *
   * @param shape one extent for each axis of the dataset
   * @return the new options
   * @throws IllegalArgumentException if an extent is not positive
   */
  public WriteOptions chunks(long... shape) {
    long[] extents = shape.clone();
    for (long extent : extents) {
      if (extent < 1) {
        throw new IllegalArgumentException("a chunk cannot have the extent " + extent);
      }
    }
    return new WriteOptions(gzip, shuffle, fletcher32, extents);
  }
}
