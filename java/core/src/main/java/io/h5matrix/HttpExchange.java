package io.h5matrix;

import io.h5matrix.Backoff.Setback;
import io.h5matrix.H5Exception.Kind;
import java.net.ConnectException;
import java.net.UnknownHostException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.ResponseInfo;
import java.nio.ByteBuffer;
import java.nio.channels.UnresolvedAddressException;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Flow;
import java.util.function.BooleanSupplier;
import javax.net.ssl.SSLException;

/**
 * One request and its reply, whose body the client's threads copy straight into a buffer. The JDK's
 * own timeout ends with the headers, so this keeps the time itself.
 *
 * <p>The state is guarded by the lock of the {@link PendingRead}. The buffer is written only under
 * that lock, and never after {@link #close}.
 */
final class HttpExchange implements HttpResponse.BodySubscriber<Void>, AutoCloseable {
  /** This much of an error page is read, since that keeps the connection usable. */
  private static final int LONGEST_IGNORED_BODY = 64 << 10;

  private final HttpClients clients;
  private final HttpClient client;
  private final PendingRead pending;
  private final ByteBuffer body;
  private final Duration timeout;
  private final CompletableFuture<Void> bodyEnd = new CompletableFuture<>();
  private CompletableFuture<?> reply;

  private Flow.Subscription subscription;
  private ResponseInfo head;
  private long lastHeard;
  private long ignored;
  private boolean hasMore;
  private boolean isComplete;
  private boolean isClosed;
  private Throwable failure;

  private HttpExchange(HttpClients clients, PendingRead pending, ByteBuffer body, Duration timeout)
      throws SourceFailure {
    this.clients = clients;
    client = clients.get();
    lastHeard = System.nanoTime();
    this.pending = pending;
    this.body = body;
    this.timeout = timeout;
  }

  /** Sends the request. The body goes to the rest of the target, whose position stays as it is. */
  static HttpExchange start(
      HttpRequest request, ByteBuffer target, Duration timeout, PendingRead pending)
      throws SourceFailure {
    pending.requireWanted();
    var exchange =
        new HttpExchange(HttpClients.of(request.uri()), pending, target.slice(), timeout);
    exchange.reply = exchange.client.sendAsync(request, exchange::onHead);
    exchange.reply.whenComplete(
        (response, thrown) -> {
          if (thrown != null) {
            exchange.onError(thrown);
          }
        });
    return exchange;
  }

  ResponseInfo awaitHead() throws Setback, SourceFailure {
    await(() -> head != null, "the server did not answer");
    return head;
  }

  /** Waits until the body has ended, or has filled the buffer and goes on. */
  void awaitBody() throws Setback, SourceFailure {
    await(() -> isComplete || hasMore, "the rest of the reply did not come");
  }

  /** How many bytes are in the buffer. */
  int received() {
    synchronized (pending) {
      return body.position();
    }
  }

  /** Whether the body is longer than the buffer. */
  boolean hasMore() {
    synchronized (pending) {
      return hasMore;
    }
  }

  private void await(BooleanSupplier isThere, String silence) throws Setback, SourceFailure {
    synchronized (pending) {
      pending.await(
          () -> isThere.getAsBoolean() || failure != null, () -> lastHeard + timeout.toNanos());
      if (isThere.getAsBoolean()) {
        return;
      } else if (failure != null) {
        throw describe(failure);
      }
    }
    clients.distrust(client);
    throw Setback.timeout("timed out: " + silence + " within " + timeout.toMillis() + " ms");
  }

  /** Only the messages of TLS are passed on. Others can quote the request or the reply. */
  private Setback describe(Throwable thrown) throws SourceFailure {
    String text = head == null ? "the connection broke before a reply" : "the reply ends early";
    for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
      if (cause instanceof UnresolvedAddressException || cause instanceof UnknownHostException) {
        throw new SourceFailure(Kind.IO, "the host is unknown");
      } else if (cause instanceof CertificateException) {
        throw new SourceFailure(
            Kind.IO, "the server's certificate is refused: " + cause.getMessage(), cause);
      } else if (cause instanceof SSLException) {
        text = "TLS failed: " + cause.getMessage();
      } else if (cause instanceof ConnectException) {
        text = "cannot connect to the server";
      }
    }
    return new Setback(text);
  }

  /** Drops the connection unless the reply is complete. */
  @Override
  public void close() {
    Flow.Subscription unfinished;
    synchronized (pending) {
      isClosed = true;
      if (isComplete) {
        return;
      }
      unfinished = subscription;
    }
    reply.cancel(true);
    if (unfinished != null) {
      unfinished.cancel();
    }
  }

  private HttpExchange onHead(ResponseInfo info) {
    announce(() -> head = info);
    return this;
  }

  @Override
  public void onSubscribe(Flow.Subscription given) {
    boolean isWanted;
    synchronized (pending) {
      subscription = given;
      isWanted = !isClosed;
    }
    if (isWanted) {
      given.request(Long.MAX_VALUE);
    } else {
      given.cancel();
    }
  }

  @Override
  public void onNext(List<ByteBuffer> parts) {
    synchronized (pending) {
      if (isClosed) {
        return;
      }
      lastHeard = System.nanoTime();
      boolean isData = head.statusCode() / 100 == 2;
      for (ByteBuffer part : parts) {
        int count = isData ? Math.min(part.remaining(), body.remaining()) : 0;
        ignored += part.remaining() - count;
        body.put(part.limit(part.position() + count));
      }
      if (ignored > (isData ? 0 : LONGEST_IGNORED_BODY)) {
        announce(() -> hasMore = true);
      }
    }
  }

  @Override
  public void onError(Throwable thrown) {
    announce(() -> failure = failure == null ? thrown : failure);
    bodyEnd.completeExceptionally(thrown);
  }

  @Override
  public void onComplete() {
    announce(() -> isComplete = true);
    bodyEnd.complete(null);
  }

  @Override
  public CompletionStage<Void> getBody() {
    return bodyEnd;
  }

  private void announce(Runnable change) {
    synchronized (pending) {
      change.run();
      lastHeard = System.nanoTime();
      pending.notifyAll();
    }
  }
}
