package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.Backoff.Setback;
import io.h5matrix.H5Exception.Kind;
import io.h5matrix.WebServer.Reply;
import io.h5matrix.WebServer.Request;
import io.h5matrix.WebServer.Then;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;

/** Which faults of a web server are tried again, and after how long. */
class HttpRetriesTest extends HttpFixture {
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
}
