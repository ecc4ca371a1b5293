package io.h5matrix;

import java.lang.ref.Cleaner;
import java.util.concurrent.atomic.AtomicBoolean;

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

  /** An object of its own, so that the cleaners of what this owns can see it. */
  private final AtomicBoolean closed = new AtomicBoolean();

  /** For a slice: the handle of the whole matrix, which this keeps reachable. Otherwise null. */
  private final Handle whole;

  /** For a slice: its first row, its end row, its first column and its end column. */
  private final long[] bounds;

  /** The handle of an object that has no owner, such as a "file" or a "writer". */
  Handle(long id, String file, String noun) {
    this(id, null, file, noun);
  }

  private Handle(long id, Handle owner, String file, String noun) {
    this.id = id;
    this.owner = owner;
    this.file = file;
    this.noun = noun;
    cleanable = CLEANER.register(this, releasing(id, owner == null ? null : owner.closed));
    whole = null;
    bounds = null;
  }

  private Handle(Handle whole, long[] bounds) {
    id = whole.id;
    owner = whole.owner;
    file = whole.file;
    noun = whole.noun;
    cleanable = () -> {};
    this.whole = whole;
    this.bounds = bounds;
  }

  /** An owner's close releases all that it owns, so those need no call of their own afterwards. */
  private static Runnable releasing(long id, AtomicBoolean ownerClosed) {
    return () -> {
      if (ownerClosed == null || !ownerClosed.get()) {
        Native.release(id);
      }
    };
  }

  /**
   * The handle of a rectangle of this matrix. It has no native object of its own, since each call
   * slices the whole anew. So it takes no lock and leaves nothing to be cleaned up.
   */
  Handle slice(long top, long bottom, long left, long right) {
    long row = bounds == null ? 0 : bounds[0];
    long col = bounds == null ? 0 : bounds[2];
    return new Handle(
        whole == null ? this : whole,
        new long[] {row + top, row + bottom, col + left, col + right});
  }

  /** The handle of a native object that was made from this one, and has the same owner. */
  Handle derive(long derivedId, String derivedNoun) {
    return new Handle(derivedId, owner == null ? this : owner, file, derivedNoun);
  }

  String file() {
    return file;
  }

  void close() {
    closed.set(true);
    cleanable.clean();
    // Otherwise the cleaner's thread could take over the release, and this would return before it.
    java.lang.ref.Reference.reachabilityFence(this);
  }

  void requireOpen() throws H5Exception {
    if (closed.get() || (owner != null && owner.closed.get())) {
      failClosed();
    }
  }

  /** Also called by the native library, when it does not find the id. */
  private void failClosed() throws H5Exception {
    String ended = closed.get() || owner == null ? noun : owner.noun;
    throw new H5Exception(H5Exception.Kind.CLOSED, file + ": the " + ended + " is closed");
  }
}
