package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.H5Exception.Kind;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Files that are read from the caller's source or stream. */
class SourceTest {
  private static final Cells CELLS = Cells.random(new Random(1), 3000, 700);
  private static final String FETCHER = "fetcher";

  @TempDir static Path folder;
  private static byte[] content;

  @BeforeAll
  static void write() throws IOException {
    Path file = folder.resolve("in.h5");
    new Libhdf5(folder)
        .add(file, "/plain", "<f8", CELLS, Libhdf5.CONTIGUOUS)
        .add(file, "/chunked", "<f4", CELLS, Libhdf5.gzipChunks(100, 64))
        .write();
    content = Files.readAllBytes(file);
  }

  /** Keeps a record of its use. */
  private static class Watched implements H5Source {
    final Set<String> threads = ConcurrentHashMap.newKeySet();
    final AtomicInteger requests = new AtomicInteger();
    final AtomicLong fetched = new AtomicLong();
    final AtomicInteger closes = new AtomicInteger();
    private final ByteBuffer bytes;

    Watched(byte[] bytes) {
      this(ByteBuffer.wrap(bytes));
    }

    Watched(ByteBuffer bytes) {
      this.bytes = bytes;
    }

    @Override
    public long size() {
      return bytes.capacity();
    }

    @Override
    public int read(long position, byte[] buffer, int offset, int length) throws IOException {
      threads.add(Thread.currentThread().getName());
      requests.incrementAndGet();
      if (position >= bytes.capacity()) {
        return -1;
      }
      int count = (int) Math.min(length, bytes.capacity() - position);
      bytes.get((int) position, buffer, offset, count);
      fetched.addAndGet(count);
      return count;
    }

    @Override
    public Executor executor() {
      return task -> new Thread(task, FETCHER).start();
    }

    @Override
    public void close() {
      closes.incrementAndGet();
    }
  }

  private static void expectCells(DenseOrCsr found) {
    assertEquals(CELLS.nonZeros(), found.nonZeros());
    for (int row = 0; row < CELLS.rows(); row += 37) {
      for (int col = 0; col < CELLS.cols(); col++) {
        assertEquals(CELLS.get(row, col), found.get(row, col));
      }
    }
  }

  @Test
  void everyKindOfReadCallsTheSourceOnlyOnTheCallerAndItsExecutor() throws IOException {
    var source = new Watched(content);
    try (H5File file = H5File.open("store", source);
        H5Writer out = H5Writer.create(folder.resolve("copy.h5"))) {
      for (String path : new String[] {"/plain", "/chunked"}) {
        H5Matrix matrix = file.matrix(path);
        Expect.matrix(CELLS, matrix.readDense());
        Expect.matrix(CELLS.transposed(), matrix.transposed().readDense());
        expectCells(matrix.readCsr());
        expectCells(matrix.readAuto());
        try (PackedArray packed = matrix.readPacked()) {
          assertEquals(CELLS.nonZeros(), packed.nonZeros());
        }
        out.write(path, matrix, WriteOptions.defaults().sparse());
        out.copy(file.object(path), path + "-copy");
      }
      out.commit();
      assertEquals(0, source.closes.get());
    }
    assertEquals(1, source.closes.get());
    source.threads.remove(FETCHER);
    assertEquals(Set.of(Thread.currentThread().getName()), source.threads);

    var sparse = new Watched(Files.readAllBytes(folder.resolve("copy.h5")));
    try (H5File file = H5File.open("store", sparse)) {
      expectCells(file.matrix("/plain").readCsr());
      Expect.matrix(CELLS, file.matrix("/plain").readDense());
    }
    sparse.threads.remove(FETCHER);
    assertEquals(Set.of(Thread.currentThread().getName()), sparse.threads);
  }

  @Test
  void shortReadsAreContinuedAndTheSizeMayBeUnknown() throws IOException {
    var source =
        new Watched(content) {
          @Override
          public long size() {
            return -1;
          }

          @Override
          public int read(long position, byte[] buffer, int offset, int length) throws IOException {
            return super.read(position, buffer, offset, Math.min(length, 1001));
          }
        };
    try (H5File file = H5File.open("store", source)) {
      Expect.matrix(CELLS, file.matrix("/plain").readDense());
      Expect.matrix(CELLS, file.matrix("/chunked").readDense());
    }
  }

