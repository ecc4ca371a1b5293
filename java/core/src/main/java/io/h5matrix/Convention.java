package io.h5matrix;

/**
 * The ecosystem by whose rules the stored data is read as an {@link H5Matrix}. Later versions may
 * add more.
 */
public enum Convention {
  /** A dataset of numbers, as it is stored. */
  PLAIN,
  /** A dataset of records, with a column for each number in them. */
  COMPOUND,
  /** A matrix, dataframe or column of AnnData. */
  ANNDATA,
  /** The counts of 10x Genomics, features by barcodes. */
  TEN_X,
  /** A BIOM table, observations by samples. */
  BIOM,
  /** A dense or sparse array of MATLAB 7.3. */
  MATLAB,
  /** A netCDF-4 variable, masked and scaled. */
  NETCDF,
  /** Integers from R, whose NA is NaN. */
  R,
  /** The numeric columns of a pandas frame or series. */
  PANDAS,
  /** A variable that Octave has saved with {@code -hdf5}. */
  OCTAVE,
  /** A matrix or layer of a Loom file, genes by cells. */
  LOOM,
  /** The contacts of a cooler, bins by bins and not balanced. */
  COOLER,
  /** A matrix of an h5Seurat file. */
  SEURAT,
  /** A SciPy matrix that h5io has written. */
  H5IO,
  /** Any other group of CSR or CSC arrays, such as those of alabaster, BPCells and NWB. */
  SPARSE_GROUP,
  /** Weights that Keras has stored as bfloat16. */
  KERAS
}
