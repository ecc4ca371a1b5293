package io.h5matrix;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.h5matrix.H5Exception.Kind;
import java.net.URI;
import java.util.Base64;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * What a file that was opened by its URL shares with the files that it leads to, and with its later
 * versions: the server, the credentials, and the reads that closing it ends.
 */
final class WebSession {
  final WebAddress address;
  final HttpOptions options;

  private final Set<PendingRead> running = new HashSet<>();
  private boolean isClosed;

  WebSession(URI uri, HttpOptions given) throws H5Exception {
    // No part of an invalid URL is shown, since a password may have ended up in any of them.
    address =
        WebAddress.of(uri)
            .orElseThrow(
                () -> new H5Exception(Kind.INVALID_ARGUMENT, "the URL has no valid host and port"));
    if (ModuleLayer.boot().findModule("java.net.http").isEmpty()) {
      throw new H5Exception(
          Kind.UNAVAILABLE,
          address + ": URLs need the module java.net.http; add it with --add-modules");
    }
    String user = uri.getUserInfo();
    if (user == null || given.headers().containsKey("authorization")) {
      options = given;
    } else {
      byte[] pair = (user.contains(":") ? user : user + ":").getBytes(UTF_8);
      options =
          given.withHeader("Authorization", "Basic " + Base64.getEncoder().encodeToString(pair));
    }
  }

  /** The caller's headers are meant for the caller's server, wherever that redirects to. */
  Map<String, String> headersFor(WebAddress target) {
    return target.origin().equals(address.origin()) ? options.headers() : Map.of();
  }

  synchronized void enter(PendingRead read) throws SourceFailure {
    if (isClosed) {
      throw closed();
    }
    running.add(read);
  }

  synchronized void leave(PendingRead read) {
    running.remove(read);
  }

  /** Ends the reads that are running, which could otherwise wait for a server for minutes. */
  synchronized void close() {
    isClosed = true;
    running.forEach(read -> read.stop(closed()));
  }

  private static SourceFailure closed() {
    return new SourceFailure(Kind.CLOSED, "the file is closed");
  }
}
