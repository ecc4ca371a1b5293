package io.h5matrix;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;

/**
 * A program in which many threads read a file through a small chunk cache, while one adds rows to
 * it, overwrites parts and makes checkpoints. Every value follows from the number of the
 * checkpoint, so a reader knows what its state must hold however the threads interleave.
 */
final class ChangingLoad {
  private static final int READERS = 16;
  private static final int FILES = 4;
  private static final int FIRST_ROWS = 60;
  private static final int ADDED_ROWS = 3;

  /** Each checkpoint overwrites the next of these bands of rows, which cut across chunks. */
  private static final int BANDS = 6;

  private static final int BAND_ROWS = FIRST_ROWS / BANDS;
  private static final WriteOptions CHUNKED = WriteOptions.defaults().chunks(8, 32).gzip(1);

  private record Part(String path, int cols, boolean grows, boolean canBeStale) {
    int rows(int step) {
      return FIRST_ROWS + (grows ? step * ADDED_ROWS : 0);
    }

    /** Does not compress, so that the space of a replaced chunk is large enough to be reused. */
    double cell(int step, int row, int col) {
      int written = grows ? 0 : Math.max(0, step - Math.floorMod(step - row / BAND_ROWS, BANDS));
      long mixed = (((long) written << 32) + (long) row * cols + col + 1) * 0x9E3779B97F4A7C15L;
      return ((mixed ^ mixed >>> 29) * 0xBF58476D1CE4E5B9L) >>> 11;
    }

    DenseView band(int step, int top, int rows) {
      double[] cells = new double[rows * cols];
      for (int at = 0; at < cells.length; at++) {
        cells[at] = cell(step, top + at / cols, at % cols);
      }
      return DenseView.of(rows, cols, cells);
    }
  }

  private static final Part LOG = new Part("/log", 64, true, false);
  private static final Part CHUNKS = new Part("/chunks", 64, false, true);
  private static final Part WIDE = new Part("/wide", 64, false, true);

  /** So few overwritten bytes are kept for open files. */
  private static final Part NARROW = new Part("/narrow", 4, false, false);

  private static final List<Part> PARTS = List.of(LOG, CHUNKS, WIDE, NARROW);

  /** The matrices of one checkpoint, in the order of the parts. */
  private record State(int step, List<H5Matrix> matrices) {}

  /** An open file that several threads read and refresh. */
  private final class Shared {
    private final H5File file = H5File.open(path);
    private volatile State latest;

    Shared() throws IOException {
      refresh();
    }

    synchronized State refresh() throws IOException {
      int least = saved;
      file.refresh();
      List<H5Matrix> matrices = new ArrayList<>();
      for (Part part : PARTS) {
        matrices.add(file.matrix(part.path));
      }
      int step = (int) (matrices.get(0).rows() - FIRST_ROWS) / ADDED_ROWS;
      require(least <= step && step <= begun, "a refresh after " + least + " shows " + step);
      require(matrices.get(0).rows() == LOG.rows(step), "a part of a checkpoint shows");
      latest = new State(step, matrices);
      return latest;
    }
  }

  private final Path path;
  private final Semaphore reads = new Semaphore(0);
  private volatile int begun;
  private volatile int saved;
  private volatile boolean hasEnded;

  private ChangingLoad(Path path) {
    this.path = path;
  }

  /** Takes the file to write and the number of checkpoints. */
  public static void main(String[] args) throws Exception {
    // It holds a dozen chunks.
    H5File.setChunkCacheBytes(24 << 10);
    new ChangingLoad(Path.of(args[0])).run(Integer.parseInt(args[1]));
    System.out.println(Native.count() + " native objects are left");
  }

  private void run(int steps) throws Exception {
    try (H5Writer out = H5Writer.create(path)) {
      long[] shape = {H5Writer.UNKNOWN_ROWS, LOG.cols};
      out.stream(LOG.path, ElementType.FLOAT64, shape, CHUNKED).append(LOG.band(0, 0, FIRST_ROWS));
      out.write(CHUNKS.path, CHUNKS.band(0, 0, FIRST_ROWS), CHUNKED);
      out.write(WIDE.path, WIDE.band(0, 0, FIRST_ROWS));
      out.write(NARROW.path, NARROW.band(0, 0, FIRST_ROWS));
      out.commitWithoutSync();
    }
    List<Shared> files = new ArrayList<>();
    while (files.size() < FILES) {
      files.add(new Shared());
    }
    ExecutorService pool = Executors.newFixedThreadPool(READERS + 1);
    try {
      CompletionService<Void> threads = new ExecutorCompletionService<>(pool);
      for (int reader = 0; reader < READERS; reader++) {
        Shared shared = files.get(reader % FILES);
        Random random = new Random(reader);
        threads.submit(() -> read(shared, random));
      }
      threads.submit(() -> write(steps));
      for (int ended = 0; ended <= READERS; ended++) {
        threads.take().get();
      }
    } finally {
      hasEnded = true;
      pool.shutdownNow();
    }
    for (Shared shared : files) {
      State last = shared.refresh();
      for (Part part : PARTS) {
        check(last, part, 0, part.rows(steps), 0);
      }
      shared.file.close();
    }
  }

  private Void write(int steps) throws IOException, InterruptedException {
    try (H5Writer out = H5Writer.open(path)) {
      RowWriter log = out.extend(LOG.path);
      for (int step = 1; step <= steps; step++) {
        begun = step;
        log.append(LOG.band(step, LOG.rows(step - 1), ADDED_ROWS));
        int top = step % BANDS * BAND_ROWS;
        for (Part part : List.of(CHUNKS, WIDE, NARROW)) {
          out.update(part.path).write(top, 0, part.band(step, top, BAND_ROWS));
        }
        out.checkpointWithoutSync();
        saved = step;
        // The readers never wait, and the writer does not run away from them.
        reads.drainPermits();
        reads.acquire(READERS);
      }
      out.commitWithoutSync();
    }
    hasEnded = true;
    return null;
  }

  private Void read(Shared shared, Random random) throws IOException {
    State first = shared.latest;
    State state = first;
    while (!hasEnded) {
      int choice = random.nextInt(16);
      state = choice == 0 ? shared.refresh() : choice < 5 ? shared.latest : state;
      State used = choice == 15 ? first : state;
      Part part = PARTS.get(random.nextInt(PARTS.size()));
      // The last rows of the log are those that move.
      int end = part.rows(used.step) - random.nextInt(random.nextBoolean() ? 4 : FIRST_ROWS);
      check(used, part, Math.max(0, end - 1 - random.nextInt(12)), end, random.nextInt(part.cols));
      reads.release();
    }
    return null;
  }

  private void check(State state, Part part, int top, int end, int left) throws IOException {
    H5Matrix matrix = state.matrices.get(PARTS.indexOf(part));
    DenseArray found;
    try {
      found = matrix.slice(top, end, left, part.cols).readDense();
    } catch (H5Exception e) {
      if (e.kind() == H5Exception.Kind.STALE && part.canBeStale && begun > state.step) {
        return;
      }
      throw e;
    }
    for (int row = top; row < end; row++) {
      for (int col = left; col < part.cols; col++) {
        if (found.get(row - top, col - left) != part.cell(state.step, row, col)) {
          throw new AssertionError(part + " at " + state.step + " is wrong in " + row + ", " + col);
        }
      }
    }
  }

  private static void require(boolean holds, String otherwise) {
    if (!holds) {
      throw new AssertionError(otherwise);
    }
  }
}
