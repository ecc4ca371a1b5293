package io.h5matrix;

/** How a table is stored. Later versions may add formats. */
public enum TableFormat {
  /**
   * One dataset of records, which h5py gives as a structured array. The index is the first member,
   * and categories of strings become an enum. Only floats, dates and durations can be missing, as
   * NaN and NaT.
   */
  COMPOUND,
  /**
   * A group with a member for each column, as AnnData stores {@code obs}. It holds everything but
   * dates and durations.
   */
  ANNDATA
}
