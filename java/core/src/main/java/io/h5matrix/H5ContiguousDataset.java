package io.h5matrix;

import java.util.Map;
import java.util.WeakHashMap;
import java.util.function.Supplier;

/**
 * A dataset from {@link H5#H5Dopen}, of any layout despite the name. It may be shared among
 * threads, and can be used until its root is closed.
 */
public final class H5ContiguousDataset {
  private final H5Matrix matrix;

  /** Threads that read different rows through one cursor would evict each other's chunks. */
  private final Map<Thread, Handle> cursors = new WeakHashMap<>();

  H5ContiguousDataset(H5Matrix matrix) {
    this.matrix = matrix;
  }

  /**
   * Reads one row. Going row by row decodes each chunk once.
   *
   * @param row the row, from 0
   * @param dest takes the row's values
   * @param destPos where the first of them goes
   * @throws H5RuntimeException if there is no such row or too little room, or the read fails
   */
  public void readRowDoubles(int row, double[] dest, int destPos) {
    try {
      long cols = matrix.cols();
      DenseView target = view(() -> DenseView.of(1, cols, dest).rowOrder(destPos, (int) cols));
      matrix.readRows(cursor(), row, 1, target);
    } catch (H5Exception e) {
      throw new H5RuntimeException(e);
    }
  }

  void readAll(double[][] rows) {
    try {
      matrix.readInto(view(() -> DenseView.of(matrix.rows(), matrix.cols(), rows)));
    } catch (H5Exception e) {
      throw new H5RuntimeException(e);
    }
  }

  /** The H5 calls throw only H5RuntimeException, even for an array that is too small. */
  private DenseView view(Supplier<DenseView> maker) throws H5Exception {
    try {
      return maker.get();
    } catch (IllegalArgumentException e) {
      throw matrix.failure(H5Exception.Kind.INVALID_ARGUMENT, e.getMessage());
    }
  }

  private synchronized Handle cursor() throws H5Exception {
    Handle cursor = cursors.get(Thread.currentThread());
    if (cursor == null) {
      cursor = matrix.openCursor();
      cursors.put(Thread.currentThread(), cursor);
    }
    return cursor;
  }
}
