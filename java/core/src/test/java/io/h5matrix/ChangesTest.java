package io.h5matrix;

import static io.h5matrix.ElementType.FLOAT64;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.H5Exception.Kind;
import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Files that change, with libhdf5 as their author, their reader and their judge. */
class ChangesTest {
  private static final boolean ON_WINDOWS = OS.WINDOWS.isCurrentOs();
  private static final WriteOptions PLAIN = WriteOptions.defaults();
  private static final long[] LOG_SHAPE = {H5Writer.UNKNOWN_ROWS, 2};

  @TempDir Path folder;
  private Path path;
  private final ExecutorService pool = Executors.newCachedThreadPool();

  @BeforeEach
  void name() {
    path = folder.resolve("out.h5");
  }

  @AfterEach
  void stop() {
    pool.shutdown();
  }

  /** A view whose cells count up from {@code first}. */
  private static DenseView counting(int rows, int cols, int first) {
    return DenseView.of(rows, cols, IntStream.range(first, first + rows * cols).toArray());
  }

  private static RowWriter log(H5Writer out) throws H5Exception {
    return out.contains("/log")
        ? out.extend("/log")
        : out.stream("/log", FLOAT64, LOG_SHAPE, PLAIN.chunks(4, 2).gzip(1));
  }

  private static void appendRows(RowWriter log, int rows) throws H5Exception {
    log.append(counting(rows, 2, 2 * (int) log.rows()));
  }

  private void author(String format, String code) throws IOException {
    Libhdf5.script(
        path, "file = h5py.File(path, 'w', libver='%s')\n%sfile.close()".formatted(format, code));
  }

  /**
   * The file is opened as any Python program would, and so with libhdf5's lock, but on Windows an
   * open writer keeps such readers out.
   */
  private void judge(String code) throws IOException {
    Libhdf5.script(
        path,
        "file = h5py.File(path, 'r', locking=False if sys.platform == 'win32' else None)\n"
            + "same = np.testing.assert_array_equal\n"
            + "def counting(*shape): return np.arange(np.prod(shape)).reshape(shape)\n"
            + code);
  }

  private void judgeLog(int rows) throws IOException {
    judge("same(file['log'], counting(%d, 2))".formatted(rows));
  }

  @Test
  void sparseAndDenseRowsGoIntoACsrGroupAndIntoADataset() throws IOException {
    CsrArray untidy =
        CsrArray.wrap(2, 2, new int[] {0, 1, 4}, new int[] {1, 1, 0, 1}, new double[] {1, 1, 2, 2});
    CsrArray half = CsrArray.wrap(1, 2, new int[] {0, 1}, new int[] {0}, new double[] {0.5});
    try (H5Writer out = H5Writer.open(path)) {
      out.stream("/csr", ElementType.INT32, LOG_SHAPE, PLAIN.sparse()).append(untidy);
      out.stream("/dense", ElementType.INT32, LOG_SHAPE, PLAIN).append(untidy);
      out.checkpoint();
      for (String name : List.of("/csr", "/dense")) {
        RowWriter rows = out.extend(name);
        Expect.failure(Kind.CONVERSION, () -> rows.append(half), name, "0.5");
        appendRows(rows, 3);
        assertEquals(5, rows.rows());
      }
      Expect.failure(Kind.UNSUPPORTED, () -> out.update("/csr"), "/csr", "takes no tiles");
      out.commit();
    }
    judge(
        """
        import scipy.sparse
        arrays = tuple(file['csr'][name][:] for name in ('data', 'indices', 'indptr'))
        same(scipy.sparse.csr_matrix(arrays, file['csr'].attrs['shape']).toarray(), counting(5, 2))
        same(file['dense'], counting(5, 2))
        """);
  }

