package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.h5matrix.H5Exception.Kind;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URI;
import java.nio.file.FileSystem;
import java.nio.file.FileSystemException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Files that name each other, on a web server, in an archive and behind other sources. */
class StoreTest {
  private static final String FILES =
      """
      import os
      for name in ["data/sub", "secret", "data2"]:
          os.makedirs(os.path.join(path, name))
      os.chdir(os.path.join(path, "data"))
      odd = "ODD".split("|")
      for name in ["a.h5", "sub/b.h5", "../secret/s.h5", "../data2/s.h5", "n0.h5", "n1.h5"]:
          with h5py.File(name, "w") as file:
              file["x"] = [1.0, 2.0]
              file["up"] = h5py.ExternalLink("../a.h5", "x")
      np.array([9.0, 1.0]).tofile("raw0.bin")
      np.array([2.0]).tofile("sub/raw1.bin")
      with h5py.File("main.h5", "w") as file:
          file["x"] = [1.0, 2.0]
          file["large"] = np.arange(400_000.0)
          good = ["a.h5", "./sub//b.h5", "sub\\\\b.h5", "../data/a.h5", "/data/sub/b.h5", "main.h5",
                  "/moved/a.h5", "C:\\\\moved\\\\a.h5", "//host/a.h5", *odd]
          for number, name in enumerate(good):
              file[f"good/{number}"] = h5py.ExternalLink(name, "x")
          file["good/back"] = h5py.ExternalLink("sub/b.h5", "up")
          file.create_dataset("good/raw", (2,), "f8", external=[("raw0.bin", 8, 8), ("sub/raw1.bin", 0, 8)])
          layout = h5py.VirtualLayout((2,), "f8")
          layout[0] = h5py.VirtualSource("a.h5", "x", (2,))[0]
          layout[1] = h5py.VirtualSource("sub/b.h5", "x", (2,))[1]
          file.create_virtual_dataset("good/virtual", layout)

          space, plist = h5py.h5s.create_simple((0,), (h5py.h5s.UNLIMITED,)), h5py.h5p.create(h5py.h5p.DATASET_CREATE)
          space.select_hyperslab((0,), (h5py.h5s.UNLIMITED,), (2,), (2,))
          plist.set_virtual(space, b"n%b.h5", b"x", h5py.h5s.create_simple((2,)))
          h5py.h5d.create(file.id, b"numbered", h5py.h5t.IEEE_F64LE, space, plist)

          outside = ["../secret/s.h5", "..\\\\secret\\\\s.h5", "sub/../../secret/s.h5", "../data2/s.h5", "..",
                     "../../../../secret/s.h5", "file:///secret/s.h5"]
          for number, name in enumerate(outside):
              file[f"outside/{number}"] = h5py.ExternalLink(name, "x")
          file.create_dataset("outside/raw", (1,), "f8", external=[("/secret/s.h5", 0, 8)])
          for number, name in enumerate(["none.h5", "/secret/s.h5", "%2e%2e/secret/s.h5", "a.h5?", "a\\n.h5"]):
              file[f"missing/{number}"] = h5py.ExternalLink(name, "x")
      """;

  /** These are only in the store, since Windows does not allow them all for files. */
  private static final List<String> ODD_NAMES =
      List.of("a b+c.h5", "a?b#c.h5", "%2e%2e%2fa;b.h5", "me@host:1.h5");

  @TempDir static Path folder;

  /** By their paths in the store. */
  private static final Map<String, byte[]> CONTENT = new TreeMap<>();

