package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.H5Exception.Kind;
import io.h5matrix.WebServer.Reply;
import io.h5matrix.WebServer.Request;
import io.h5matrix.WebServer.Then;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;

/** What is asked of a web server, and which replies are taken as the bytes of one file. */
class HttpTest extends HttpFixture {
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
