package io.h5matrix;

import java.util.List;

/** A part of a dataset, as a region {@link Reference} describes it. */
public sealed interface Region {
  /** No element. */
  record None() implements Region {}

  /** Every element. */
  record All() implements Region {}

  /**
   * Single elements.
   *
   * @param points the coordinates of each, in their order
   */
  record Points(List<List<Long>> points) implements Region {}

  /**
   * Boxes, whose elements are taken in row order.
   *
   * @param blocks for each box, a range on every axis
   */
  record Blocks(List<List<Range>> blocks) implements Region {}

  /**
   * Evenly spaced blocks.
   *
   * @param axes the spacing along each axis
   */
  record Regular(List<Spacing> axes) implements Region {}

  /**
   * Neighbouring indices.
   *
   * @param start the first
   * @param end one past the last
   */
  record Range(long start, long end) {}

  /**
   * Evenly spaced blocks along one axis.
   *
   * @param start where the first block starts
   * @param stride the distance from one block's start to the next
   * @param count the number of blocks, or {@link H5Dataset#UNLIMITED}
   * @param length the length of each, or {@link H5Dataset#UNLIMITED}
   */
  record Spacing(long start, long stride, long count, long length) {}
}
