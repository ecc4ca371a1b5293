package io.h5matrix;

import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** How a file is opened. Options are immutable: each method returns new ones. */
public final class OpenOptions {
  private static final OpenOptions DEFAULTS = new OpenOptions(List.of());

  final List<Path> allowed;

  private OpenOptions(List<Path> allowed) {
    this.allowed = allowed;
  }

  /** {@return the options under which a file leads only to others in its own folder} */
  public static OpenOptions defaults() {
    return DEFAULTS;
  }

  /**
   * Lets external links, external storage and virtual datasets lead into a folder and those below
   * it. By default they are followed only within the file's own folder, so that a file cannot read
   * out others.
   *
   * @param folder a folder of the default file system
   * @return the new options
   */
  public OpenOptions allowFolder(Path folder) {
    Objects.requireNonNull(folder);
    return new OpenOptions(Stream.concat(allowed.stream(), Stream.of(folder)).toList());
  }
}
