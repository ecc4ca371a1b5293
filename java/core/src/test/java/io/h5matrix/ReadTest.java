package io.h5matrix;

import static io.h5matrix.H5Exception.Kind.CANCELLED;
import static io.h5matrix.H5Exception.Kind.CONVERSION;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Reads what libhdf5 wrote. */
class ReadTest {
  private static final String[] DTYPES = {"<f8", ">f8", "<f4", "<f2", "i1", ">i2", "<i4", "<i8"};
  private static final int SEEDS = 32;
  private static final List<Cells> SEEDED = new ArrayList<>();
  private static final Cells LARGE = Cells.random(new Random(1), 900, 701);
  private static final Cells CUBE = Cells.random(new Random(2), 4, 15);
  private static final Cells ODD =
      new Cells(1, 5, new double[] {0.5, Double.NaN, -0.0, 1e300, Double.NEGATIVE_INFINITY});
  private static final String UNUSUAL_NAME = "/größe/\uD83D\uDE00 x";

  private static Path path;
  private static H5File file;

  static IntStream seeds() {
    return IntStream.range(0, SEEDS);
  }

  @BeforeAll
  static void writeFile(@TempDir Path folder) throws IOException {
    path = folder.resolve("in.h5");
    Libhdf5 author = new Libhdf5(folder);
    Random random = new Random(3);
    for (int seed = 0; seed < SEEDS; seed++) {
      Cells cells = Cells.random(random, 1 + random.nextInt(70), 1 + random.nextInt(50));
      SEEDED.add(cells);
      String storage =
          seed % 3 == 0
              ? Libhdf5.CONTIGUOUS
              : Libhdf5.gzipChunks(
                  1 + random.nextInt(cells.rows()), 1 + random.nextInt(cells.cols()));
      author.add(path, "/seeded/" + seed, DTYPES[seed % DTYPES.length], cells, storage);
    }
    author
        .add(path, "/plain", "<f8", LARGE, Libhdf5.CONTIGUOUS)
        .add(path, "/bands", "<f8", LARGE, Libhdf5.gzipChunks(64, 701))
        .add(path, "/tiles", "<f4", LARGE, Libhdf5.gzipChunks(100, 90))
        .add(path, "/odd", "<f8", ODD, Libhdf5.CONTIGUOUS)
        .add(path, UNUSUAL_NAME, "<f8", CUBE, Libhdf5.CONTIGUOUS)
        .add(path, "/empty", "<f8", new Cells(0, 3, new double[0]), Libhdf5.CONTIGUOUS)
        .add(path, "/cube", ElementType.INT32, new long[] {4, 3, 5}, CUBE, Libhdf5.CONTIGUOUS)
        .add(path, "/vector", ElementType.INT32, new long[] {60}, CUBE, Libhdf5.CONTIGUOUS)
        .write();
    file = H5File.open(path);
  }

  @AfterAll
  static void closeFile() throws IOException {
    file.close();
  }

  private static void readIntoEveryForm(Random random, Cells expected, H5Matrix matrix)
      throws IOException {
    Expect.matrix(expected, matrix.readDense());
    for (Memory memory : Memory.everyForm(random, expected.rows(), expected.cols())) {
      assertEquals(expected.nonZeros(), matrix.readInto(memory.view()), memory.name());
      assertArrayEquals(memory.expected(expected), memory.contents(), memory.name());
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3, 20})
  void shuffledNarrowRowsGoIntoEveryFormOfView(int cols) throws IOException {
    Random random = new Random(cols);
    long[] rows = random.longs(5000, 0, LARGE.rows()).toArray();
    double[] values = new double[rows.length * cols];
    Arrays.setAll(values, cell -> LARGE.get((int) rows[cell / cols], cell % cols));
    H5Matrix matrix = file.matrix("/tiles").slice(0, LARGE.rows(), 0, cols).selectRows(rows);
    readIntoEveryForm(random, new Cells(rows.length, cols, values), matrix);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void anySelectionGoesIntoEveryFormOfView(int seed) throws IOException {
    Random random = new Random(seed);
    Cells expected = SEEDED.get(seed);
    H5Matrix matrix = file.matrix("/seeded/" + seed);
    readIntoEveryForm(random, expected, matrix);
    for (int change = 0; change < 4; change++) {
      switch (random.nextInt(2)) {
        case 0 -> {
          int top = random.nextInt(expected.rows() / 2 + 1);
          int bottom = expected.rows() - random.nextInt(expected.rows() / 2 + 1);
          int left = random.nextInt(expected.cols() / 2 + 1);
          int right = expected.cols() - random.nextInt(expected.cols() / 2 + 1);
          expected = expected.slice(top, bottom, left, right);
          matrix = matrix.slice(top, bottom, left, right);
        }
        default -> {
          expected = expected.transposed();
          matrix = matrix.transposed();
        }
      }
      readIntoEveryForm(random, expected, matrix);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"/plain", "/bands", "/tiles"})
  void aMatrixOfManyPiecesGoesIntoEveryFormOfView(String name) throws IOException {
    readIntoEveryForm(new Random(4), LARGE, file.matrix(name));
    Expect.matrix(LARGE.transposed(), file.matrix(name).threads(1).transposed().readDense());
  }

  @Test
  void otherRanksAndNamesAreMatricesToo() throws IOException {
    Expect.matrix(CUBE, file.matrix("/cube").readDense());
    Expect.matrix(CUBE, file.rawMatrix("cube").readDense());
    Expect.matrix(CUBE.slice(1, 3, 4, 12), file.matrix("/cube").slice(1, 3, 4, 12).readDense());
    Expect.matrix(new Cells(60, 1, CUBE.values()), file.matrix("/vector").readDense());
    Expect.matrix(CUBE, file.matrix(UNUSUAL_NAME).readDense());
    readIntoEveryForm(new Random(5), new Cells(0, 3, new double[0]), file.matrix("/empty"));
  }

  @Test
  void aValueThatDoesNotFitTheViewIsAnError() throws IOException {
    H5Matrix odd = file.matrix("/odd");
    Expect.matrix(ODD, odd.readDense());
    Expect.failure(CONVERSION, () -> odd.readInto(DenseView.of(1, 5, new int[5])), "in.h5", "/odd");
    Expect.failure(CONVERSION, () -> odd.readInto(DenseView.of(1, 5, new float[5])), "/odd");
  }

  @ParameterizedTest
  @ValueSource(ints = {500, 701, 100_000})
  void aDenseArraySpansSeveralArrays(int span) throws IOException {
    H5Matrix matrix = file.matrix("/tiles");
    DenseArray spanning = DenseArray.read(matrix, matrix.rows(), span, matrix::readInto);
    Expect.matrix(LARGE, spanning);
    double[][] arrays = spanning.arrays();
    assertEquals(span < 701 ? span : span - span % 701, arrays[0].length);
    assertArrayEquals(
        LARGE.values(), Arrays.stream(arrays).flatMapToDouble(Arrays::stream).toArray());

    Path copy = path.resolveSibling("spanning.h5");
    try (H5Writer out = H5Writer.create(copy)) {
      out.write("/data", spanning);
      out.commitWithoutSync();
    }
    new Libhdf5(path.getParent()).add(copy, "/data", "<f8", LARGE, Libhdf5.CONTIGUOUS).judge();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 37, 64, 900, 5000})
  void rowBlocksCoverTheMatrixInOrder(int height) throws IOException {
    Cells expected = LARGE.slice(3, 890, 5, 200);
    Random random = new Random(height);
    for (String name : List.of("/plain", "/tiles")) {
      int row = 0;
      try (RowBlocks blocks = file.matrix(name).slice(3, 890, 5, 200).rowBlocks(height)) {
        while (blocks.next()) {
          Cells block = expected.slice(row, Math.min(row + height, expected.rows()), 0, 195);
          assertEquals(row, blocks.firstRow());
          assertEquals(block.rows(), blocks.rows());
          Expect.matrix(block, blocks.readDense());
          List<Memory> forms = Memory.everyForm(random, block.rows(), block.cols());
          Memory memory = forms.get(random.nextInt(forms.size()));
          assertEquals(block.nonZeros(), blocks.readInto(memory.view()), memory.name());
          assertArrayEquals(memory.expected(block), memory.contents(), memory.name());
          row += block.rows();
        }
        assertFalse(blocks.next());
      }
      assertEquals(expected.rows(), row);
    }
  }

