package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.h5matrix.H5Exception.Kind;
import io.h5matrix.WebServer.Reply;
import io.h5matrix.WebServer.Request;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** A web server with a file, for each test of URLs. The timeout only ends a hang. */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
abstract class HttpFixture {
  static final Cells CELLS = Cells.random(new Random(1), 1000, 600);
  static final Cells OTHER_CELLS = Cells.random(new Random(2), 1000, 600);
  static final String SECRET = "s3cr3t";
  static final OpenOptions DEFAULTS = OpenOptions.defaults().timeout(Duration.ofDays(1));

  @TempDir static Path folder;

  /** Both have the same length. */
  static byte[] content;

  static byte[] otherContent;
  static byte[] small;

  WebServer server;

  /** Has a secret in each place where a URL can have one. */
  URI url;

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

  static Cells corner() {
    return CELLS.slice(0, 10, 0, 10);
  }

  @BeforeEach
  void start() throws IOException {
    server = new WebServer();
    server.files.put("/in.h5", content);
    url = withSecrets(server);
  }

  static URI withSecrets(WebServer on) {
    String plain = on.uri("/in.h5?signature=" + SECRET + "#" + SECRET).toString();
    return URI.create(plain.replace("://", "://me:" + SECRET + "@"));
  }

  @AfterEach
  void stop() throws IOException {
    server.close();
  }

  static DenseArray read(URI from, OpenOptions options) throws IOException {
    try (H5File file = H5File.open(from, options)) {
      return file.matrix("/data").readDense();
    }
  }

  static void fails(Kind kind, Executable call, String... mentions) {
    var trace = new StringWriter();
    Expect.failure(kind, call, mentions).printStackTrace(new PrintWriter(trace));
    assertFalse(trace.toString().contains(SECRET), trace.toString());
  }

  void readFails(Kind kind, OpenOptions options, String... mentions) {
    fails(kind, () -> read(url, options), mentions);
  }

  /** Spoils the first request for each range, however much of its start has arrived. */
  void spoilOnce(BiConsumer<Request, Reply> fault) {
    Set<Integer> seen = ConcurrentHashMap.newKeySet();
    server.fault =
        (request, reply) -> {
          if (seen.add(request.range(true))) {
            fault.accept(request, reply);
          }
        };
  }
}
