/** Finds the files that a {@code load} names, and checks that they stack into one matrix. */
package io.h5matrix.spark.internal.input;
