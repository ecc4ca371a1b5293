package io.h5matrix.spark.internal;

/** The names of a matrix frame's columns, and the layout of an MLlib vector in Spark's rows. */
public final class FrameSchema {
  public static final String ROW = "row";
  public static final String VALUES = "values";

  // The positions of the fields in the struct that stores an MLlib vector.
  public static final int VECTOR_KIND = 0;
  public static final int VECTOR_SIZE = 1;
  public static final int VECTOR_INDICES = 2;
  public static final int VECTOR_NUMBERS = 3;

  private FrameSchema() {}
}
