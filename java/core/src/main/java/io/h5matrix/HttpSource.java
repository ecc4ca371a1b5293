package io.h5matrix;

import io.h5matrix.Backoff.Setback;
import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.ResponseInfo;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Optional;
import java.util.Set;

/**
 * One version of a file on a web server. It sends only GET, which is all that a presigned URL
 * allows.
 */
final class HttpSource implements DirectSource {
  private static final int REQUESTS_IN_FLIGHT = 64;

  /** The first page of metadata, which the request that learns the length brings along. */
  private static final int FIRST_BYTES = 64 << 10;

  /** A try that brings this much before it breaks off starts the count of retries anew. */
  private static final int HEADWAY_BYTES = 64 << 10;

  private static final int MOST_REDIRECTS = 10;
  private static final Set<Integer> REDIRECTS = Set.of(301, 302, 303, 307, 308);

  private final WebSession session;
  private final WebAddress address;

  /** Where the last bytes came from. Asking there saves the round trip of a redirect. */
  private volatile WebAddress lastServer;

  /** The first reply, with which all later ones must agree. It is set while the file is opened. */
  private volatile HttpReply pinned;

  private volatile byte[] start = {};

  private HttpSource(WebSession session, WebAddress address) {
    this.session = session;
    this.address = address;
    lastServer = address;
  }

  static H5Source open(WebSession session, WebAddress address) throws IOException {
    var source = new HttpSource(session, address);
    ByteBuffer first = ByteBuffer.allocate(FIRST_BYTES);
    source.read(0, first, new PendingRead());
    source.start = Arrays.copyOf(first.array(), first.position());
    return source;
  }

  @Override
  public long size() {
    return pinned == null ? -1 : pinned.size();
  }

  @Override
  public boolean isPinned() {
    return true;
  }

  @Override
  public int requestsInFlight() {
    return REQUESTS_IN_FLIGHT;
  }

  @Override
  public Optional<String> pathInStore() {
    return Optional.of(address.path());
  }

  @Override
  public H5Source openInStore(String path) throws IOException {
    return open(session, session.address.withPath(path));
  }

  @Override
  public void read(long position, ByteBuffer target, PendingRead pending) throws IOException {
    long shift = position - target.position();
    if (position < start.length) {
      target.put(
          start, (int) position, (int) Math.min(target.remaining(), start.length - position));
    }
    session.enter(pending);
    try {
      var backoff = new Backoff(session.options.retries());
      boolean hasFailed = false;
      while (target.hasRemaining() && (size() < 0 || shift + target.position() < size())) {
        int before = target.position();
        try {
          // A redirect may have led to a mirror that has gone down since.
          if (!tryOnce(hasFailed ? address : lastServer, shift + before, target, pending)) {
            return;
          }
        } catch (Setback setback) {
          hasFailed = true;
          if (target.position() - before >= HEADWAY_BYTES) {
            backoff = new Backoff(session.options.retries());
          }
          pending.sleep(backoff.after(setback).toNanos());
        }
      }
    } finally {
      session.leave(pending);
    }
  }

  /**
   * Adds at least one byte to the target, or gives false at the end of the file. After a setback,
   * the bytes that did arrive stay.
   */
  private boolean tryOnce(WebAddress first, long position, ByteBuffer target, PendingRead pending)
      throws Setback, SourceFailure {
    WebAddress server = first;
    int before = target.position();
    for (int redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
      HttpRequest request = request(server, position, target.remaining());
      ResponseInfo head;
      try (var exchange = HttpExchange.start(request, target, session.options.timeout(), pending)) {
        head = exchange.awaitHead();
        if (head.statusCode() == 200 || head.statusCode() == 206) {
          receive(exchange, head, position, target);
          lastServer = server;
          return target.position() > before;
        }
        skipBody(exchange);
      }
      int status = head.statusCode();
      boolean wasRemembered = redirects == 0 && !server.equals(address);
      if (REDIRECTS.contains(status)) {
        server = redirected(server, head.headers().firstValue("Location"));
      } else if (status == 408
          || status == 429
          || status >= 500 && status != 501 && status != 505) {
        throw Setback.withRetryAfter(
            answered(status), head.headers().firstValue("Retry-After").orElse(""));
      } else if (status == 416 && size() < 0) {
        pinned = position == 0 && pinned == null ? new HttpReply(0, 0, 0, "", "") : pinned;
        return false;
      } else if (wasRemembered) {
        // A redirect often leads to a signed URL, which expires.
        server = address;
      } else {
        throw refusal(status);
      }
    }
    throw new SourceFailure(Kind.IO, "the server redirects more than " + MOST_REDIRECTS + " times");
  }

