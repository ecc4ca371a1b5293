/**
 * Makes h5matrix the HDF5 reader and writer of Apache SystemDS. Nothing here is called by a
 * program: name the jar with {@code -javaagent}, or for a single node put it first on the class
 * path.
 */
package io.h5matrix.systemds;
