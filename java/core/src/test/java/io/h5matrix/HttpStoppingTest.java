package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.h5matrix.H5Exception.Kind;
import io.h5matrix.WebServer.Then;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** A call that waits for a web server can be ended. */
class HttpStoppingTest extends HttpFixture {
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
}
