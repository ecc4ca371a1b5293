/**
 * Implements the interfaces through which Spark sees a matrix as a table, and pushes filters and
 * column pruning down.
 */
package io.h5matrix.spark.internal.table;
