package io.h5matrix;

/** A format that {@link H5Import} reads. */
public enum ImportFormat {
  /** Values between commas, semicolons or tabs: {@code .csv} and {@code .txt}. */
  CSV,
  /** Values between tabs: {@code .tsv} and {@code .tab}. */
  TSV,
  /** One array of NumPy: {@code .npy}. */
  NPY,
  /** Matrix Market, as coordinates or as an array: {@code .mtx} and {@code .mm}. */
  MATRIX_MARKET
}