  @BeforeAll
  static void write() throws IOException {
    Path root = folder.resolve("store");
    Libhdf5.script(root, FILES.replace("ODD", String.join("|", ODD_NAMES)));
    try (Stream<Path> files = Files.walk(root)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        String path = "/" + root.relativize(file).toString().replace('\\', '/');
        CONTENT.put(path, Files.readAllBytes(file));
      }
    }
    ODD_NAMES.forEach(name -> CONTENT.put("/data/" + name, CONTENT.get("/data/a.h5")));
  }

  private static double[] values(H5File file, String path) throws IOException {
    return Cells.of(file.matrix(path).readDense()).values();
  }

  private static List<String> members(H5File file, String group) throws IOException {
    return file.group(group).links().stream().map(link -> group + "/" + link.name()).toList();
  }

  private static void expectTheRuleOfAFolder(H5File file) throws IOException {
    assertArrayEquals(
        IntStream.range(0, 400_000).asDoubleStream().toArray(), values(file, "large"));
    for (String path : members(file, "/good")) {
      assertArrayEquals(new double[] {1, 2}, values(file, path), path);
    }
    assertArrayEquals(new double[] {1, 2, 1, 2}, values(file, "/numbered"));
    for (String path : members(file, "/outside")) {
      Expect.failure(Kind.FORBIDDEN, () -> values(file, path), "main.h5");
    }
    for (String path : members(file, "/missing")) {
      Expect.failure(Kind.FILE_NOT_FOUND, () -> values(file, path), "main.h5");
    }
  }

  @Test
  void onAWebServer() throws IOException {
    try (var server = new WebServer()) {
      server.files.putAll(CONTENT);
      URI url = server.uri("/d%61ta/main.h5?signature");
      // A request that timed out would be sent again, and counted twice.
      OpenOptions patient = OpenOptions.defaults().timeout(Duration.ofMinutes(5));
      try (H5File file = H5File.open(url, patient.header("X-Token", "mine"))) {
        expectTheRuleOfAFolder(file);
      }
      for (WebServer.Request request : server.requests) {
        assertTrue(request.target().startsWith("/d%61ta/"), request.target());
        assertEquals(request.path().endsWith("main.h5"), request.target().contains("?"));
        assertEquals("mine", request.headers().get("x-token"));
      }
      assertEquals(
          1, server.requests.stream().filter(one -> one.path().equals("/data/a.h5")).count());

      try (H5File file = H5File.open(url, OpenOptions.defaults().allowFolder(Path.of("/secret")))) {
        assertArrayEquals(new double[] {1, 2}, values(file, "/outside/0"));
        Expect.failure(Kind.FORBIDDEN, () -> values(file, "/outside/3"));
      }
    }
  }

  @Test
  void aFileNeverLeadsToAnotherServer() throws IOException {
    try (var server = new WebServer();
        var other = new WebServer()) {
      other.files.putAll(CONTENT);
      String url = other.uri("/data/a.h5").toString();
      String bare = url.substring("http://".length());
      List<String> names = List.of(url, "//" + bare, "\\\\" + bare, "@" + bare, "../..//" + bare);
      Path links = folder.resolve("links.h5");
      try (H5Writer out = H5Writer.create(links)) {
        for (int i = 0; i < names.size(); i++) {
          out.externalLink("/" + i, names.get(i), "/x");
        }
        out.commitWithoutSync();
      }
      server.files.put("/links.h5", Files.readAllBytes(links));
      try (H5File file = H5File.open(server.uri("/links.h5"))) {
        for (int i = 0; i < names.size(); i++) {
          String path = "/" + i;
          Expect.failure(i == 0 ? Kind.FORBIDDEN : Kind.FILE_NOT_FOUND, () -> file.object(path));
        }
      }
      assertEquals(List.of(), other.connections);
    }
  }

  @Test
  void aLinkedFileKeepsItsVersionUntilTheRefresh() throws IOException {
    try (var server = new WebServer()) {
      server.files.putAll(CONTENT);
      try (H5File file = H5File.open(server.uri("/data/main.h5"))) {
        assertArrayEquals(new double[] {1, 2}, values(file, "/good/0"));
        server.files.put("/data/a.h5", new byte[100]);
        assertArrayEquals(new double[] {1, 2}, values(file, "/good/0"));
        file.refresh();
        Expect.failure(Kind.NOT_HDF5, () -> values(file, "/good/0"), "a.h5");
      }
    }
  }

  @Test
  void aFailingServerDoesNotEndNumberedSources() throws IOException {
    try (var server = new WebServer()) {
      server.files.putAll(CONTENT);
      server.fault =
          (request, reply) -> reply.status = request.path().endsWith("n1.h5") ? 403 : reply.status;
      try (H5File file = H5File.open(server.uri("/data/main.h5"))) {
        Expect.failure(Kind.IO, () -> values(file, "/numbered"), "n1.h5", "403");
      }
    }
  }

  @Test
  void inAZipArchive() throws IOException {
    for (String method : List.of("STORED", "DEFLATED")) {
      Path archive = folder.resolve(method + ".zip");
      Map<String, String> settings = Map.of("create", "true", "compressionMethod", method);
      try (FileSystem zip = FileSystems.newFileSystem(archive, settings)) {
        for (var entry : CONTENT.entrySet()) {
          Files.createDirectories(zip.getPath(entry.getKey()).getParent());
          Files.write(zip.getPath(entry.getKey()), entry.getValue());
        }
      }
      try (FileSystem zip = FileSystems.newFileSystem(archive)) {
        Path main = zip.getPath("data/main.h5");
        try (H5File file = H5File.open(main)) {
          expectTheRuleOfAFolder(file);
        }
        try (H5File file =
            H5File.open(main, OpenOptions.defaults().allowFolder(zip.getPath("secret")))) {
          assertArrayEquals(new double[] {1, 2}, values(file, "/outside/0"));
        }
        Expect.failure(Kind.FILE_NOT_FOUND, () -> H5File.open(zip.getPath("none.h5")), "none.h5");
        Expect.failure(Kind.NOT_HDF5, () -> H5File.open(zip.getPath("data")), "folder");
      }
    }
  }

  /** The default file system stands in for any provider that has channels. */
  @Test
  void throughChannels() throws IOException {
    Path main = folder.resolve("store/data/main.h5");
    try (H5File file = H5File.open("main.h5", NioSource.open(main))) {
      assertEquals(399_999, values(file, "/large")[399_999]);
      assertArrayEquals(new double[] {1, 2}, values(file, "/good/virtual"));

      Files.setLastModifiedTime(main, FileTime.fromMillis(0));
      Expect.failure(Kind.STALE, () -> values(file, "/large"), "replaced");
      file.refresh();
      assertEquals(399_999, values(file, "/large")[399_999]);
    }
  }

  @Test
  void aSymbolicLinkOfAProviderCannotLeaveTheFolder() throws IOException {
    Path main = folder.resolve("store/data/main.h5");
    Path link = main.resolveSibling("none.h5");
    try {
      Files.createSymbolicLink(link, folder.resolve("store/secret/s.h5"));
    } catch (FileSystemException e) {
      assertTrue(OS.WINDOWS.isCurrentOs(), e::toString);
    }
    assumeTrue(Files.isSymbolicLink(link), "no symbolic links: Wine 8, or no developer mode");
    try (H5File file = H5File.open("main.h5", NioSource.open(main))) {
      Expect.failure(Kind.FORBIDDEN, () -> values(file, "/missing/0"), "none.h5");
    }
  }

  /** What the sources of one store share. */
  private static final class Store {
    final AtomicInteger opened = new AtomicInteger();
    final Semaphore closed = new Semaphore(0);
    final AtomicBoolean isReplaced = new AtomicBoolean();
    final IOException replaced = new H5Source.ReplacedException("new tag", null);
    final ClassLoader loader = Thread.currentThread().getContextClassLoader();

    H5Source open(String path, int requests) throws IOException {
      byte[] bytes = CONTENT.get(path);
      if (bytes == null) {
        throw new FileNotFoundException(path);
      }
      opened.incrementAndGet();
      return new H5Source() {
        @Override
        public long size() {
          return bytes.length;
        }

        @Override
        public int read(long position, byte[] buffer, int offset, int length) throws IOException {
          assertSame(loader, Thread.currentThread().getContextClassLoader());
          assertEquals(requests > 0, Thread.currentThread().getName().startsWith("h5matrix"));
          if (isReplaced.get()) {
            throw replaced;
          }
          int count = (int) Math.min(Math.min(length, 100_000), bytes.length - position);
          System.arraycopy(bytes, (int) position, buffer, offset, count);
          return count;
        }

        @Override
        public int requestsInFlight() {
          return requests;
        }

        @Override
        public Optional<String> pathInStore() {
          return Optional.of(path);
        }

        @Override
        public H5Source openInStore(String other) throws IOException {
          return open(other, requests);
        }

        @Override
        public void close() {
          closed.release();
        }
      };
    }
  }

  @Test
  void behindTheCallersSource() throws Exception {
    for (int requests : new int[] {0, 4}) {
      var store = new Store();
      try (H5File file = H5File.open("main.h5", store.open("/data/main.h5", requests))) {
        expectTheRuleOfAFolder(file);
        store.isReplaced.set(true);
        assertSame(
            store.replaced, Expect.failure(Kind.STALE, () -> values(file, "/large")).getCause());
      }
      // A request that was given up keeps its source until it returns.
      assertTrue(store.closed.tryAcquire(store.opened.get(), 300, TimeUnit.SECONDS));
    }
  }
}
