/** Reads and writes SystemDS's tiles. Only this package needs SystemDS on the class path. */
package io.h5matrix.spark.internal.tiles;
