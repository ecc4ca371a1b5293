package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.Backoff.Setback;
import io.h5matrix.H5Exception.Kind;
import io.h5matrix.WebServer.Reply;
import io.h5matrix.WebServer.Request;
import io.h5matrix.WebServer.Then;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.time.Duration;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** Files on a web server, and all that can go wrong with one. The timeout only ends a hang. */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class HttpTest {
  private static final Cells CELLS = Cells.random(new Random(1), 1000, 600);
  private static final Cells OTHER_CELLS = Cells.random(new Random(2), 1000, 600);
  private static final String SECRET = "s3cr3t";
  private static final OpenOptions DEFAULTS = OpenOptions.defaults().timeout(Duration.ofDays(1));

  @TempDir static Path folder;

  /** Both have the same length. */
  private static byte[] content;

  private static byte[] otherContent;
  private static byte[] small;

  private WebServer server;

  /** Has a secret in each place where a URL can have one. */
  private URI url;

  @BeforeAll
  static void write() throws IOException {
    new Libhdf5(folder)
        .add(folder.resolve("a.h5"), "/data", "<f8", CELLS, Libhdf5.CONTIGUOUS)
        .add(folder.resolve("b.h5"), "/data", "<f8", OTHER_CELLS, Libhdf5.CONTIGUOUS)
        .add(folder.resolve("c.h5"), "/data", "<f8", corner(), Libhdf5.gzipChunks(5, 5))
        .write();
    content = Files.readAllBytes(folder.resolve("a.h5"));
    otherContent = Files.readAllBytes(folder.resolve("b.h5"));
    small = Files.readAllBytes(folder.resolve("c.h5"));
    assertEquals(content.length, otherContent.length);
  }

  private static Cells corner() {
    return CELLS.slice(0, 10, 0, 10);
  }

  @BeforeEach
  void start() throws IOException {
    server = new WebServer();
    server.files.put("/in.h5", content);
    url = withSecrets(server);
  }

  private static URI withSecrets(WebServer on) {
    String plain = on.uri("/in.h5?signature=" + SECRET + "#" + SECRET).toString();
    return URI.create(plain.replace("://", "://me:" + SECRET + "@"));
  }

  @AfterEach
  void stop() throws IOException {
    server.close();
  }

  private static DenseArray read(URI from, OpenOptions options) throws IOException {
    try (H5File file = H5File.open(from, options)) {
      return file.matrix("/data").readDense();
    }
  }

  private static void fails(Kind kind, Executable call, String... mentions) {
    var trace = new StringWriter();
    Expect.failure(kind, call, mentions).printStackTrace(new PrintWriter(trace));
    assertFalse(trace.toString().contains(SECRET), trace.toString());
  }

  private void readFails(Kind kind, OpenOptions options, String... mentions) {
    fails(kind, () -> read(url, options), mentions);
  }

  /** Spoils the first request for each range, however much of its start has arrived. */
  private void spoilOnce(BiConsumer<Request, Reply> fault) {
    Set<Integer> seen = ConcurrentHashMap.newKeySet();
    server.fault =
        (request, reply) -> {
          if (seen.add(request.range(true))) {
            fault.accept(request, reply);
          }
        };
  }

  @Test
  void oneGetOpensAFileAndTheConnectionIsKept() throws IOException {
    server.files.put("/in.h5", small);
    for (int opens = 1; opens <= 20; opens++) {
      Expect.matrix(corner(), read(url, DEFAULTS));
      assertEquals(opens, server.requests.size());
    }
    assertTrue(server.connections.size() < 20, server.connections.size() + " connections");
  }

  @Test
  void everyRequestIsAGetWithTheQueryAndTheHeaders() throws IOException {
    try (H5File file =
        H5File.open(url, DEFAULTS.header("X-Token", "old").header("x-token", "new"))) {
      assertEquals(server.uri("/in.h5").toString(), file.name());
      Expect.matrix(CELLS, file.matrix("/data").readDense());
    }
    for (Request request : server.requests) {
      assertEquals("GET /in.h5?signature=" + SECRET, request.method() + " " + request.target());
      assertEquals("new", request.headers().get("x-token"));
      assertEquals("Basic bWU6czNjcjN0", request.headers().get("authorization"));
      assertEquals("identity", request.headers().get("accept-encoding"));
    }
  }

  @Test
  void requestsOverlap() throws IOException {
    try (H5File file = H5File.open(url, DEFAULTS)) {
      H5Matrix matrix = file.matrix("/data");
      var together = new CountDownLatch(4);
      server.fault =
          (request, reply) -> {
            together.countDown();
            try {
              together.await();
            } catch (InterruptedException e) {
              throw new AssertionError(e);
            }
          };
      Expect.matrix(CELLS, matrix.readDense());
    }
  }

  @Test
  void faultsThatPassAreRetried() throws IOException {
    List<BiConsumer<Request, Reply>> faults =
        List.of(
            (request, reply) -> reply.set(429),
            (request, reply) -> reply.set(500, new byte[200_000]),
            (request, reply) -> reply.set(503, "Retry-After", "soon"),
            (request, reply) -> reply.breakOff(-1, Then.RESET),
            (request, reply) -> reply.breakOff(-1, Then.CLOSE),
            (request, reply) -> reply.breakOff(reply.body.length / 2, Then.RESET),
            (request, reply) -> reply.breakOff(reply.body.length / 2, Then.CLOSE),
            (request, reply) -> {
              reply.body = Arrays.copyOf(reply.body, reply.body.length / 2);
              reply.headers.put("Content-Length", "" + reply.body.length);
            });
    for (BiConsumer<Request, Reply> fault : faults) {
      spoilOnce(fault);
      Expect.matrix(CELLS, read(url, DEFAULTS));
    }
  }

  @Test
  void shorterRangesAreContinuedAndTheLengthMayBeUnknown() throws IOException {
    server.fault =
        (request, reply) -> {
          if (reply.status == 206) {
            int start = request.range(false);
            byte[] part = Arrays.copyOf(reply.body, Math.min(reply.body.length, 300_000));
            reply.set(
                206,
                part,
                "Content-Range",
                "bytes " + start + "-" + (start + part.length - 1) + "/*");
          }
        };
    Expect.matrix(CELLS, read(url, DEFAULTS));
    server.files.put("/in.h5", small);
    Expect.matrix(corner(), read(url, DEFAULTS));
  }

  @Test
  void faultsThatLastEndTheReadAndLeaveTheFileUsable() throws IOException {
    server.fault = (request, reply) -> reply.set(503, SECRET.getBytes());
    readFails(Kind.IO, DEFAULTS.retries(2), "/in.h5: the server answered 503 (tried 3 times)");
    assertEquals(3, server.requests.size());

    server.fault = (request, reply) -> {};
    try (H5File file = H5File.open(url, DEFAULTS.retries(1))) {
      H5Matrix matrix = file.matrix("/data");
      server.fault = (request, reply) -> reply.breakOff(10, Then.CLOSE);
      fails(Kind.IO, matrix::readDense, "/in.h5: /data", "(tried 2 times)");
      server.fault = (request, reply) -> {};
      Expect.matrix(CELLS, matrix.readDense());
    }
  }

  @Test
  void aListingThatTheServerCutsOffFails() throws IOException {
    Path many = folder.resolve("many.h5");
    Libhdf5.script(
        many,
        """
        with h5py.File(path, "w") as file:
            for i in range(200):
                file[f"d{i}"] = np.zeros(2000)
        """);
    server.files.put("/in.h5", Files.readAllBytes(many));
    try (H5File file = H5File.open(url, DEFAULTS)) {
      server.fault = (request, reply) -> reply.set(403);
      fails(Kind.IO, file.root()::walk, "403");
      fails(Kind.IO, file::matrices, "403");
      fails(Kind.IO, file::matrix, "403");
      server.fault = (request, reply) -> {};
      assertEquals(200, file.matrices().size());
    }
  }

  @Test
  void refusalsAreNotRetried() {
    for (int status : new int[] {400, 401, 403, 404, 410, 501}) {
      server.requests.clear();
      server.fault = (request, reply) -> reply.set(status, SECRET.getBytes());
      Kind kind = status == 404 || status == 410 ? Kind.FILE_NOT_FOUND : Kind.IO;
      readFails(kind, DEFAULTS, server.uri("/in.h5") + ": ", "answered " + status);
      assertEquals(1, server.requests.size());
    }
  }

  @Test
  void retryAfterIsObeyed() throws IOException {
    server.files.put("/in.h5", small);
    spoilOnce((request, reply) -> reply.set(429, "Retry-After", "1"));
    long start = System.nanoTime();
    Expect.matrix(corner(), read(url, DEFAULTS));
    assertTrue(System.nanoTime() - start >= TimeUnit.SECONDS.toNanos(1));

    ZonedDateTime tomorrow = ZonedDateTime.now(ZoneOffset.UTC).plusDays(1);
    for (String wait : List.of("3600", DateTimeFormatter.RFC_1123_DATE_TIME.format(tomorrow))) {
      server.fault = (request, reply) -> reply.set(429, "Retry-After", wait);
      readFails(Kind.IO, DEFAULTS, "429, and asks to wait");
    }
  }

  @Test
  void waitsDoubleUpToALimit() throws IOException {
    var backoff = new Backoff(100);
    for (int retry = 0; retry < 100; retry++) {
      double longest = Math.min(100 * Math.pow(2, retry), 10_000);
      long wait = backoff.after(new Setback("busy")).toMillis();
      assertTrue(longest / 2 <= wait && wait <= longest, wait + " ms before retry " + retry);
    }
  }

  @Test
  void silenceTimesOutBeforeAndWithinAReply() {
    for (int sent : new int[] {-1, 1000}) {
      server.fault = (request, reply) -> reply.breakOff(sent, Then.STALL);
      readFails(Kind.IO, DEFAULTS.timeout(Duration.ofMillis(200)), "timed out", "200 ms (tried");
    }
  }

  /** Starts a call, stops it once the server has stalled, and sees a connection dropped. */
  private void expectStopped(Kind kind, Callable<?> call, Stopper stopper) throws Exception {
    var task = new FutureTask<>(call);
    var thread = new Thread(task);
    thread.start();
    server.stalled.acquire();
    stopper.stop(thread);
    Throwable thrown = assertThrows(ExecutionException.class, task::get).getCause();
    assertEquals(kind, assertInstanceOf(H5Exception.class, thrown).kind(), thrown.toString());
    server.dropped.acquire();
  }

  private interface Stopper {
    void stop(Thread reader) throws IOException;
  }

  @Test
  void anInterruptEndsTheOpening() throws Exception {
    server.fault = (request, reply) -> reply.breakOff(-1, Then.STALL);
    expectStopped(Kind.CANCELLED, () -> H5File.open(url, DEFAULTS), Thread::interrupt);
  }

  @Test
  void anInterruptEndsAStalledRead() throws Exception {
    try (H5File file = H5File.open(url, DEFAULTS)) {
      H5Matrix matrix = file.matrix("/data");
      server.fault = (request, reply) -> reply.breakOff(1000, Then.STALL);
      expectStopped(Kind.CANCELLED, matrix::readDense, Thread::interrupt);
      server.fault = (request, reply) -> {};
      Expect.matrix(CELLS, matrix.readDense());
    }
  }

  @Test
  void anInterruptEndsARefresh() throws Exception {
    H5File file = H5File.open(url, DEFAULTS);
    server.fault = (request, reply) -> reply.breakOff(-1, Then.STALL);
    Callable<Void> refresh =
        () -> {
          // The request that opens a file of the store is dropped only by closing.
          try (file) {
            file.refresh();
            return null;
          }
        };
    expectStopped(Kind.CANCELLED, refresh, Thread::interrupt);
  }

  @Test
  void aListenerEndsAStalledRead() throws Exception {
    try (H5File file = H5File.open(url, DEFAULTS)) {
      var proceeds = new AtomicBoolean(true);
      H5Matrix matrix = file.matrix("/data").progress((done, total) -> proceeds.get());
      server.fault = (request, reply) -> reply.breakOff(-1, Then.STALL);
      expectStopped(Kind.CANCELLED, matrix::readDense, reader -> proceeds.set(false));
    }
  }

  @Test
  void closingEndsAStalledRead() throws Exception {
    H5File file = H5File.open(url, DEFAULTS);
    H5Matrix matrix = file.matrix("/data");
    server.fault = (request, reply) -> reply.breakOff(1000, Then.STALL);
    expectStopped(Kind.CLOSED, matrix::readDense, reader -> file.close());
  }

  @Test
  void anInterruptEndsTheWaitBeforeARetry() throws Exception {
    var task = new FutureTask<>(() -> H5File.open(url, DEFAULTS));
    var thread = new Thread(task);
    var refusals = new AtomicInteger();
    server.fault =
        (request, reply) -> {
          reply.set(503, "Retry-After", "60", "Connection", "close");
          reply.breakOff(0, Then.STALL);
          refusals.incrementAndGet();
        };
    thread.start();
    // The client closes the connection once it has the whole reply.
    server.dropped.acquire();
    thread.interrupt();
    Throwable thrown = assertThrows(ExecutionException.class, task::get).getCause();
    assertEquals(Kind.CANCELLED, assertInstanceOf(H5Exception.class, thrown).kind());
    assertEquals(1, refusals.get());
  }

  @Test
  void aReplacedFileIsStaleUntilItIsRefreshed() throws IOException {
    List<BiConsumer<Request, Reply>> versions =
        List.of(
            (request, reply) -> {},
            (request, reply) -> reply.headers.computeIfPresent("ETag", (name, tag) -> "W/" + tag),
            (request, reply) -> {
              boolean isFirst = server.files.get("/in.h5") == content;
              reply.headers.remove("ETag");
              reply.headers.put(
                  "Last-Modified", "Mon, 01 Jun 2020 00:00:0" + (isFirst ? 0 : 1) + " GMT");
            });
    for (BiConsumer<Request, Reply> version : versions) {
      server.fault = version;
      server.files.put("/in.h5", content);
      try (H5File file = H5File.open(url, DEFAULTS)) {
        H5Matrix old = file.matrix("/data");
        server.files.put("/in.h5", otherContent);
        fails(Kind.STALE, old::readDense, "/in.h5: /data", "replaced");
        file.refresh();
        Expect.matrix(OTHER_CELLS, file.matrix("/data").readDense());
        fails(Kind.STALE, old::readDense);
      }
    }
    assertTrue(server.requests.stream().allMatch(request -> request.target().endsWith(SECRET)));
  }

  @Test
  void withoutAVersionAnotherLengthOrADeletionIsNoticed() throws IOException {
    server.fault = (request, reply) -> reply.headers.remove("ETag");
    try (H5File file = H5File.open(url, DEFAULTS)) {
      H5Matrix matrix = file.matrix("/data");
      for (byte[] next : List.of(Arrays.copyOf(otherContent, content.length + 1), small)) {
        server.files.put("/in.h5", next);
        fails(Kind.STALE, matrix::readDense);
      }
      server.files.clear();
      fails(Kind.STALE, matrix::readDense, "deleted");
      fails(Kind.FILE_NOT_FOUND, file::refresh, "/in.h5");
      server.files.put("/in.h5", content);
      Expect.matrix(CELLS, file.matrix("/data").readDense());
    }
  }

  @Test
  void aServerThatIgnoresRangesServesOnlySmallFiles() throws IOException {
    for (boolean tellsLength : new boolean[] {true, false}) {
      server.fault =
          (request, reply) -> {
            reply.set(200, server.files.get("/in.h5"));
            if (!tellsLength) {
              reply.headers.remove("Content-Length");
              reply.headers.put("Connection", "close");
              reply.breakOff(reply.body.length, Then.CLOSE);
            }
          };
      server.files.put("/in.h5", content);
      readFails(Kind.IO, DEFAULTS, "ignores Range requests", "download it");
      server.files.put("/in.h5", small);
      Expect.matrix(corner(), read(url, DEFAULTS));
    }
  }

  @Test
  void repliesThatAreNotTheBytesAreRefused() {
    server.fault = (request, reply) -> reply.headers.put("Content-Encoding", "gzip");
    readFails(Kind.IO, DEFAULTS, "compresses its replies (gzip)");
    server.fault = (request, reply) -> reply.headers.put("Content-Range", "bytes 1-65536/99999");
    readFails(Kind.IO, DEFAULTS, "another range");
    server.fault = (request, reply) -> reply.headers.remove("Content-Range");
    readFails(Kind.IO, DEFAULTS, "Content-Range");
    server.fault = (request, reply) -> reply.headers.put("Content-Length", SECRET);
    readFails(Kind.IO, DEFAULTS.retries(0));
    server.fault = (request, reply) -> reply.set(200, "Content-Length", SECRET);
    readFails(Kind.IO, DEFAULTS.retries(0));
    server.fault = (request, reply) -> {};
    server.files.put("/in.h5", new byte[0]);
    readFails(Kind.NOT_HDF5, DEFAULTS);
  }

  @Test
  void credentialsFollowARedirectOnlyOnTheSameServer() throws IOException {
    OpenOptions options = DEFAULTS.header("X-Token", SECRET);
    try (var other = new WebServer()) {
      other.files.put("/blob", content);
      server.fault =
          (request, reply) -> {
            String next = request.path().equals("/in.h5") ? "moved.h5" : other.uri("/blob") + "";
            reply.set(302, "Location", next);
          };
      Expect.matrix(CELLS, read(url, options));
      assertEquals(2, server.requests.size());
      assertEquals(SECRET, server.requests.get(1).headers().get("x-token"));
      for (Request request : other.requests) {
        assertFalse(request.toString().contains(SECRET), request.toString());
        assertNull(request.headers().get("authorization"));
      }
    }
  }

  @Test
  void aRedirectThatHasExpiredIsAskedForAgain() throws IOException {
    var ticket = new AtomicInteger();
    server.files.put("/blob", content);
    server.fault =
        (request, reply) -> {
          String valid = "/blob?" + SECRET + ticket.get();
          if (request.path().equals("/in.h5")) {
            reply.set(307, "Location", valid);
          } else if (!request.target().equals(valid)) {
            reply.set(403);
          }
        };
    try (H5File file = H5File.open(url, DEFAULTS)) {
      ticket.incrementAndGet();
      Expect.matrix(CELLS, file.matrix("/data").readDense());
      server.files.put("/blob", otherContent);
      fails(Kind.STALE, file.matrix("/data")::readDense);
    }
  }

  @Test
  void aMirrorThatHasGoneDownIsLeft() throws IOException {
    server.files.put("/mirror", content);
    server.fault =
        (request, reply) -> {
          if (request.path().equals("/in.h5")) {
            reply.set(307, "Location", "/mirror");
          }
        };
    try (H5File file = H5File.open(url, DEFAULTS)) {
      server.fault =
          (request, reply) -> {
            if (request.path().equals("/mirror")) {
              reply.breakOff(-1, Then.RESET);
            }
          };
      Expect.matrix(CELLS, file.matrix("/data").readDense());
    }
  }

  @Test
  void anEmptyReplyEndsAFileOfUnknownLength() {
    var isFirst = new AtomicBoolean(true);
    server.fault =
        (request, reply) -> {
          if (isFirst.getAndSet(false)) {
            reply.set(206, "Content-Range", "bytes 0-9/*");
          } else {
            reply.set(200);
          }
        };
    readFails(Kind.NOT_HDF5, DEFAULTS);
  }

  @Test
  void badRedirectsAreRefused() {
    server.fault = (request, reply) -> reply.set(301, "Location", "?" + SECRET);
    readFails(Kind.IO, DEFAULTS, "redirects more than 10 times");
    for (String location : List.of(folder.resolve("a.h5").toUri() + "", "%" + SECRET)) {
      server.fault = (request, reply) -> reply.set(302, "Location", location);
      readFails(Kind.IO, DEFAULTS, "no valid http or https URL");
    }
  }

  /** This only judges the header, and sends nothing. */
  @Test
  void noRedirectLeadsToALinkLocalAddress() {
    WebAddress from = WebAddress.of(url).orElseThrow();
    for (String location : List.of("http://169.254.0.1/", "//[FE80::1]/")) {
      Executable judge = () -> HttpSource.redirected(from, Optional.of(location));
      Expect.mentions(assertThrows(SourceFailure.class, judge).getMessage(), "link-local");
    }
  }

  @Test
  void httpsNeedsTrustAndIsNeverLeft() throws Exception {
    SSLContext before = SSLContext.getDefault();
    SSLContext context = selfSigned();
    try (var secure = new WebServer(context.getServerSocketFactory())) {
      secure.files.put("/in.h5", content);
      url = withSecrets(secure);
      readFails(Kind.IO, DEFAULTS, "certificate");
      assertEquals(List.of(), secure.requests);

      SSLContext.setDefault(context);
      try (H5File file = H5File.open(url, DEFAULTS)) {
        H5Matrix rows = file.matrix("/data").slice(100, 200, 0, 600);
        Expect.matrix(CELLS.slice(100, 200, 0, 600), rows.readDense());
      }
      secure.fault = (request, reply) -> reply.set(302, "Location", server.uri("/in.h5") + "");
      readFails(Kind.IO, DEFAULTS, "from https to http");
      assertEquals(List.of(), server.requests);
    } finally {
      SSLContext.setDefault(before);
    }
  }

  private static SSLContext selfSigned() throws Exception {
    Path file = folder.resolve("keys.p12");
    List<String> keytool = Programs.quickJava("-m", "java.base/sun.security.tools.keytool.Main");
    String arguments = "-genkeypair -keyalg EC -dname CN=test -ext SAN=ip:127.0.0.1 -storepass";
    keytool.addAll(List.of(arguments.split(" ")));
    keytool.addAll(List.of("password", "-keystore", file.toString()));
    Programs.run(keytool);
    KeyStore store = KeyStore.getInstance(file.toFile(), "password".toCharArray());
    var keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
    keys.init(store, "password".toCharArray());
    var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    trust.init(store);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
    return context;
  }

  @Test
  void badUrlsAndOptionsAreRefusedWithoutBeingShown() throws IOException {
    Expect.matrix(corner(), read(folder.resolve("c.h5").toUri(), DEFAULTS));
    fails(Kind.UNSUPPORTED, () -> read(URI.create("s3://me:" + SECRET + "@b/k"), DEFAULTS), "NIO");
    for (String text :
        List.of("http://me:" + SECRET + "/x@/", "http:" + SECRET, "file:/a?" + SECRET)) {
      fails(Kind.INVALID_ARGUMENT, () -> read(URI.create(text), DEFAULTS));
    }
    for (String[] header :
        new String[][] {{"Range", SECRET}, {"A: " + SECRET, ""}, {"A", SECRET + "\n"}}) {
      var refusal =
          assertThrows(IllegalArgumentException.class, () -> DEFAULTS.header(header[0], header[1]));
      assertFalse(refusal.getMessage().contains(SECRET));
    }
    Expect.illegal(() -> DEFAULTS.timeout(Duration.ZERO), "timeout");
    Expect.illegal(() -> DEFAULTS.retries(-1), "retries");
  }

  /** Leaves a read waiting for the server, on a daemon thread, and the file open. */
  static final class Abandons {
    public static void main(String[] args) throws Exception {
      var server = new WebServer();
      server.files.put("/in.h5", Files.readAllBytes(Path.of(args[0])));
      OpenOptions patient = OpenOptions.defaults().timeout(Duration.ofDays(1));
      H5Matrix matrix = H5File.open(server.uri("/in.h5"), patient).matrix("/data");
      server.fault = (request, reply) -> reply.breakOff(-1, Then.STALL);
      var reader = new Thread(new FutureTask<>(matrix::readDense));
      reader.setDaemon(true);
      reader.start();
      server.stalled.acquire();
      System.out.println("ending");
    }
  }

  @Test
  void aWaitingRequestDoesNotKeepTheJvmAlive() throws IOException {
    List<String> quick = List.of(Programs.QUICK_JVM.split(" "));
    assertEquals("ending", Programs.java(quick, Abandons.class, folder.resolve("a.h5") + ""));
  }

  static final class WithoutModule {
    public static void main(String[] args) throws IOException {
      try (H5File file = H5File.open(Path.of(args[0]).toUri(), OpenOptions.defaults().retries(1))) {
        System.out.println(file.matrix().readDense().rows());
        H5File.open(URI.create(args[1])).close();
      } catch (H5Exception e) {
        System.out.println(e.kind() + " " + e.getMessage());
      }
    }
  }

  @Test
  void onlyUrlsNeedTheModuleOfTheClient() throws IOException {
    List<String> options = List.of((Programs.QUICK_JVM + " --limit-modules java.base").split(" "));
    String output =
        Programs.java(options, WithoutModule.class, folder.resolve("c.h5") + "", url + "");
    Expect.mentions(output, "10\nUNAVAILABLE", "java.net.http");
  }
}
