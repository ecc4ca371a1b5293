package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.h5matrix.H5Exception.Kind;
import io.h5matrix.WebServer.Request;
import io.h5matrix.WebServer.Then;
import java.io.IOException;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** Where a redirect may lead, and what goes along. */
class HttpRedirectsTest extends HttpFixture {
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
}