  @Test
  void aLoggerRestartsAndIsReadBetweenItsCheckpoints() throws IOException {
    for (int run = 0; run < 2; run++) {
      try (H5Writer out = H5Writer.open(path)) {
        RowWriter log = log(out);
        assertEquals(6 * run, log.rows());
        appendRows(log, 3);
        out.checkpoint();
        appendRows(log, 3);
        judgeLog(6 * run + 3);
        out.checkpointWithoutSync();
        appendRows(log, 9);
        out.abort();
      }
      judgeLog(6 * run + 6);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"earliest", "latest"})
  void datasetsOfAnyRankAreExtended(String format) throws IOException {
    author(
        format,
        """
        for name, shape in dict(vector=(5,), matrix=(5, 3), cube=(5, 2, 3)).items():
            values = np.arange(np.prod(shape), dtype=">i2").reshape(shape)
            file.create_dataset(
                name, data=values, chunks=(2,) * len(shape), maxshape=(None, *shape[1:]),
                compression=1, fillvalue=-1,
            ).attrs["unit"] = "m"
        file["fixed"], file["text"] = [1, 2], "a"
        """);
    try (H5Writer out = H5Writer.open(path)) {
      out.extend("/vector").append(counting(4, 1, 5));
      out.extend("/matrix").append(counting(1, 3, 15));
      out.extend("/matrix").append(counting(3, 3, 18));
      RowWriter cube = out.extend("/cube");
      Expect.failure(Kind.INVALID_ARGUMENT, () -> cube.append(counting(2, 3, 0)), "/cube", "2 x 6");
      Expect.failure(Kind.CONVERSION, () -> cube.append(counting(1, 6, 32_765)), "/cube", "32768");
      cube.append(counting(4, 6, 30));
      Expect.failure(Kind.INVALID_ARGUMENT, () -> out.extend("/fixed"), "/fixed", "unlimited");
      Expect.failure(Kind.NOT_FOUND, () -> out.extend("/missing"), "out.h5", "/missing");
      Expect.failure(Kind.WRONG_TYPE, () -> out.update("/text"), "out.h5", "/text");
      out.commit();
    }
    judge(
        """
        for name, shape in dict(vector=(9,), matrix=(9, 3), cube=(9, 2, 3)).items():
            x = file[name]
            same(x, counting(*shape))
            assert (x.dtype, x.compression_opts, x.fillvalue, x.attrs["unit"]) == (">i2", 1, -1, "m")
        """);
  }

  @ParameterizedTest
  @ValueSource(strings = {"{}", "dict(chunks=True, compression=1)"})
  void rectanglesAndSlabsAreUpdated(String storage) throws IOException {
    author(
        "latest",
        """
        for name, shape in dict(vector=(9,), matrix=(90, 70), cube=(5, 4, 3)).items():
            file.create_dataset(name, data=np.full(shape, -1, "f4"), **%s)
        file["scalar"] = -1
        """
            .formatted(storage));
    try (H5Writer out = H5Writer.open(path)) {
      TileWriter matrix = out.update("/matrix");
      matrix.write(7, 11, counting(60, 50, 0));
      out.checkpointWithoutSync();
      matrix.write(66, 60, counting(2, 3, 0));
      Expect.failure(Kind.OUT_OF_RANGE, () -> matrix.write(89, 0, counting(2, 1, 0)), "/matrix");
      out.update("/vector").write(2, 0, counting(3, 1, 0));
      TileWriter cube = out.update("/cube");
      cube.write(new long[] {1, 1, 2}, new long[] {2, 3, 1}, counting(2, 3, 0));
      cube.write(4, 0, counting(1, 12, 0));
      Expect.failure(Kind.INVALID_ARGUMENT, () -> cube.write(0, 0, counting(1, 4, 0)), "1 x 12");
      TileWriter scalar = out.update("/scalar");
      scalar.write(0, 0, counting(1, 1, 7));
      Expect.failure(Kind.OUT_OF_RANGE, () -> scalar.write(1, 0, counting(1, 1, 8)), "/scalar");
      out.commit();
    }
    judge(
        """
        vector, matrix, cube = (np.full(shape, -1) for shape in [9, (90, 70), (5, 4, 3)])
        vector[2:5] = counting(3)
        matrix[7:67, 11:61], matrix[66:68, 60:63] = counting(60, 50), counting(2, 3)
        cube[1:3, 1:, 2], cube[4] = counting(2, 3), counting(4, 3)
        for name, values in dict(vector=vector, matrix=matrix, cube=cube, scalar=7).items():
            same(file[name][()], values)
        """);
  }

