/** Writes a frame as a folder of parts or as a single file. */
package io.h5matrix.spark.internal.write;
