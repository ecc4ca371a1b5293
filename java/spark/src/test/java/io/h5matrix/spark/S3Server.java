package io.h5matrix.spark;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.h5matrix.hadoop.Minio;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * As much of S3 as Hadoop's S3A client needs for small files, on loopback. Unlike a real server, it
 * lets a test count, hold up and deny requests.
 */
final class S3Server implements AutoCloseable {
  private static final String BUCKET = "bucket";

  private record Stored(byte[] bytes, Instant modified, String etag) {}

  /** A request that changes an object. The action is PUT, COPY or DELETE. */
  record Change(String action, String key) {}

  private final NavigableMap<String, Stored> objects = new ConcurrentSkipListMap<>();
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final HttpServer server;

  final AtomicLong bytesCopied = new AtomicLong();

  /** Sees each change before it is made, and may deny it. */
  volatile Predicate<Change> allows = change -> true;

  /** Sees the length of each GET of an object before it is answered, and 0 for a HEAD. */
  volatile LongConsumer beforeRead = length -> {};

  S3Server() throws IOException {
    // Otherwise each small answer waits for a delayed acknowledgement.
    System.setProperty("sun.net.httpserver.nodelay", "true");
    server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    server.createContext("/" + BUCKET, this::serve);
    server.setExecutor(threads);
    server.start();
  }

  static String uri(String key) {
    return "s3a://" + BUCKET + "/" + key;
  }

  /** Hadoop's settings for a client that talks to this server and to nothing else. */
  Map<String, String> settings() {
    return Minio.settings(BUCKET, "http://127.0.0.1:" + server.getAddress().getPort());
  }

  /** The objects whose keys start with the prefix, without the markers of empty folders. */
  NavigableMap<String, byte[]> files(String prefix) {
    NavigableMap<String, byte[]> files = new ConcurrentSkipListMap<>();
    withPrefix(prefix).forEach((key, stored) -> files.put(key, stored.bytes));
    files.keySet().removeIf(key -> key.endsWith("/"));
    return files;
  }

  /** Changes an object's bytes, but not its time. */
  void changeWithinTheSecond(String key, byte[] bytes) {
    objects.put(key, new Stored(bytes, objects.get(key).modified, md5(bytes)));
  }

  void clear() {
    allows = change -> true;
    beforeRead = length -> {};
    objects.clear();
    bytesCopied.set(0);
  }

  private Map<String, Stored> withPrefix(String prefix) {
    return objects.subMap(prefix, prefix + Character.MAX_VALUE);
  }

  private void serve(HttpExchange request) throws IOException {
    try (request) {
      String key = keyOf(request.getRequestURI().getPath());
      byte[] body = request.getRequestBody().readAllBytes();
      switch (request.getRequestMethod()) {
        case "PUT" -> put(request, key, body);
        case "DELETE" -> answer(request, delete(key) ? 204 : 403, "");
        case "POST" -> deleteAll(request, new String(body, UTF_8));
        default -> {
          if (key.isEmpty()) {
            list(request);
          } else {
            get(request, objects.get(key));
          }
        }
      }
    }
  }

  private static String keyOf(String path) {
    return path.replaceFirst("^/?" + BUCKET + "/?", "");
  }

  private void put(HttpExchange request, String key, byte[] body) throws IOException {
    String source = request.getRequestHeaders().getFirst("x-amz-copy-source");
    Stored original = source == null ? null : objects.get(keyOf(URLDecoder.decode(source, UTF_8)));
    if (source != null && original == null) {
      answer(request, 404, "<Error><Code>NoSuchKey</Code></Error>");
      return;
    }
    if (!allows.test(new Change(source == null ? "PUT" : "COPY", key))) {
      answer(request, 403, "<Error><Code>AccessDenied</Code></Error>");
      return;
    }
    byte[] bytes = source == null ? withoutSignatures(request, body) : original.bytes;
    var stored = new Stored(bytes, Instant.now().truncatedTo(ChronoUnit.MILLIS), md5(bytes));
    objects.put(key, stored);
    bytesCopied.addAndGet(source == null ? 0 : bytes.length);
    request.getResponseHeaders().set("ETag", stored.etag);
    String result = "<CopyObjectResult>" + describe(stored) + "</CopyObjectResult>";
    answer(request, 200, source == null ? "" : result);
  }

