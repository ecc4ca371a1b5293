package io.h5matrix;

import static io.h5matrix.ElementType.FLOAT32;
import static io.h5matrix.ElementType.FLOAT64;
import static io.h5matrix.ElementType.INT32;
import static io.h5matrix.H5Exception.Kind.ALREADY_EXISTS;
import static io.h5matrix.H5Exception.Kind.CLOSED;
import static io.h5matrix.H5Exception.Kind.FILE_NOT_FOUND;
import static io.h5matrix.H5Exception.Kind.INVALID_ARGUMENT;
import static io.h5matrix.H5Exception.Kind.OUT_OF_RANGE;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Has libhdf5 judge what we write. */
class WriteTest {
  private static final WriteOptions PLAIN = WriteOptions.defaults();
  private static final WriteOptions GZIP = PLAIN.shuffle().gzip(4);
  private static final String IS_PLAIN = "{\"chunks\": null, \"compression\": null}";
  private static final String IS_GZIP =
      "{\"compression\": \"gzip\", \"compression_opts\": 4, \"shuffle\": true, \"fletcher32\": false}";

  @TempDir Path folder;
  private final Random random = new Random(1);
  private final Cells small = Cells.random(random, 6, 4);
  private Path path;
  private Libhdf5 libhdf5;

  @BeforeEach
  void name(@TempDir Path scratch) {
    path = folder.resolve("out.h5");
    libhdf5 = new Libhdf5(scratch);
  }

  private static long[] shape(long... extents) {
    return extents;
  }

  @Test
  void everyFormOfViewKeepsItsShapeAndType() throws IOException {
    try (H5Writer out = H5Writer.create(path)) {
      int number = 0;
      for (Cells cells : List.of(Cells.random(random, 23, 17), Cells.random(random, 520, 301))) {
        for (WriteOptions options : List.of(PLAIN, GZIP.chunks(11 + cells.rows() / 3, 13))) {
          for (Memory memory : Memory.everyForm(random, cells.rows(), cells.cols())) {
            String name = "/" + memory.name() + "/" + number++;
            out.write(name, memory.fill(cells).view(), options);
            String storage = options == PLAIN ? IS_PLAIN : IS_GZIP;
            long[] shape = shape(cells.rows(), cells.cols());
            libhdf5.add(path, name, memory.view().type(), shape, cells, storage);
          }
        }
      }
      out.commit();
    }
    libhdf5.judge();
  }

  @Test
  void optionsRanksAndNames() throws IOException {
    Cells column = new Cells(24, 1, small.values());
    Cells one = new Cells(1, 1, new double[] {Double.NaN});
    Cells none = new Cells(0, 4, new double[0]);
    String unusual = "/größe/\uD83D\uDE00 x";
    IntBuffer ints = ByteBuffer.allocateDirect(96).order(ByteOrder.nativeOrder()).asIntBuffer();
    Arrays.stream(small.values()).forEach(value -> ints.put((int) value));
    try (H5Writer out = H5Writer.create(path)) {
      out.write(unusual, DenseArray.wrap(6, 4, small.values()), GZIP);
      out.write("summed", small.view(), PLAIN.fletcher32().chunks(4, 3));
      out.write("/y", shape(24), column.view(), GZIP);
      out.write("/cube", shape(6, 2, 2), DenseView.of(6, 4, small.toRows()), GZIP.chunks(2, 1, 2));
      out.write("/scalar", shape(), one.view(), PLAIN);
      out.write("/none", none.view());
      out.write("/read-only", DenseView.of(6, 4, ints.flip().asReadOnlyBuffer()));
      out.commitWithoutSync();
    }
    libhdf5
        .add(path, unusual, "<f8", small, IS_GZIP)
        .add(path, "/summed", "<f8", small, "{\"fletcher32\": true, \"chunks\": [4, 3]}")
        .add(path, "/y", FLOAT64, shape(24), column, IS_GZIP)
        .add(path, "/cube", FLOAT64, shape(6, 2, 2), small, "{\"chunks\": [2, 1, 2]}")
        .add(path, "/scalar", FLOAT64, shape(), one, IS_PLAIN)
        .add(path, "/none", "<f8", none, IS_PLAIN)
        .add(path, "/read-only", INT32, shape(6, 4), small, IS_PLAIN)
        .judge();
  }

