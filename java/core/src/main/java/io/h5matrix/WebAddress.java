package io.h5matrix;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/**
 * An {@code http} or {@code https} URL, without user info and fragment.
 *
 * @param host in lower case
 * @param port -1 for the scheme's own
 * @param rawPath percent-encoded, and never empty
 * @param rawQuery empty, or with its question mark; it may hold a signature, and is never shown
 */
record WebAddress(boolean isSecure, String host, int port, String rawPath, String rawQuery) {
  static boolean hasWebScheme(URI uri) {
    return "http".equalsIgnoreCase(uri.getScheme()) || "https".equalsIgnoreCase(uri.getScheme());
  }

  /** Gives nothing unless the URL has one of the two schemes, and a valid host and port. */
  static Optional<WebAddress> of(URI uri) {
    if (!hasWebScheme(uri) || uri.getHost() == null || uri.getPort() > 65535) {
      return Optional.empty();
    }
    boolean isSecure = "https".equalsIgnoreCase(uri.getScheme());
    return Optional.of(
        new WebAddress(
            isSecure,
            uri.getHost().toLowerCase(Locale.ROOT),
            uri.getPort() == (isSecure ? 443 : 80) ? -1 : uri.getPort(),
            uri.getRawPath().isEmpty() ? "/" : uri.getRawPath(),
            uri.getRawQuery() == null ? "" : "?" + uri.getRawQuery()));
  }

  String origin() {
    return (isSecure ? "https://" : "http://") + host + (port < 0 ? "" : ":" + port);
  }

  /** Judges only an address in its usual spelling, and resolves no name. */
  boolean isLinkLocal() {
    return host.matches("169\\.254\\.\\d+\\.\\d+|\\[fe[89ab]\\p{XDigit}:.*");
  }

  URI uri() {
    return URI.create(origin() + rawPath + rawQuery);
  }

  /** Where a {@code Location} header leads from here. */
  Optional<WebAddress> follow(String location) {
    // URI.resolve would drop the last part of the path before a lone query.
    String reference = (location.startsWith("?") ? origin() + rawPath : "") + location;
    try {
      return of(uri().resolve(new URI(reference.replace(" ", "%20"))));
    } catch (URISyntaxException e) {
      return Optional.empty();
    }
  }

  /** The path as plain text. */
  String path() {
    return decode(rawPath);
  }

  /** The file at a plain path on the same server. Only this file's own path keeps the query. */
  WebAddress withPath(String path) {
    if (path.equals(path())) {
      return this;
    }
    // The folder keeps the caller's spelling, which may matter to the server.
    String rawFolder = rawPath.substring(0, rawPath.lastIndexOf('/') + 1);
    String folder = decode(rawFolder);
    String raw =
        path.startsWith(folder)
            ? rawFolder + encode(path.substring(folder.length()))
            : encode(path);
    return new WebAddress(isSecure, host, port, raw, "");
  }

  /** An encoded slash stays encoded, since it does not separate folders. */
  private static String decode(String rawPath) {
    return eachPart(
        rawPath, part -> URLDecoder.decode(part.replace("+", "%2B"), UTF_8).replace("/", "%2F"));
  }

  private static String encode(String path) {
    return eachPart(path, part -> URLEncoder.encode(part, UTF_8).replace("+", "%20"));
  }

  private static String eachPart(String path, UnaryOperator<String> change) {
    return Arrays.stream(path.split("/", -1)).map(change).collect(Collectors.joining("/"));
  }

  /** The name in messages. */
  @Override
  public String toString() {
    return origin() + rawPath;
  }
}
