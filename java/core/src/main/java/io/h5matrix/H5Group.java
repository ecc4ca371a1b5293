package io.h5matrix;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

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
  /** With the handle and the description of a dataset. */
  private static final int OBJECTS_IN_AN_ENTRY = 16;

  // What an object must be, as the native library knows it.
  private static final int GROUP = 0;
  private static final int DATASET = 1;
  private static final int ANY = 2;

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
    return Heap.within(
        this::failure,
        "",
        () -> {
          var message = new Message(Native.links(handle));
          return message.list(() -> link(message));
        });
  }

  /**
   * Opens an object of any kind, following soft and external links.
   *
   * @param path a path that starts here, unless it starts with {@code /}
   * @return the object
   * @throws H5Exception if there is none, or it cannot be read
   */
  public H5Object object(String path) throws H5Exception {
    return open(path, ANY);
  }

  /**
   * Opens a group.
   *
   * @param path as for {@link #object}
   * @return the group
   * @throws H5Exception as {@link #object} does, or if the object is of another kind
   */
  public H5Group group(String path) throws H5Exception {
    return (H5Group) open(path, GROUP);
  }

  /**
   * Opens a dataset, reading no values.
   *
   * @param path as for {@link #object}
   * @return the dataset
   * @throws H5Exception as {@link #object} does, or if the object is of another kind
   */
  public H5Dataset dataset(String path) throws H5Exception {
    return (H5Dataset) open(path, DATASET);
  }

  /**
   * Visits this group and then everything below it. It follows only hard links and enters each
   * group once, so it always ends. What cannot be read is an entry too, and hides nothing else.
   *
   * @return the entries, depth first, in the byte order of names
   * @throws H5Exception if the file is closed, or the entries do not fit the heap
   */
  public List<Entry> walk() throws H5Exception {
    return Heap.within(this::failure, "go by links()", this::entries);
  }

  private List<Entry> entries() throws H5Exception {
    List<Entry> entries = new ArrayList<>();
    for (var message = new Message(Native.walk(handle)); message.hasMore(); ) {
      message.count(OBJECTS_IN_AN_ENTRY);
      String path = message.text();
      entries.add(
          switch (message.choice()) {
            case 0 -> new Entry.Found(path, read(message, handle));
            case 1 -> new Entry.Again(path, message.text(), read(message, handle));
            case 2 -> new Entry.Link(path, linkTarget(message));
            case 3 -> new Entry.Unreadable(path, message.error());
            case 4 -> new Entry.Unlistable(path, message.error());
            default -> throw Message.unknown();
          });
    }
    return Collections.unmodifiableList(entries);
  }

  private H5Object open(String path, int kind) throws H5Exception {
    return read(new Message(Native.openObject(handle, Native.utf8(path), kind)), handle);
  }

  private static Link link(Message message) throws H5Exception {
    message.count(2);
    return new Link(message.text(), linkTarget(message));
  }

  private static LinkTarget linkTarget(Message message) throws H5Exception {
    return switch (message.choice()) {
      case 0 -> new LinkTarget.Hard(message.nextLong());
      case 1 -> new LinkTarget.Soft(message.text());
      case 2 -> new LinkTarget.External(message.text(), message.text());
      case 3 -> new LinkTarget.User(message.nextInt());
      default -> throw Message.unknown();
    };
  }
}