  @ParameterizedTest
  @ValueSource(strings = {"earliest", "latest"})
  void namesAreMovedLinkedAndDeleted(String format) throws IOException {
    author(
        format,
        """
        file["a/x"], file["old/y"] = [1, 2], [3]
        file["a"].attrs.update(kept=1, dropped=2)
        """);
    try (H5Writer out = H5Writer.open(path)) {
      RowWriter log = log(out);
      appendRows(log, 1);
      out.checkpoint();
      out.move("/log", "/a/log");
      out.move("/a", "/b/c");
      out.hardLink("/x", "/b/c/x");
      out.deleteAttribute("/b/c", "dropped");
      TileWriter doomed = out.update("/old/y");
      out.delete("/old");
      assertTrue(out.contains("/b/c/x"));
      assertFalse(out.contains("/a/x") || out.contains("/old"));
      Expect.failure(Kind.NOT_FOUND, () -> out.delete("/old"), "out.h5", "/old");
      Expect.failure(Kind.ALREADY_EXISTS, () -> out.move("/x", "/b"), "out.h5");
      Expect.failure(Kind.NOT_FOUND, () -> out.deleteAttribute("/b/c", "dropped"), "dropped");
      out.checkpoint();
      Expect.failure(Kind.CLOSED, () -> doomed.write(0, 0, counting(1, 1, 0)), "/old/y", "deleted");
      appendRows(log, 6);
      out.commit();
    }
    judge(
        """
        assert sorted(file) == ["b", "x"] and dict(file["b/c"].attrs) == {"kept": 1}
        assert file["x"] == file["b/c/x"] and h5py.h5o.get_info(file["x"].id).rc == 2
        same(file["b/c/log"], counting(7, 2))
        """);
  }

  /** A Python program that keeps the file open until it is destroyed. */
  private Process startReader() throws IOException {
    String code = "import sys, h5py; f = h5py.File(sys.argv[1], 'r'); print(flush=True); input()";
    var builder = new ProcessBuilder(System.getenv("H5MATRIX_PYTHON"), "-c", code, path.toString());
    Process reader = builder.redirectErrorStream(true).start();
    assertEquals("", reader.inputReader(UTF_8).readLine());
    return reader;
  }

  /** Whether libhdf5 gets its lock. */
  private boolean libhdf5Opens(String mode) throws IOException {
    String code =
        """
        try:
            h5py.File(path, '%s').close()
        except OSError as error:
            assert 'unable to lock' in str(error), error
            print('locked')
        """;
    return Libhdf5.script(path, code.formatted(mode)).isEmpty();
  }

  @Test
  void onlyOnWindowsDoAWriterAndLibhdf5sReadersExcludeEachOther() throws IOException {
    try (H5Writer out = H5Writer.open(path)) {
      appendRows(log(out), 2);
      out.checkpoint();
      assertEquals(!ON_WINDOWS, libhdf5Opens("r"));
      try (H5File file = H5File.open(path)) {
        assertEquals(2, file.matrix("/log").readDense().rows());
      }
      out.commit();
    }
    assertTrue(libhdf5Opens("r+"));
    Process reader = startReader();
    try {
      if (ON_WINDOWS) {
        Expect.failure(Kind.LOCKED, () -> H5Writer.open(path), "out.h5");
      } else {
        H5Writer.open(path).abort();
      }
    } finally {
      reader.destroyForcibly().onExit().join();
    }
  }

  @Test
  void onlyOnWindowsDoesAFileInputStreamHoldUpAReplacement() throws IOException {
    Files.writeString(path, "old");
    try (H5Writer out = H5Writer.create(path)) {
      appendRows(log(out), 2);
      out.setLockTimeout(Duration.ofMillis(1));
      try (var stream = new FileInputStream(path.toFile())) {
        if (ON_WINDOWS) {
          Expect.failure(Kind.LOCKED, out::commit, "out.h5");
        } else {
          out.commit();
        }
        assertEquals("old", new String(stream.readAllBytes(), UTF_8));
      }
      if (ON_WINDOWS) {
        out.commit();
      }
    }
    judgeLog(2);
  }

  @Test
  @DisabledOnOs(value = OS.WINDOWS, disabledReason = "libhdf5 cannot open a file beside a writer")
  void aReaderThatStaysCostsNothingButAnotherTry() throws Exception {
    try (H5Writer out = H5Writer.open(path)) {
      RowWriter log = log(out);
      appendRows(log, 2);
      out.checkpoint();
      Future<?> commit;
      Process reader = startReader();
      try {
        Expect.illegal(() -> out.setLockTimeout(Duration.ofSeconds(-1)), "negative");
        out.setLockTimeout(Duration.ofMillis(1));
        appendRows(log, 3);
        Expect.failure(Kind.LOCKED, out::checkpoint, "out.h5", "libhdf5", "1ms");
        appendRows(log, 4);
        Expect.failure(Kind.LOCKED, out::commit, "out.h5", "libhdf5");
        appendRows(log, 1);
        judgeLog(2);

        out.setLockTimeout(ChronoUnit.FOREVER.getDuration());
        commit = pool.submit(running(out::commit));
        // Other files and writers do not wait with it.
        try (H5File file = H5File.open(path);
            H5Writer other = H5Writer.open(folder.resolve("other.h5"))) {
          other.copy(file.object("/log"), "/log");
          other.commit();
        }
        assertFalse(commit.isDone());
      } finally {
        reader.destroy();
      }
      commit.get();
      Expect.failure(Kind.CLOSED, log::rows, "the writer is closed");
    }
    judgeLog(10);
  }

