/** Decides on the driver which rows a query reads, and divides them into partitions. */
package io.h5matrix.spark.internal.plan;
