package io.h5matrix;

/** One step of a {@linkplain H5Group#walk walk}. */
public sealed interface Entry {
  /** {@return the path of the link} */
  String path();

  /**
   * An object not seen before.
   *
   * @param path the path of the link
   * @param object the object
   */
  record Found(String path, H5Object object) implements Entry {}

  /**
   * Another hard link to an object that the walk has already met.
   *
   * @param path the path of the link
   * @param firstPath the path at which the walk first met the object
   * @param object the object
   */
  record Again(String path, String firstPath, H5Object object) implements Entry {}

  /**
   * A soft, external or user-defined link, which is not followed.
   *
   * @param path the path of the link
   * @param target what it leads to
   */
  record Link(String path, LinkTarget target) implements Entry {}

  /**
   * An object that cannot be opened.
   *
   * @param path the path of the link
   * @param error the reason
   */
  record Unreadable(String path, H5Exception error) implements Entry {}

  /**
   * The group of the previous entry cannot be listed.
   *
   * @param path the path of the group
   * @param error the reason
   */
  record Unlistable(String path, H5Exception error) implements Entry {}
}
