package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.io.UncheckedIOException;
import java.net.ProxySelector;
import java.net.URI;
import java.net.http.HttpClient;
import java.security.NoSuchAlgorithmException;
import javax.net.ssl.SSLContext;

/**
 * Keeps the client that all files of one scheme share, so that its connections outlast them. Its
 * threads are daemons, and end once it is unreachable.
 */
final class HttpClients {
  private static final HttpClients PLAIN = new HttpClients(false);
  private static final HttpClients SECURE = new HttpClients(true);

  private final boolean isSecure;
  private HttpClient shared;
  private ProxySelector sharedProxies;

  private HttpClients(boolean isSecure) {
    this.isSecure = isSecure;
  }

  static HttpClients of(URI uri) {
    return uri.getScheme().equals("https") ? SECURE : PLAIN;
  }

  /** The client follows the JVM's present defaults for trust and proxies. */
  synchronized HttpClient get() throws SourceFailure {
    try {
      SSLContext trust = SSLContext.getDefault();
      ProxySelector proxies = ProxySelector.getDefault();
      if (shared == null || shared.sslContext() != trust || sharedProxies != proxies) {
        // HTTP/2 would send all requests over one connection, and stores limit the speed of each.
        HttpClient.Builder builder = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1);
        // Plain bytes are only copied, which costs less than handing them to another thread.
        shared = (isSecure ? builder : builder.executor(Runnable::run)).build();
        sharedProxies = proxies;
      }
      return shared;
    } catch (NoSuchAlgorithmException | UncheckedIOException e) {
      throw new SourceFailure(Kind.IO, "the JDK's HTTP client cannot start: " + e, e);
    }
  }

  /**
   * After a timeout the idle connections may be dead too, as when a firewall has forgotten them.
   */
  synchronized void distrust(HttpClient client) {
    shared = shared == client ? null : shared;
  }
}
