package io.h5matrix.hadoop;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.Cells;
import io.h5matrix.Expect;
import io.h5matrix.H5Exception;
import io.h5matrix.H5Exception.Kind;
import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.Libhdf5;
import io.h5matrix.WriteOptions;
import io.h5matrix.hadoop.internal.Output;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.StandardCopyOption;
import java.security.PrivilegedExceptionAction;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FilterFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.security.UserGroupInformation;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HadoopFilesTest {
  private static final Cells CELLS = Cells.random(new Random(1), 4000, 700);
  private static final Cells SMALL = Cells.random(new Random(2), 30, 20);
  private static final Path INPUT = new Path("/in put é.h5");

  @TempDir static java.nio.file.Path folder;
  private static Hdfs server;
  private static FileSystem hdfs;

  @BeforeAll
  static void start() throws IOException {
    server = Hdfs.shared();
    var conf = new Configuration();
    conf.setLong("dfs.blocksize", 3 << 20);
    hdfs = new Path(server.uri("/")).getFileSystem(conf);
    var file = folder.resolve("in.h5");
    new Libhdf5(folder)
        .add(file, "/plain", "<f8", CELLS, Libhdf5.CONTIGUOUS)
        .add(file, "/chunked", "<f4", CELLS, Libhdf5.gzipChunks(100, 64))
        .write();
    hdfs.copyFromLocalFile(new Path(file.toUri()), INPUT);
  }

  @AfterAll
  static void stop() throws IOException {
    hdfs.close();
  }

  private static Path place(String scheme, String name) {
    return new Path(
        scheme.equals("hdfs") ? server.uri("/" + name) : "file:" + folder.resolve(name));
  }

  private static List<String> names(FileSystem fs, Path folder) throws IOException {
    FileSystem raw = fs instanceof FilterFileSystem filter ? filter.getRawFileSystem() : fs;
    return Arrays.stream(raw.listStatus(folder))
        .map(file -> file.getPath().getName())
        .sorted()
        .toList();
  }

  /** Reads through Hadoop, which checks its checksums, and has libhdf5 judge that. */
  private static void judge(FileSystem fs, Path path, String storage) throws IOException {
    var copy = folder.resolve("judged.h5");
    try (InputStream in = fs.open(path)) {
      Files.copy(in, copy, StandardCopyOption.REPLACE_EXISTING);
    }
    new Libhdf5(folder).add(copy, "/data", "<f8", SMALL, storage).judge();
  }

  @Test
  void readsAcrossBlocks() throws IOException {
    try (H5File file = HadoopFiles.open(hdfs, INPUT)) {
      for (String path : List.of("/plain", "/chunked")) {
        Expect.matrix(CELLS, file.matrix(path).readDense());
        Expect.matrix(
            CELLS.slice(500, 1500, 60, 70), file.matrix(path).slice(500, 1500, 60, 70).readDense());
      }
    }
  }

  private interface Hook {
    void run() throws IOException;
  }

  private static FileSystem beforeEachRead(Hook hook) {
    return new FilterFileSystem(hdfs) {
      @Override
      public FSDataInputStream open(Path path) throws IOException {
        return new FSDataInputStream(hdfs.open(path)) {
          @Override
          public void readFully(long position, byte[] buffer, int offset, int length)
              throws IOException {
            hook.run();
            super.readFully(position, buffer, offset, length);
          }
        };
      }
    };
  }

  /** Holds up this read until the latch has counted all that are to run at once. */
  private static void meet(CountDownLatch reads) {
    reads.countDown();
    assertTrue(assertDoesNotThrow(() -> reads.await(2, TimeUnit.MINUTES)));
  }

  @Test
  void fetchersHaveTheUserAndTheClassLoaderOfEachCaller() throws Exception {
    Set<Object> seen = ConcurrentHashMap.newKeySet();
    Set<String> threads = ConcurrentHashMap.newKeySet();
    var gathered = new AtomicReference<>(new CountDownLatch(0));
    FileSystem watched =
        beforeEachRead(
            () -> {
              seen.add(UserGroupInformation.getCurrentUser().getUserName());
              seen.add(Thread.currentThread().getContextClassLoader());
              threads.add(Thread.currentThread().getName());
              meet(gathered.get());
            });
    ClassLoader usual = Thread.currentThread().getContextClassLoader();
    try (H5File file = HadoopFiles.open(watched, INPUT)) {
      H5Matrix matrix = file.matrix("/plain");
      for (String user : List.of("first", "second")) {
        try (var loader = new URLClassLoader(new URL[0], usual)) {
          Thread.currentThread().setContextClassLoader(loader);
          seen.clear();
          // Otherwise the caller could read every range before a fetcher has started.
          gathered.set(new CountDownLatch(2));
          PrivilegedExceptionAction<Long> read = () -> matrix.readDense().nonZeros();
          assertEquals(CELLS.nonZeros(), UserGroupInformation.createRemoteUser(user).doAs(read));
          assertEquals(Set.of(user, loader), seen);
        }
      }
    } finally {
      Thread.currentThread().setContextClassLoader(usual);
    }
    assertEquals(Set.of("h5matrix-fetch", Thread.currentThread().getName()), threads);
  }

  /** Its streams are like those of most stores: for one thread, and unable to let go of memory. */
  private static FileSystem plainStore(AtomicInteger openStreams, Hook beforeRead) {
    return new FilterFileSystem(hdfs) {
      @Override
      public FSDataInputStream open(Path path) throws IOException {
        openStreams.incrementAndGet();
        return new FSDataInputStream(beforeEachRead(beforeRead).open(path)) {
          @Override
          public boolean hasCapability(String capability) {
            return false;
          }

          @Override
          public void close() throws IOException {
            openStreams.decrementAndGet();
            super.close();
          }
        };
      }
    };
  }

  @Test
  void anotherStoreGetsAStreamForEachRequestAsTheUserWhoOpened() throws Exception {
    Set<Object> seen = ConcurrentHashMap.newKeySet();
    var streams = new AtomicInteger();
    var gathered = new AtomicReference<>(new CountDownLatch(0));
    FileSystem store =
        plainStore(
            streams,
            () -> {
              seen.add(UserGroupInformation.getCurrentUser().getUserName());
              seen.add(Thread.currentThread().getContextClassLoader());
              meet(gathered.get());
            });
    PrivilegedExceptionAction<H5File> open = () -> HadoopFiles.open(store, INPUT);
    try (H5File file = UserGroupInformation.createRemoteUser("opener").doAs(open)) {
      H5Matrix matrix = file.matrix("/plain");
      gathered.set(new CountDownLatch(12));
      Expect.matrix(CELLS, matrix.readDense());
      assertEquals(1, streams.get(), "idle streams");
    }
    assertEquals(Set.of("opener", Thread.currentThread().getContextClassLoader()), seen);
  }

  @Test
  void hdfsServesAllRangesWithOneStreamAndOneCheckForEachBlock() throws IOException {
    var opened = new AtomicInteger();
    var asked = new AtomicInteger();
    FileSystem counting =
        new FilterFileSystem(hdfs) {
          @Override
          public FSDataInputStream open(Path path) throws IOException {
            opened.incrementAndGet();
            return hdfs.open(path);
          }

          @Override
          public FileStatus getFileStatus(Path path) throws IOException {
            asked.incrementAndGet();
            return hdfs.getFileStatus(path);
          }
        };
    try (H5File file = HadoopFiles.open(counting, INPUT)) {
      Expect.matrix(CELLS, file.matrix("/plain").readDense());
      asked.set(0);
      Expect.matrix(CELLS, file.matrix("/plain").readDense());
    }
    assertEquals(List.of(1, 0), List.of(opened.get(), asked.get()));
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aFileThatIsReplacedWhileItIsOpenIsAnErrorUntilItIsRefreshed(boolean onHdfs)
      throws IOException {
    // The client then knows only the first block at first, as it knows only ten of a large file.
    var conf = new Configuration(hdfs.getConf());
    conf.setLong("dfs.blocksize", 1 << 20);
    conf.setLong("dfs.client.read.prefetch.size", 1);
    Path path = new Path("/replaced.h5");
    Cells before = CELLS.slice(0, 1000, 0, 700);
    Cells after = CELLS.slice(1000, 2000, 0, 700);
    try (FileSystem fs = FileSystem.newInstance(hdfs.getUri(), conf)) {
      HadoopFiles.writeWithoutSync(fs, path, out -> out.write("/data", before.view()));
      try (H5File file =
          HadoopFiles.open(onHdfs ? fs : plainStore(new AtomicInteger(), () -> {}), path)) {
        H5Matrix middle = file.matrix("/data").slice(450, 550, 0, 700);
        // The old blocks stay readable, as they do for some seconds after a deletion.
        assertTrue(fs.rename(path, path.suffix(".old-" + onHdfs)));
        HadoopFiles.writeWithoutSync(fs, path, out -> out.write("/data", after.view()));
        Expect.failure(Kind.STALE, middle::readDense, "/replaced.h5", "was replaced");
        file.refresh();
        Expect.matrix(after, file.matrix("/data").readDense());
      }
    }
  }

  @Test
  void linksAndVirtualSourcesAreFollowedWithinTheFolder() throws IOException {
    Libhdf5.script(
        Files.createDirectories(folder.resolve("linked/in/sub")).getParent(),
        """
        for name in "sub/a %20#?*.h5", "b.h5", "../outside.h5":
            with h5py.File(f"{path}/{name}", "w") as file:
                file["x"] = [[1.0, 2.0]]
        with h5py.File(path + "/main.h5", "w") as file:
            for link, name in {"near": "sub/a %20#?*.h5", "far": "../outside.h5", "gone": "c.h5"}.items():
                file[link] = h5py.ExternalLink(name, "x")
            layout = h5py.VirtualLayout((1, 2), "f8")
            layout[:] = h5py.VirtualSource("b.h5", "x", (1, 2))
            file.create_virtual_dataset("virtual", layout)
        """);
    hdfs.copyFromLocalFile(new Path(folder.resolve("linked").toUri()), new Path("/linked"));
    try (H5File file = HadoopFiles.open(hdfs, new Path("/linked/in/main.h5"));
        H5File local = H5File.open(folder.resolve("linked/in/main.h5"))) {
      for (String name : List.of("/near", "/virtual")) {
        Expect.matrix(new Cells(1, 2, new double[] {1, 2}), file.matrix(name).readDense());
      }
      for (String name : List.of("/far", "/gone")) {
        Kind asLocally = assertThrows(H5Exception.class, () -> local.matrix(name)).kind();
        Expect.failure(asLocally, () -> file.matrix(name), "main.h5");
      }
    }
  }

  @Test
  void failuresNameTheFileAndKeepTheirCause() throws IOException {
    var thrown = new IOException("no live node");
    FileSystem failing =
        beforeEachRead(
            () -> {
              throw thrown;
            });
    assertSame(
        thrown,
        Expect.failure(Kind.IO, () -> HadoopFiles.open(failing, INPUT), "hdfs://", INPUT.getName())
            .getCause());
    assertInstanceOf(
        FileNotFoundException.class,
        assertThrows(IOException.class, () -> HadoopFiles.open(hdfs, new Path("/absent"))));
    Expect.mentions(
        assertThrows(IOException.class, () -> HadoopFiles.open(hdfs, new Path("/"))).getMessage(),
        "a folder");
    hdfs.create(new Path("/empty")).close();
    Expect.failure(Kind.NOT_HDF5, () -> HadoopFiles.open(hdfs, new Path("/empty")), "/empty");
  }

  @ParameterizedTest
  @ValueSource(strings = {"hdfs", "file"})
  void aWriteMakesItsParentsAndOnlyAnEngineReplacesAFolder(String scheme) throws IOException {
    Path path = place(scheme, "new/deep %20/out.h5");
    FileSystem fs = path.getFileSystem(new Configuration());
    HadoopFiles.write(fs, path, out -> out.write("/data", SMALL.view()));
    judge(fs, path, Libhdf5.CONTIGUOUS);
    assertThrows(FileNotFoundException.class, () -> HadoopFiles.open(fs, path.suffix(".absent")));
    for (Path old : List.of(path, new Path(path, "part"))) {
      fs.delete(path, true);
      try (var out = fs.create(old)) {
        out.writeUTF("old");
      }
      WriteOptions options = WriteOptions.defaults().gzip(1).chunks(8, 8);
      if (!old.equals(path)) {
        Expect.mentions(
            assertThrows(IOException.class, () -> HadoopFiles.write(fs, path, out -> {}))
                .getMessage(),
            "a folder");
        assertTrue(fs.exists(old));
      }
      Output.write(fs, path, false, out -> out.write("/data", SMALL.view(), options));
      judge(fs, path, Libhdf5.gzipChunks(8, 8));
      assertEquals(List.of("out.h5"), names(fs, path.getParent()));
    }
    try (H5File file = HadoopFiles.open(fs, path)) {
      Expect.matrix(SMALL, file.matrix().readDense());
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"hdfs", "file"})
  void aFailedWriteLeavesTheOldFile(String scheme) throws IOException {
    Path path = place(scheme, "failing/out.h5");
    FileSystem fs = path.getFileSystem(new Configuration());
    HadoopFiles.writeWithoutSync(fs, path, out -> out.write("/data", SMALL.view()));
    HadoopFiles.Content twice =
        out -> {
          out.write("/data", CELLS.view());
          out.write("/data", CELLS.view());
        };
    Expect.failure(
        Kind.ALREADY_EXISTS, () -> HadoopFiles.writeWithoutSync(fs, path, twice), "failing/out.h5");
    judge(fs, path, Libhdf5.CONTIGUOUS);
    assertEquals(List.of("out.h5"), names(fs, path.getParent()));
  }

  @Test
  void aSyncReachesEveryBlock() throws IOException {
    Path path = new Path("/synced.h5");
    long before = server.syncs();
    HadoopFiles.writeWithoutSync(hdfs, path, out -> out.write("/data", CELLS.view()));
    assertEquals(before, server.syncs());
    HadoopFiles.write(hdfs, path, out -> out.write("/data", CELLS.view()));
    assertEquals(8, hdfs.getFileBlockLocations(path, 0, Long.MAX_VALUE).length);
    long syncs = server.syncs() - before;
    assertTrue(syncs >= 8, syncs + " syncs for 8 blocks");
  }

  @Test
  void aFailedRenameBringsTheOldFileBack() throws IOException {
    Path path = new Path("/renaming/out.h5");
    HadoopFiles.writeWithoutSync(hdfs, path, out -> out.write("/data", SMALL.view()));
    FileSystem refusing =
        new FilterFileSystem(hdfs) {
          @Override
          public boolean rename(Path from, Path to) throws IOException {
            return !from.getName().endsWith(".new") && super.rename(from, to);
          }
        };
    var failure =
        assertThrows(
            IOException.class, () -> HadoopFiles.writeWithoutSync(refusing, path, out -> {}));
    Expect.mentions(failure.getMessage(), "/renaming/out.h5", "renamed");
    judge(hdfs, path, Libhdf5.CONTIGUOUS);
    assertEquals(List.of("out.h5"), names(hdfs, path.getParent()));
  }

  @Test
  void theOldFileMayGoWhileItIsLookedAt() throws IOException {
    Path path = new Path("/going/out.h5");
    hdfs.create(path).close();
    FileSystem losing =
        new FilterFileSystem(hdfs) {
          @Override
          public FileStatus getFileStatus(Path asked) throws IOException {
            FileStatus status = super.getFileStatus(asked);
            if (status.isFile()) {
              hdfs.delete(asked, false);
            }
            return status;
          }
        };
    HadoopFiles.writeWithoutSync(losing, path, out -> out.write("/data", SMALL.view()));
    judge(hdfs, path, Libhdf5.CONTIGUOUS);
  }

  @Test
  void writersOfOnePathLeaveOneWholeFile() throws IOException {
    Path path = new Path("/racing/out.h5");
    assertTrue(
        IntStream.range(0, 24)
            .parallel()
            .allMatch(
                turn -> {
                  try {
                    HadoopFiles.writeWithoutSync(
                        hdfs, path, out -> out.write("/data", SMALL.view()));
                    return true;
                  } catch (IOException e) {
                    throw new AssertionError(e);
                  }
                }));
    judge(hdfs, path, Libhdf5.CONTIGUOUS);
    assertEquals(List.of("out.h5"), names(hdfs, path.getParent()));
  }
}
