/**
 * The connector's implementation, which may change in any release. This package holds what reading
 * and writing share.
 *
 * <p>A read starts in {@code table}, finds its files in {@code input}, is divided into tasks in
 * {@code plan}, and runs in {@code read}. A write starts in {@code write}, gets its rows from
 * {@code shuffle}, gives a table's columns their types in {@code records}, and places its files
 * through {@code output}.
 *
 * <p>These words have one meaning each:
 *
 * <ul>
 *   <li>A <i>partition</i> is what one task reads. It consists of <i>slices</i>, each of one file.
 *   <li>A <i>batch</i> is the rows that a reading task hands to Spark at once.
 *   <li>A <i>part</i> is the rows that one task writes, and the file that holds them.
 *   <li>A <i>pinned</i> frame is one whose single evaluation is kept for all passes of a write.
 *   <li>A <i>run</i> is consecutive rows that the shuffle moves as one record.
 *   <li>A <i>band</i> is consecutive rows that a writing task hands to the library at once.
 *   <li>A <i>cell</i> is one position in a matrix, and an <i>entry</i> is a cell that a sparse
 *       matrix stores.
 * </ul>
 *
 * <p>One jar serves Scala 2.12 and 2.13, so nothing here calls a method that takes or returns a
 * Scala {@code Seq}. Data that Spark serializes, such as task results, is held in primitive arrays,
 * since Kryo cannot read records.
 */
package io.h5matrix.spark.internal;
