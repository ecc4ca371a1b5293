/** Chooses how the columns of a frame are stored in a table, and turns its rows into blocks. */
package io.h5matrix.spark.internal.records;
