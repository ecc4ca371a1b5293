package io.h5matrix.hadoop;

import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.h5matrix.Libhdf5;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;

/** A real S3 server on loopback, from tests/s3_server.py. Without MinIO, the test is skipped. */
public final class Minio implements AutoCloseable {
  private static final String BUCKET = "private";
  private static final String SCRIPTS = System.getProperty("test.scripts");

  private final Process server;
  private final String endpoint;

  public Minio() throws IOException {
    server =
        new ProcessBuilder(System.getenv("H5MATRIX_PYTHON"), SCRIPTS + "/s3_server.py")
            .redirectErrorStream(true)
            .start();
    endpoint = String.valueOf(server.inputReader().readLine());
    assumeFalse(endpoint.startsWith("SKIPPED"), endpoint);
    assertTrue(
        endpoint.startsWith("http://127.0.0.1:"),
        () -> endpoint + server.inputReader().lines().collect(Collectors.joining("\n")));
  }

  public static String uri(String key) {
    return "s3a://" + BUCKET + "/" + key;
  }

  /** Hadoop's settings for this server's bucket. */
  public Map<String, String> settings() {
    return settings(BUCKET, endpoint);
  }

  /** With these, S3A uses fixed keys for the bucket, and talks to nothing but the endpoint. */
  public static Map<String, String> settings(String bucket, String endpoint) {
    String prefix = "fs.s3a.bucket." + bucket + ".";
    return Map.of(
        prefix + "endpoint", endpoint,
        prefix + "endpoint.region", "us-east-1",
        prefix + "path.style.access", "true",
        prefix + "connection.ssl.enabled", "false",
        prefix + "aws.credentials.provider",
            "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        prefix + "access.key", "h5matrix-test",
        prefix + "secret.key", "h5matrix-test-secret",
        prefix + "fast.upload.buffer", "array");
  }

  /**
   * Runs Python as {@link Libhdf5#script} does, with a client that is not Hadoop's: {@code put(key,
   * file)} uploads a file, and {@code get(key)} opens an object with h5py.
   */
  public String script(Path path, String code) throws IOException {
    String client =
        """
        import io, pathlib, s3_server, urllib.request
        server, direct = s3_server.Server(%d), urllib.request.build_opener(urllib.request.ProxyHandler({}))
        put = lambda key, file: server.put("%s", key, pathlib.Path(file).read_bytes())
        get = lambda key: h5py.File(io.BytesIO(direct.open(server.presigned("%<s", key)).read()))
        """;
    return Libhdf5.script(path, client.formatted(URI.create(endpoint).getPort(), BUCKET) + code);
  }

  @Override
  public void close() throws IOException {
    server.getOutputStream().close();
    server.onExit().join();
  }
}
