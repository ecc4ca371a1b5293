package io.h5matrix;

/** What a {@link Link} leads to. */
public sealed interface LinkTarget {
  /**
   * An object in the same file.
   *
   * @param address its {@linkplain H5Object#address address}
   */
  record Hard(long address) implements LinkTarget {}

  /**
   * Whatever is at a path, if anything.
   *
   * @param path the path
   */
  record Soft(String path) implements LinkTarget {}

  /**
   * An object in another file.
   *
   * @param file the other file's name
   * @param path the path within it
   */
  record External(String file, String path) implements LinkTarget {}

  /**
   * A link that only the program that wrote it can follow.
   *
   * @param linkClass the number of its class
   */
  record User(int linkClass) implements LinkTarget {}
}
