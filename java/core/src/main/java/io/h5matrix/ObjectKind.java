package io.h5matrix;

/** What an {@link H5Object} is. */
public enum ObjectKind {
  /** An {@link H5Group}. */
  GROUP,
  /** An {@link H5Dataset}. */
  DATASET,
  /** An {@link H5CommittedType}. */
  DATATYPE
}
