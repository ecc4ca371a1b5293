package io.h5matrix;

/** A format that a matrix or a table is {@linkplain H5Matrix#export exported} to. */
public enum ExportFormat {
  /** Text with commas between the cells. */
  CSV,
  /** Text with tabs between the cells. */
  TSV,
  /** NumPy's {@code .npy}, in row order. */
  NPY,
  /** Matrix Market's coordinates: the non-zeros, in the order in which they are stored. */
  MATRIX_MARKET
}