  @Test
  void streamsOfUnknownAndDeclaredLengthRunSideBySide() throws IOException {
    Cells x = Cells.random(random, 3000, 60);
    Cells y = Cells.random(random, 3000, 1);
    long unknown = H5Writer.UNKNOWN_ROWS;
    try (H5Writer out = H5Writer.create(path)) {
      RowWriter grown = out.stream("/X", FLOAT64, shape(unknown, 60), GZIP.chunks(128, 25));
      RowWriter labels = out.stream("/y", INT32, shape(unknown), PLAIN);
      RowWriter declared = out.stream("/declared", FLOAT32, shape(3000, 6, 10), PLAIN);
      out.stream("/unused", FLOAT64, shape(unknown, 2), GZIP);
      for (int row = 0, end; row < 3000; row = end) {
        end = Math.min(3000, row + random.nextInt(400));
        grown.append(Memory.anyForm(random, x.slice(row, end, 0, 60), FLOAT64).view());
        labels.append(Memory.anyForm(random, y.slice(row, end, 0, 1), INT32).view());
        declared.append(Memory.anyForm(random, x.slice(row, end, 0, 60), FLOAT32).view());
      }
      out.commit();
    }
    libhdf5
        .add(path, "/X", "<f8", x, IS_GZIP)
        .add(path, "/y", INT32, shape(3000), y, "{}")
        .add(path, "/declared", FLOAT32, shape(3000, 6, 10), x, IS_PLAIN)
        .add(path, "/unused", "<f8", new Cells(0, 2, new double[0]), IS_GZIP)
        .judge();
  }

  @Test
  void tilesArriveInAnyOrderFromAnyThreadAndMissingOnesAreZero() throws Exception {
    Cells cells = Cells.random(random, 250, 130);
    for (int row = 100; row < 150; row++) {
      Arrays.fill(cells.values(), row * 130 + 40, row * 130 + 80, 0);
    }
    ExecutorService pool = Executors.newFixedThreadPool(4);
    try (H5Writer out = H5Writer.create(path)) {
      TileWriter plain = out.tiles("/plain", FLOAT64, shape(250, 130), PLAIN);
      TileWriter chunked = out.tiles("/chunked", FLOAT64, shape(250, 130), GZIP.chunks(20, 40));
      List<Callable<Void>> tiles = new ArrayList<>();
      for (int top = 0; top < 250; top += 50) {
        for (int left = 0; left < 130; left += 40) {
          Cells tile = cells.slice(top, top + 50, left, Math.min(left + 40, 130));
          for (TileWriter target :
              tile.nonZeros() == 0 ? List.<TileWriter>of() : List.of(plain, chunked)) {
            tiles.add(delivery(target, top, left, Memory.anyForm(random, tile, FLOAT64).view()));
          }
        }
      }
      assertEquals(2 * 19, tiles.size());
      Collections.shuffle(tiles, random);
      for (Future<Void> delivered : pool.invokeAll(tiles)) {
        delivered.get();
      }

      TileWriter cube = out.tiles("/cube", FLOAT64, shape(6, 2, 2), GZIP.chunks(3, 1, 2));
      cube.write(shape(0, 1, 0), shape(6, 1, 2), small.slice(0, 6, 2, 4).view());
      cube.write(shape(0, 0, 0), shape(6, 1, 2), small.slice(0, 6, 0, 2).view());
      out.tiles("/vector", FLOAT64, shape(2), PLAIN)
          .write(1, 0, DenseView.of(1, 1, new double[] {5}));
      out.commit();
    } finally {
      pool.shutdown();
    }
    libhdf5
        .add(path, "/plain", "<f8", cells, IS_PLAIN)
        .add(path, "/chunked", "<f8", cells, IS_GZIP)
        .add(path, "/cube", FLOAT64, shape(6, 2, 2), small, IS_GZIP)
        .add(path, "/vector", FLOAT64, shape(2), new Cells(2, 1, new double[] {0, 5}), IS_PLAIN)
        .judge();
  }

  private static Callable<Void> delivery(TileWriter target, int row, int col, DenseView tile) {
    return () -> {
      target.write(row, col, tile);
      return null;
    };
  }