  @Test
  void writersExcludeEachOtherUntilOneEnds() throws IOException {
    H5Writer first = H5Writer.open(path);
    appendRows(log(first), 1);
    first.checkpoint();
    Expect.failure(Kind.LOCKED, () -> H5Writer.open(path), "out.h5", "another writer");
    Expect.failure(Kind.LOCKED, () -> H5Writer.append(path), "out.h5");
    // macOS has only the lock that the writer shares with readers.
    if (!OS.MAC.isCurrentOs()) {
      Expect.failure(Kind.LOCKED, () -> H5Writer.create(path), "out.h5");
    }
    assertFalse(libhdf5Opens("r+"));

    // A checkpoint that fails for good ends the writer, and frees the file without a close.
    appendRows(log(first), 5);
    Path elsewhere = Files.move(path, folder.resolve("elsewhere.h5"));
    Expect.failure(Kind.FILE_NOT_FOUND, first::checkpoint, "out.h5");
    Files.move(elsewhere, path);
    Expect.failure(Kind.CLOSED, () -> first.contains("/log"), "the writer is closed");
    try (H5Writer second = H5Writer.open(path)) {
      appendRows(log(second), 1);
      second.commit();
    }
    judgeLog(2);
  }

  @Test
  void aStreamHasNoCheckpointsButCanStillBeCommitted() throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (H5Writer out = H5Writer.create("stream", bytes)) {
      appendRows(log(out), 5);
      Expect.failure(Kind.UNSUPPORTED, out::checkpoint, "stream");
      out.commit();
    }
    Files.write(path, bytes.toByteArray());
    judgeLog(5);
  }

  private interface Call {
    void run() throws IOException;
  }

  private static Callable<Void> running(Call call) {
    return () -> {
      call.run();
      return null;
    };
  }

  @Test
  void otherThreadsWriteWhileCheckpointsAreMade() throws Exception {
    try (H5Writer out = H5Writer.open(path)) {
      RowWriter log = log(out);
      TileWriter tiles = out.tiles("/x", FLOAT64, new long[] {200, 3}, PLAIN.chunks(7, 2).gzip(1));
      List<Future<Void>> threads = new ArrayList<>();
      threads.add(repeat(step -> appendRows(log, 3)));
      threads.add(repeat(step -> tiles.write(step, 0, counting(1, 3, 3 * step))));
      threads.add(repeat(step -> tiles.write(100 + step, 0, counting(1, 3, 300 + 3 * step))));
      threads.add(repeat(step -> out.checkpointWithoutSync()));
      for (Future<Void> thread : threads) {
        thread.get();
      }
      out.commit();
    }
    judge("same(file['log'], counting(300, 2)); same(file['x'], counting(200, 3))");
  }

  private interface Step {
    void run(int number) throws IOException;
  }

  private Future<Void> repeat(Step step) {
    return pool.submit(
        running(
            () -> {
              for (int number = 0; number < 100; number++) {
                step.run(number);
                Thread.yield();
              }
            }));
  }

  /** In a JVM of its own, so that the count of native objects is not that of other tests. */
  static final class Service {
    public static void main(String[] args) throws Exception {
      try (H5Writer out = H5Writer.open(Path.of(args[0]))) {
        out.stream("/log", FLOAT64, new long[] {H5Writer.UNKNOWN_ROWS, 2}, WriteOptions.defaults());
        for (int row = 0; row < 200; row++) {
          out.extend("/log").append(DenseView.of(1, 2, new int[] {2 * row, -1}));
          out.update("/log").write(row, 1, DenseView.of(1, 1, new int[] {2 * row + 1}));
          out.checkpointWithoutSync();
        }
        while (Native.count() > 1) {
          System.gc();
          Thread.sleep(10);
        }
        RowWriter kept = out.extend("/log");
        out.commit();
        System.out.println(Native.count());
        java.lang.ref.Reference.reachabilityFence(kept);
      }
    }
  }

  @Test
  void rowAndTileWritersThatAreDroppedAreFreedWhileTheWriterGoesOn() throws IOException {
    assertEquals("0", Programs.java(List.of(), Service.class, path.toString()));
    judgeLog(200);
  }
}
