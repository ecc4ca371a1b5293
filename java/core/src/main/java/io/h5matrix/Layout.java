package io.h5matrix;

/** How a dataset's elements are stored. */
public enum Layout {
  /** Inside the dataset's header. */
  COMPACT,
  /** In one stretch of the file. */
  CONTIGUOUS,
  /** In chunks of one shape, which may pass through filters. */
  CHUNKED,
  /** In other files, as raw bytes. */
  EXTERNAL,
  /** In other datasets. */
  VIRTUAL
}