  @Test
  void anExceptionInTheSourceIsTheCause() throws IOException {
    for (Exception thrown :
        new Exception[] {new IOException("gone"), new IllegalStateException("gone")}) {
      var source =
          new Watched(content) {
            @Override
            public int read(long position, byte[] buffer, int offset, int length)
                throws IOException {
              if (position <= 9_000_000 && position + length > 9_000_000) {
                if (thrown instanceof IOException checked) {
                  throw checked;
                }
                throw (RuntimeException) thrown;
              }
              return super.read(position, buffer, offset, length);
            }
          };
      try (H5File file = H5File.open("store", source)) {
        H5Matrix matrix = file.matrix("/plain");
        assertSame(
            thrown, Expect.failure(Kind.IO, matrix::readDense, "store: /plain", "gone").getCause());
        assertSame(thrown, Expect.failure(Kind.IO, matrix::readCsr, "store: /plain").getCause());
        Expect.matrix(CELLS.slice(0, 10, 0, 700), matrix.slice(0, 10, 0, 700).readDense());
      }
    }
  }

  @Test
  void aSourceThatIsRefusedIsClosed() {
    var text = new Watched(new byte[5000]);
    Expect.failure(Kind.NOT_HDF5, () -> H5File.open("store", text), "store");
    var half = new Watched(Arrays.copyOf(content, content.length / 2));
    Expect.failure(
        Kind.TRUNCATED,
        () -> {
          try (H5File file = H5File.open("store", half)) {
            file.matrix("/plain").readDense();
          }
        },
        "store");
    assertEquals(1, text.closes.get());
    assertEquals(1, half.closes.get());
  }

  @Test
  void anInterruptInTheSourceCancels() throws IOException {
    Thread caller = Thread.currentThread();
    var source =
        new Watched(content) {
          @Override
          public int read(long position, byte[] buffer, int offset, int length) throws IOException {
            if (position <= 9_000_000 && position + length > 9_000_000) {
              caller.interrupt();
              throw new InterruptedIOException();
            }
            return super.read(position, buffer, offset, length);
          }
        };
    try (H5File file = H5File.open("store", source)) {
      Expect.failure(Kind.CANCELLED, file.matrix("/plain")::readDense, "store");
    } finally {
      assertTrue(Thread.interrupted());
    }
  }

  @Test
  void manySmallChunksTakeFewRequestsAndATileFetchesLittle() throws IOException {
    Path path = folder.resolve("autochunk.h5");
    String chunks =
        Libhdf5.script(
            path,
            """
            values = np.random.default_rng(1).standard_normal((32768, 1024)).astype("f4")
            with h5py.File(path, "w") as file:
                data = file.create_dataset("data", data=values, compression="gzip", shuffle=True)
                print(data.id.get_num_chunks(), np.count_nonzero(values))
            """);
    // G1 never moves large arrays, so those of other tests may leave no gap for one of this size.
    var bytes = ByteBuffer.allocateDirect((int) Files.size(path));
    try (FileChannel channel = FileChannel.open(path)) {
      while (bytes.hasRemaining()) {
        assertTrue(channel.read(bytes) > 0);
      }
    }
    var whole = new Watched(bytes);
    try (H5File file = H5File.open("store", whole)) {
      var cells = ByteBuffer.allocateDirect(32768 * 1024 * 4).order(ByteOrder.nativeOrder());
      long nonZeros = file.matrix().readInto(DenseView.of(32768, 1024, cells.asFloatBuffer()));
      assertEquals(chunks, "2048 " + nonZeros);
    }
    assertTrue(whole.requests.get() <= 100, whole.requests + " requests");
    var tile = new Watched(bytes);
    try (H5File file = H5File.open("store", tile)) {
      file.matrix().slice(20_000, 21_000, 500, 600).readDense();
    }
    assertTrue(tile.fetched.get() < whole.size() / 10, tile.fetched + " of " + whole.size());
  }

  @Test
  void rowByRowFetchesEachChunkOnceUnlessTheCacheIsOff() throws IOException {
    long[] fetched = new long[2];
    for (int cached = 0; cached < 2; cached++) {
      H5File.setChunkCacheBytes(cached * (128L << 20));
      var source = new Watched(content);
      try (H5File file = H5File.open("store", source)) {
        H5Matrix matrix = file.matrix("/chunked");
        for (int row = 0; row < 200; row++) {
          matrix.slice(row, row + 1, 0, matrix.cols()).readDense();
        }
      }
      fetched[cached] = source.fetched.get();
    }
    assertTrue(fetched[0] > 10 * fetched[1], Arrays.toString(fetched));
  }

  @Test
  void aStreamIsReadToItsEnd() throws IOException {
    var stream = new ByteArrayInputStream(content);
    try (H5File file = H5File.open("stream", stream)) {
      assertEquals(0, stream.available());
      Expect.matrix(CELLS, file.matrix("/chunked").readDense());
    }
    Expect.failure(Kind.NOT_HDF5, () -> H5File.open("stream", stream), "stream");
  }
}
