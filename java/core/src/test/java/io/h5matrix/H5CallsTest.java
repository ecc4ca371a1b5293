package io.h5matrix;

import static io.h5matrix.H5Exception.Kind.CLOSED;
import static io.h5matrix.H5Exception.Kind.FILE_NOT_FOUND;
import static io.h5matrix.H5Exception.Kind.INVALID_ARGUMENT;
import static io.h5matrix.H5Exception.Kind.IO;
import static io.h5matrix.H5Exception.Kind.NOT_FOUND;
import static io.h5matrix.H5Exception.Kind.NOT_HDF5;
import static io.h5matrix.H5Exception.Kind.OUT_OF_RANGE;
import static io.h5matrix.H5Exception.Kind.TRUNCATED;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class H5CallsTest {
  private static final Cells X = Cells.random(new Random(1), 1200, 500);
  private static final Cells SMALL = Cells.random(new Random(2), 5, 6);

  @TempDir static Path folder;
  private static Path input;
  private static byte[] bytes;

  /** Like SystemDS's own readers, it reuses its buffer and throws past the end. */
  private static class Reader implements H5ByteReader {
    final byte[] file;
    final Set<Thread> callers = new HashSet<>();
    final ByteBuffer shared = ByteBuffer.allocate(70_001);
    long delivered;
    int closes;

    Reader(byte[] file) {
      this.file = file;
    }

    @Override
    public ByteBuffer read(long offset, int length) throws IOException {
      callers.add(Thread.currentThread());
      if (offset + length > file.length) {
        throw new IOException("past the end");
      }
      int count = Math.min(length, shared.capacity() - 1);
      delivered += count;
      return shared.clear().put(1, file, (int) offset, count).limit(1 + count).position(1);
    }

    @Override
    public void close() {
      closes++;
    }
  }

  @BeforeAll
  static void writeFile() throws IOException {
    input = folder.resolve("in.h5");
    new Libhdf5(folder)
        .add(input, "/X", "<f4", X, Libhdf5.gzipChunks(50, 250))
        .add(input, "/cube", ElementType.INT32, new long[] {5, 2, 3}, SMALL, Libhdf5.CONTIGUOUS)
        .write();
    bytes = Files.readAllBytes(input);
  }

  private static void readEverything(H5RootObject root) {
    H5ContiguousDataset x = H5.H5Dopen(root, "X");
    assertArrayEquals(new int[] {1200, 500}, root.getDimensions());
    H5ContiguousDataset cube = H5.H5Dopen(root, "/cube");
    assertEquals(5, root.getRow());
    assertEquals(6, root.getCol());

    double[][] all = new double[1200][500];
    H5.H5Dread(root, x, all);
    assertArrayEquals(X.toRows(), all);
    double[] row = new double[500];
    H5.H5Dread(x, 777, row);
    assertArrayEquals(all[777], row);
    double[] flat = new double[30];
    IntStream.of(4, 0, 3, 1, 2).forEach(index -> cube.readRowDoubles(index, flat, 6 * index));
    assertArrayEquals(SMALL.values(), flat);
    H5.H5Fclose(root);
    root.close();
    Expect.unchecked(CLOSED, () -> H5.H5Dread(x, 0, row), "closed");
    Expect.unchecked(CLOSED, () -> H5.H5Dopen(root, "X"), "closed");
  }

  @Test
  void aGzipFileIsReadFromAPathAStreamAndAReader() throws IOException {
    readEverything(H5.H5Fopen(input));
    try (BufferedInputStream stream = new BufferedInputStream(Files.newInputStream(input))) {
      readEverything(H5.H5Fopen(stream));
    }
    Reader reader = new Reader(bytes);
    readEverything(H5.H5Fopen(reader));
    assertEquals(Set.of(Thread.currentThread()), reader.callers);
    assertEquals(1, reader.closes);
  }

  @Test
  void aReaderFindsTheSignatureAfterAUserBlock() throws IOException {
    Path path = folder.resolve("block.h5");
    Libhdf5.python(
        "f = h5py.File(sys.argv[1], 'w', userblock_size=2048); f['v'] = [[1.5, 2.5]]; f.close()",
        path);
    try (H5RootObject root = H5.H5Fopen(new Reader(Files.readAllBytes(path)))) {
      double[] row = new double[2];
      H5.H5Dread(H5.H5Dopen(root, "v"), 0, row);
      assertArrayEquals(new double[] {1.5, 2.5}, row);
    }
  }

  /** A worker attaches to the JVM to fill the rows, and the JVM counts that as a thread started. */
  @Test
  void aGzipFileIsDecodedBySeveralThreads() throws IOException {
    assertEquals("several threads", Programs.java(List.of(), Workers.class, input.toString()));
  }

  static final class Workers {
    public static void main(String[] args) {
      ThreadMXBean threads = ManagementFactory.getThreadMXBean();
      try (H5RootObject root = H5.H5Fopen(Path.of(args[0]))) {
        H5ContiguousDataset x = H5.H5Dopen(root, "X");
        double[][] all = new double[1200][500];
        // The caller may do all of one read before a worker is scheduled, but not of each of many.
        for (int read = 0; read < 1000; read++) {
          long before = threads.getTotalStartedThreadCount();
          H5.H5Dread(root, x, all);
          if (threads.getTotalStartedThreadCount() > before) {
            System.out.println("several threads");
            return;
          }
        }
      }
    }
  }

  @Test
  void readingRowByRowFetchesEachChunkOnce() {
    Reader reader = new Reader(bytes);
    try (H5RootObject root = H5.H5Fopen(reader)) {
      H5ContiguousDataset x = H5.H5Dopen(root, "X");
      double[][] all = new double[1200][500];
      IntStream.range(0, 1200).forEach(row -> H5.H5Dread(x, row, all[row]));
      assertArrayEquals(X.toRows(), all);
      assertTrue(reader.delivered < 2L * bytes.length, reader.delivered + " bytes");

      double[][] again = new double[1200][500];
      IntStream.range(0, 1200).parallel().forEach(row -> H5.H5Dread(x, row, again[row]));
      assertArrayEquals(all, again);
    }
  }

  private static H5RootObject declare(H5RootObject root, long maxRows, long maxCols) {
    H5.H5Dcreate(root, maxRows, maxCols, "data");
    H5.H5WriteHeaders(root);
    return root;
  }

  @Test
  void libhdf5ReadsWhatTheCallsWroteEvenWithoutAClose() throws IOException {
    Libhdf5 judge = new Libhdf5(folder);
    for (long maxRows : new long[] {1200, 5000, -1}) {
      String storage =
          maxRows == 1200
              ? "{\"chunks\": null}"
              : "{\"maxshape\": [%s, 500]}".formatted(maxRows < 0 ? "null" : maxRows);
      Path direct = folder.resolve("direct" + maxRows + ".h5");
      H5.H5Dwrite(declare(H5.H5Screate(direct, 1200, 500), maxRows, 500), X.toRows());
      judge.add(direct, "/data", "<f8", X, storage);

      ByteArrayOutputStream sink = new ByteArrayOutputStream();
      H5RootObject root = H5.H5Screate(new BufferedOutputStream(sink), 1200, 500);
      declare(root, maxRows, 500);
      assertArrayEquals(new int[] {1200, 500}, root.getDimensions());
      Random random = new Random(maxRows);
      for (int from = 0, to; from < X.values().length; from = to) {
        to = Math.min(X.values().length, from + random.nextInt(9000));
        H5.H5Dwrite(root, Arrays.copyOfRange(X.values(), from, to));
      }
      Path streamed = Files.write(folder.resolve("streamed" + maxRows + ".h5"), sink.toByteArray());
      judge.add(streamed, "/data", "<f8", X, storage);
      H5.H5Fclose(root);
      assertEquals(Files.size(streamed), sink.size());
    }
    judge.judge();
  }

  @Test
  void callsOutOfOrderAreRefused(@TempDir Path empty) throws IOException {
    H5RootObject root = H5.H5Screate(empty.resolve("out.h5"), 2, 3);
    Expect.unchecked(INVALID_ARGUMENT, () -> H5.H5WriteHeaders(root), "H5Dcreate");
    H5.H5Dcreate(root, 2, 3, "data");
    Expect.unchecked(INVALID_ARGUMENT, () -> H5.H5Dwrite(root, new double[3]), "H5WriteHeaders");
    H5.H5WriteHeaders(root);
    Expect.unchecked(INVALID_ARGUMENT, () -> H5.H5Dopen(root, "data"), "H5Fopen");
    Expect.unchecked(OUT_OF_RANGE, () -> H5.H5Dwrite(root, new double[7]), "out.h5");
    Expect.unchecked(INVALID_ARGUMENT, () -> H5.H5Dwrite(root, new double[][] {null}), "row 0");
    Expect.unchecked(INVALID_ARGUMENT, () -> H5.H5Dwrite(root, new double[1][4]), "row 0", "4");
    H5.H5Dwrite(root, new double[1][3]);
    Expect.unchecked(INVALID_ARGUMENT, root::close, "out.h5", "3");
    root.close();
    Expect.unchecked(CLOSED, () -> H5.H5Dwrite(root, new double[3]), "closed");
    Expect.unchecked(INVALID_ARGUMENT, () -> H5.H5Screate(empty.resolve("out.h5"), -2, 3), "-2");
    Expect.files(empty);
  }

  @Test
  void badReadsAreRefused() {
    Expect.unchecked(FILE_NOT_FOUND, () -> H5.H5Fopen(folder.resolve("absent.h5")), "absent.h5");
    Expect.unchecked(
        NOT_HDF5, () -> H5.H5Fopen(new BufferedInputStream(InputStream.nullInputStream())));
    Reader zeros = new Reader(new byte[5000]);
    Expect.unchecked(IO, () -> H5.H5Fopen(zeros), "no HDF5 signature", "past the end");
    assertEquals(1, zeros.closes);
    try (H5RootObject root = H5.H5Fopen(input)) {
      Expect.unchecked(NOT_FOUND, () -> H5.H5Dopen(root, "Y"), "in.h5", "X", "cube");
      H5ContiguousDataset cube = H5.H5Dopen(root, "cube");
      Expect.unchecked(OUT_OF_RANGE, () -> H5.H5Dread(cube, 5, new double[6]), "/cube", "5");
      Expect.unchecked(OUT_OF_RANGE, () -> H5.H5Dread(cube, -1, new double[6]), "/cube", "-1");
      Expect.unchecked(INVALID_ARGUMENT, () -> H5.H5Dread(cube, 0, new double[5]), "6 cells");
      Expect.unchecked(INVALID_ARGUMENT, () -> cube.readRowDoubles(0, new double[6], 1), "7 cells");
      Expect.unchecked(
          INVALID_ARGUMENT, () -> H5.H5Dread(root, cube, new double[5][]), "row 0 is null");
      Expect.unchecked(
          INVALID_ARGUMENT, () -> H5.H5Dread(root, cube, new double[5][5]), "row 0 has 5");
      Expect.unchecked(INVALID_ARGUMENT, () -> H5.H5Dwrite(root, new double[1]), "must follow");
    }
  }

  @Test
  void theCallersOwnExceptionIsTheCause() {
    IOException own = new IOException("the network is down");
    boolean[] failing = {false};
    Reader reader =
        new Reader(bytes) {
          @Override
          public ByteBuffer read(long offset, int length) throws IOException {
            if (failing[0]) {
              throw own;
            }
            return super.read(offset, length);
          }
        };
    try (H5RootObject root = H5.H5Fopen(reader)) {
      H5ContiguousDataset x = H5.H5Dopen(root, "X");
      double[][] all = new double[1200][500];
      failing[0] = true;
      assertSame(own, Expect.unchecked(IO, () -> H5.H5Dread(root, x, all), "network").getCause());
      assertSame(own, Expect.unchecked(IO, () -> H5.H5Fopen(reader), "network").getCause());
      failing[0] = false;
      H5.H5Dread(root, x, all);
      assertArrayEquals(X.toRows(), all);
    }

    OutputStream broken =
        new OutputStream() {
          @Override
          public void write(int value) throws IOException {
            throw own;
          }
        };
    H5RootObject root = H5.H5Screate(new BufferedOutputStream(broken), 1200, 500);
    assertSame(
        own,
        Expect.unchecked(IO, () -> H5.H5Dwrite(declare(root, 1200, 500), X.values())).getCause());
  }

  @Test
  void aReaderThatRunsDryIsATruncatedFile() {
    Reader dry =
        new Reader(bytes) {
          @Override
          public ByteBuffer read(long offset, int length) {
            int from = (int) Math.min(offset, file.length / 2);
            return ByteBuffer.wrap(file, from, Math.min(length, file.length / 2 - from));
          }
        };
    Expect.unchecked(TRUNCATED, () -> readEverything(H5.H5Fopen(dry)), "truncated");
  }
}