  /** Over plain HTTP, the client sends its bytes in chunks that each start with a signature. */
  private static byte[] withoutSignatures(HttpExchange request, byte[] body) {
    if (!request.getRequestHeaders().containsKey("x-amz-decoded-content-length")) {
      return body;
    }
    String text = new String(body, ISO_8859_1);
    var bytes = new ByteArrayOutputStream();
    for (int at = 0; at < body.length; ) {
      int length = Integer.parseInt(text.substring(at, text.indexOf(';', at)), 16);
      int start = text.indexOf('\n', at) + 1;
      bytes.write(body, start, length);
      at = start + length + "\r\n".length();
    }
    return bytes.toByteArray();
  }

  private boolean delete(String key) {
    boolean allowed = allows.test(new Change("DELETE", key));
    if (allowed) {
      objects.remove(key);
    }
    return allowed;
  }

  private void deleteAll(HttpExchange request, String keys) throws IOException {
    var result = new StringBuilder("<DeleteResult>");
    for (var found : Pattern.compile("<Key>(.*?)</Key>").matcher(keys).results().toList()) {
      if (!delete(found.group(1))) {
        result.append("<Error>" + found.group() + "<Code>AccessDenied</Code></Error>");
      }
    }
    answer(request, 200, result + "</DeleteResult>");
  }

  private void list(HttpExchange request) throws IOException {
    Map<String, String> query = new HashMap<>();
    for (String pair : request.getRequestURI().getRawQuery().split("&")) {
      String[] sides = pair.split("=", 2);
      query.put(sides[0], URLDecoder.decode(sides[1], UTF_8));
    }
    String prefix = query.getOrDefault("prefix", "");
    var result = new StringBuilder("<ListBucketResult><IsTruncated>false</IsTruncated>");
    Set<String> folders = new TreeSet<>();
    withPrefix(prefix)
        .forEach(
            (key, stored) -> {
              int slash = query.containsKey("delimiter") ? key.indexOf('/', prefix.length()) : -1;
              if (slash >= 0) {
                folders.add(key.substring(0, slash + 1));
              } else {
                result.append(
                    "<Contents><Key>%s</Key><Size>%d</Size>%s</Contents>"
                        .formatted(key, stored.bytes.length, describe(stored)));
              }
            });
    for (String folder : folders) {
      result.append("<CommonPrefixes><Prefix>" + folder + "</Prefix></CommonPrefixes>");
    }
    answer(request, 200, result + "</ListBucketResult>");
  }

  private static String describe(Stored stored) {
    return "<ETag>%s</ETag><LastModified>%s</LastModified>".formatted(stored.etag, stored.modified);
  }

  private void get(HttpExchange request, Stored stored) throws IOException {
    if (stored == null) {
      answer(request, 404, "");
      return;
    }
    var headers = request.getResponseHeaders();
    headers.set("ETag", stored.etag);
    var httpDate = DateTimeFormatter.RFC_1123_DATE_TIME.withZone(ZoneOffset.UTC);
    headers.set("Last-Modified", httpDate.format(stored.modified));
    if (request.getRequestMethod().equals("HEAD")) {
      beforeRead.accept(0);
      headers.set("Content-Length", Integer.toString(stored.bytes.length));
      answer(request, 200, "");
      return;
    }
    String[] range = request.getRequestHeaders().getFirst("Range").split("[=-]");
    int start = Integer.parseInt(range[1]);
    int end = (int) Math.min(stored.bytes.length, Long.parseLong(range[2]) + 1);
    beforeRead.accept(end - start);
    answer(request, 206, Arrays.copyOfRange(stored.bytes, start, end));
  }

  private static void answer(HttpExchange request, int status, String body) throws IOException {
    answer(request, status, body.getBytes(UTF_8));
  }

  private static void answer(HttpExchange request, int status, byte[] body) throws IOException {
    request.sendResponseHeaders(status, body.length == 0 ? -1 : body.length);
    if (body.length > 0) {
      request.getResponseBody().write(body);
    }
  }

  private static String md5(byte[] bytes) {
    try {
      return '"' + HexFormat.of().formatHex(MessageDigest.getInstance("MD5").digest(bytes)) + '"';
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError(e);
    }
  }

  @Override
  public void close() {
    server.stop(0);
    threads.shutdownNow();
  }
}
