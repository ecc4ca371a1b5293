/** Says where and how a job stores its output, and holds the tasks' files until the commit. */
package io.h5matrix.spark.internal.output;
