/**
 * Reads and writes SystemDS's blocks and tiles, for {@code SystemdsTiles} and for DML scripts. Only
 * this package needs SystemDS on the class path. The classes for blocks need no Spark.
 */
package io.h5matrix.spark.internal.tiles;
