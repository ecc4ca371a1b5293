/**
 * Implements the interfaces through which Spark sees a matrix as a table, and pushes filters and
 * column pruning down. SQL's inserts start here too.
 */
package io.h5matrix.spark.internal.table;
