package io.h5matrix.spark.internal;

/** How a frame holds what a file stores, which the option {@code layout} chooses. */
public enum FrameLayout {
  /** One array or vector for each row. */
  VALUES,
  /** One typed, named column for each stored column. */
  COLUMNS;

  public static FrameLayout of(Options options) {
    return options.choice("layout", VALUES);
  }
}
