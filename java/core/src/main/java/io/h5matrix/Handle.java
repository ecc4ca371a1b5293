package io.h5matrix;

import java.lang.ref.Cleaner;

/**
 * Keeps a native object alive until this is closed or unreachable, or its owner is closed.
 *
 * <p>Native methods take the handle, not its id, so that it stays reachable while they run.
 */
final class Handle {
  private static final Cleaner CLEANER = Cleaner.create();

  /** Ids are never reused, so one that was released cannot find another object. */
  private final long id;

  private final Handle owner;
  private final String file;
  private final String noun;
  private final Cleaner.Cleanable cleanable;
  private volatile boolean closed;

  /** The handle of an object that has no owner, such as a "file" or a "writer". */
  Handle(long id, String file, String noun) {
    this(id, null, file, noun);
  }

  private Handle(long id, Handle owner, String file, String noun) {
    this.id = id;
    this.owner = owner;
    this.file = file;
    this.noun = noun;
    cleanable = CLEANER.register(this, () -> Native.release(id));
  }

  /** The handle of a native object that was made from this one, and has the same owner. */
  Handle derive(long derivedId, String derivedNoun) {
    return new Handle(derivedId, owner == null ? this : owner, file, derivedNoun);
  }

  String file() {
    return file;
  }

  void close() {
    closed = true;
    cleanable.clean();
  }

  void requireOpen() throws H5Exception {
    if (closed || (owner != null && owner.closed)) {
      failClosed();
    }
  }

  /** Also called by the native library, when it does not find the id. */
  private void failClosed() throws H5Exception {
    String ended = closed || owner == null ? noun : owner.noun;
    throw new H5Exception(H5Exception.Kind.CLOSED, file + ": the " + ended + " is closed");
  }
}
