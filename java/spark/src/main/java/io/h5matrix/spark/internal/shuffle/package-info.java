/** Validates the rows of a frame, and delivers them in order to the task that writes their part. */
package io.h5matrix.spark.internal.shuffle;