  @Test
  void aRefusedCallLosesNothing() throws IOException {
    DenseView view = small.view();
    try (H5Writer out = H5Writer.create(path)) {
      out.write("/data", view);
      Expect.failure(ALREADY_EXISTS, () -> out.write("/data", view), "out.h5", "/data");
      Expect.failure(INVALID_ARGUMENT, () -> out.write("/a", view, PLAIN.chunks(2)), "/a");
      Expect.failure(INVALID_ARGUMENT, () -> out.write("/a", shape(4, 6), view, PLAIN), "6 x 4");
      Expect.failure(INVALID_ARGUMENT, () -> out.tiles("/a", FLOAT64, shape(-1, 6), PLAIN), "-1");
      Expect.illegal(() -> PLAIN.gzip(10), "10");
      Expect.illegal(() -> PLAIN.chunks(4, 0), "0");

      RowWriter rows = out.stream("/rows", FLOAT64, shape(6, 4), PLAIN);
      Expect.failure(INVALID_ARGUMENT, () -> rows.append(small.transposed().view()), "/rows", "4");
      rows.append(view);
      Expect.failure(OUT_OF_RANGE, () -> rows.append(view), "/rows", "6");

      TileWriter tiles = out.tiles("/tiles", FLOAT64, shape(6, 4), GZIP.chunks(3, 4));
      Expect.failure(OUT_OF_RANGE, () -> tiles.write(3, 0, view), "/tiles");
      Expect.failure(OUT_OF_RANGE, () -> tiles.write(-3, 0, view), "/tiles", "-3");
      tiles.write(0, 0, view);
      out.commit();
    }
    for (String name : List.of("/data", "/rows", "/tiles")) {
      libhdf5.add(path, name, "<f8", small, "{}");
    }
    libhdf5.judge();
  }

  @Test
  void aStreamThatIsShortOfItsDeclaredRowsIsNotCommitted() throws IOException {
    try (H5Writer out = H5Writer.create(path)) {
      out.stream("/rows", FLOAT64, shape(7, 4), PLAIN).append(small.view());
      Expect.failure(INVALID_ARGUMENT, out::commit, "out.h5", "/rows", "7");
    }
    Expect.files(folder);
  }

  @Test
  void aWriterThatHasEndedRefusesEverything() throws IOException {
    H5Writer out = H5Writer.create(path);
    RowWriter rows = out.stream("/rows", FLOAT64, shape(H5Writer.UNKNOWN_ROWS, 4), PLAIN);
    TileWriter tiles = out.tiles("/tiles", FLOAT64, shape(6, 4), PLAIN);
    out.commit();
    String message = "out.h5: the writer is closed";
    Expect.failure(CLOSED, () -> out.write("/data", small.view()), message);
    Expect.failure(CLOSED, () -> rows.append(small.view()), message);
    Expect.failure(CLOSED, () -> tiles.write(0, 0, small.view()), message);
    Expect.failure(CLOSED, out::commit, message);
    out.abort();
    out.close();
    Expect.files(folder, "out.h5");
    Expect.failure(FILE_NOT_FOUND, () -> H5Writer.create(folder.resolve("no/out.h5")), "out.h5");
  }

  @Test
  void withoutACommitNothingChangesAndOnlyForgettingWarns() throws IOException {
    Files.writeString(path, "old");
    List<LogRecord> records = new ArrayList<>();
    Logger logger = Logger.getLogger("io.h5matrix");
    logger.setFilter(record -> !records.add(record));
    try {
      H5Writer.create(path).close();
      try (H5Writer aborted = H5Writer.create(path)) {
        aborted.write("/data", small.view());
        aborted.abort();
      }
      assertEquals(List.of(), records);
      try (H5Writer forgotten = H5Writer.create(path)) {
        forgotten.stream("/data", FLOAT64, shape(6, 4), PLAIN).append(small.view());
      }
    } finally {
      logger.setFilter(null);
    }
    assertEquals(List.of(Level.WARNING), records.stream().map(LogRecord::getLevel).toList());
    Expect.mentions(records.get(0).getMessage(), path.toString(), "commit");
    assertEquals("old", Files.readString(path));
    Expect.files(folder, "out.h5");
  }
}
