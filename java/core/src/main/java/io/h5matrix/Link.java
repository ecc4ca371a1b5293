package io.h5matrix;

/**
 * One name in a group.
 *
 * @param name the name; bytes that are not UTF-8 become U+FFFD, and the result still opens the link
 * @param target what it leads to
 */
public record Link(String name, LinkTarget target) {}