  @Test
  void progressIsReportedOnTheCallingThreadUpToTheTotal() throws IOException {
    Thread caller = Thread.currentThread();
    List<Long> left = new ArrayList<>();
    ProgressListener listener =
        (done, total) -> {
          assertSame(caller, Thread.currentThread());
          assertEquals(LARGE.values().length, total);
          return left.add(total - done);
        };
    Expect.matrix(LARGE, file.matrix("/tiles").progress(listener).readDense());
    assertEquals(0, left.get(left.size() - 1));
    assertTrue(IntStream.range(1, left.size()).allMatch(i -> left.get(i) <= left.get(i - 1)));
  }

  @Test
  void aListenerCancelsByItsAnswerOrItsException() throws IOException {
    H5Matrix matrix = file.matrix("/tiles");
    Expect.failure(
        CANCELLED, matrix.progress((done, total) -> false)::readDense, "in.h5", "/tiles");
    IllegalStateException own = new IllegalStateException();
    ProgressListener throwing =
        (done, total) -> {
          throw own;
        };
    assertSame(
        own, assertThrows(IllegalStateException.class, matrix.progress(throwing)::readDense));
    Expect.matrix(LARGE, matrix.readDense());
  }

  @Test
  void anInterruptCancelsAReadAndStaysSet() throws IOException {
    ProgressListener interrupting =
        (done, total) -> {
          Thread.currentThread().interrupt();
          return true;
        };
    H5Matrix matrix = file.matrix("/tiles");
    try {
      Expect.failure(CANCELLED, matrix.threads(1).progress(interrupting)::readDense, "interrupted");
      Expect.failure(CANCELLED, matrix::readDense, "interrupted");
      Expect.failure(CANCELLED, file.matrix("/cube")::readDense, "interrupted");
    } finally {
      assertTrue(Thread.interrupted());
    }
    Expect.matrix(LARGE, matrix.readDense());
  }

  @Test
  void aReadThatIsRunningOutlastsAClose() throws IOException {
    H5File own = H5File.open(path);
    ProgressListener closing =
        (done, total) -> {
          try {
            own.close();
          } catch (H5Exception e) {
            throw new AssertionError(e);
          }
          return true;
        };
    Expect.matrix(LARGE, own.matrix("/tiles").threads(1).progress(closing).readDense());
  }

  @Test
  void manyThreadsShareOneMatrix() throws Exception {
    H5Matrix matrix = file.matrix("/tiles");
    List<Callable<DenseArray>> reads = new ArrayList<>();
    IntStream.range(0, 64)
        .forEach(i -> reads.add(() -> matrix.slice(i, i + 700, i, 701).readDense()));
    ExecutorService pool = Executors.newFixedThreadPool(8);
    try {
      int i = 0;
      for (Future<DenseArray> read : pool.invokeAll(reads)) {
        Expect.matrix(LARGE.slice(i, i + 700, i, 701), read.get());
        i++;
      }
    } finally {
      pool.shutdown();
    }
  }
}
