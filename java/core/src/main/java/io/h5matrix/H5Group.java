package io.h5matrix;

import java.util.List;
import java.util.Optional;

/**
 * A set of named links to other objects.
 *
 * <pre>{@code
 * for (Entry entry : file.root().walk()) {
 *   if (entry instanceof Entry.Found found && found.object() instanceof H5Dataset dataset) {
 *     System.out.println(dataset.path() + " holds " + dataset.datatype());
 *   }
 * }
 * }</pre>
 */
public final class H5Group extends H5Object {
  H5Group(Header header, Handle handle) {
    super(header, handle);
  }

  @Override
  public ObjectKind kind() {
    return ObjectKind.GROUP;
  }

  /**
   * Lists the links, opening none.
   *
   * @return the links, in the byte order of their names
   * @throws H5Exception if the group cannot be listed
   */
  public List<Link> links() throws H5Exception {
    return Heap.within(this::failure, "", () -> Native.links(handle));
  }

  /**
   * Opens an object of any kind, following soft and external links.
   *
   * @param path a path that starts here, unless it starts with {@code /}
   * @return the object
   * @throws H5Exception if there is none, or it cannot be read
   */
  public H5Object object(String path) throws H5Exception {
    return Native.openObject(handle, path, Optional.empty());
  }

  /**
   * Opens a group.
   *
   * @param path as for {@link #object}
   * @return the group
   * @throws H5Exception as {@link #object} does, or if the object is of another kind
   */
  public H5Group group(String path) throws H5Exception {
    return (H5Group) Native.openObject(handle, path, Optional.of(ObjectKind.GROUP));
  }

  /**
   * Opens a dataset, reading no values.
   *
   * @param path as for {@link #object}
   * @return the dataset
   * @throws H5Exception as {@link #object} does, or if the object is of another kind
   */
  public H5Dataset dataset(String path) throws H5Exception {
    return (H5Dataset) Native.openObject(handle, path, Optional.of(ObjectKind.DATASET));
  }

  /**
   * Visits this group and then everything below it. It follows only hard links and enters each
   * group once, so it always ends. An object that cannot be read becomes an entry with the error,
   * and the walk goes on.
   *
   * @return the entries, depth first, in the byte order of names
   * @throws H5Exception if the file is closed, the entries do not fit the heap, or a remote file's
   *     source fails
   */
  public List<Entry> walk() throws H5Exception {
    return Heap.within(this::failure, "go by links()", () -> Native.walk(handle));
  }
}