  private HttpRequest request(WebAddress server, long position, int length) throws SourceFailure {
    long end = size() < 0 ? position + length : Math.min(position + length, size());
    try {
      HttpRequest.Builder request = HttpRequest.newBuilder(server.uri());
      session.headersFor(server).forEach(request::header);
      // A server that only redirects may have tags of its own.
      if (pinned != null && pinned.hasStrongTag() && server.equals(lastServer)) {
        request.header("If-Match", pinned.tag());
      }
      return request
          .header("Range", "bytes=" + position + "-" + (end - 1))
          .header("Accept-Encoding", "identity")
          .build();
    } catch (IllegalArgumentException e) {
      // Its message would quote the URL or the header.
      throw new SourceFailure(
          Kind.INVALID_ARGUMENT, "the JDK's client refuses the URL or a header");
    }
  }

  private void receive(HttpExchange exchange, ResponseInfo head, long position, ByteBuffer target)
      throws Setback, SourceFailure {
    HttpReply reply = HttpReply.of(head.statusCode(), head.headers());
    if (pinned != null && !pinned.isSameVersion(reply)) {
      throw SourceFailure.replaced();
    }
    if (head.statusCode() == 200 && (position > 0 || reply.length() > target.remaining())) {
      throw ignoresRanges();
    } else if (reply.start() != position) {
      throw new SourceFailure(Kind.IO, "the server sent another range than was asked for");
    }
    if (reply.length() < 0) {
      exchange.awaitBody();
      if (exchange.hasMore()) {
        throw ignoresRanges();
      }
      int size = exchange.received();
      reply = new HttpReply(0, size, size, reply.tag(), reply.modified());
      if (pinned != null && !pinned.isSameVersion(reply)) {
        throw SourceFailure.replaced();
      }
    }
    pinned = pinned == null ? reply : pinned;

    int expected = (int) Math.min(reply.length(), target.remaining());
    try {
      exchange.awaitBody();
      if (exchange.received() < expected) {
        throw new Setback("the reply ends early");
      }
    } finally {
      target.position(target.position() + Math.min(exchange.received(), expected));
    }
  }

  private static void skipBody(HttpExchange exchange) throws SourceFailure {
    try {
      exchange.awaitBody();
    } catch (Setback ignored) {
      // The status says all that is needed.
    }
  }

  static WebAddress redirected(WebAddress from, Optional<String> location) throws SourceFailure {
    Optional<WebAddress> to = location.flatMap(from::follow);
    if (to.isEmpty()) {
      throw new SourceFailure(Kind.IO, "the server redirects to no valid http or https URL");
    } else if (from.isSecure() && !to.get().isSecure()) {
      throw new SourceFailure(Kind.IO, "the server redirects from https to http, which is refused");
    } else if (to.get().isLinkLocal() && !to.get().host().equals(from.host())) {
      // Clouds have their metadata services there.
      throw new SourceFailure(Kind.IO, "the server redirects to a link-local address");
    }
    return to.get();
  }

  private SourceFailure refusal(int status) {
    boolean isMissing = status == 404 || status == 410;
    if (pinned != null && (isMissing || status == 412 || status == 416)) {
      return SourceFailure.replaced();
    }
    return isMissing
        ? new SourceFailure(Kind.FILE_NOT_FOUND, "no such file: " + answered(status))
        : new SourceFailure(Kind.IO, answered(status));
  }

  private static String answered(int status) {
    String hint =
        status == 401 || status == 403 ? " (are the credentials missing or expired?)" : "";
    return "the server answered " + status + hint;
  }

  private static SourceFailure ignoresRanges() {
    return HttpReply.cannotBeReadInPlace("the server ignores Range requests");
  }
}
