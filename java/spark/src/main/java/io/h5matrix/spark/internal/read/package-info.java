/** Reads one partition on an executor, into Spark's columnar batches. */
package io.h5matrix.spark.internal.read;
