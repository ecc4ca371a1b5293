package io.h5matrix;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.function.BiConsumer;
import javax.net.ServerSocketFactory;
import javax.net.ssl.SSLServerSocket;

/** Serves ranges of files on loopback, and lets a test spoil any reply. */
public final class WebServer implements Closeable {
  /** The headers' names are in lower case. */
  public record Request(String method, String target, Map<String, String> headers) {
    public String path() {
      return URI.create("http://server" + target).getPath();
    }

    /** The first or the last byte that is asked for. */
    public int range(boolean last) {
      return Integer.parseInt(headers.get("range").split("[=-]")[last ? 2 : 1]);
    }
  }

  /** What the server does once it has sent what it is going to. */
  public enum Then {
    GO_ON,
    CLOSE,
    RESET,
    STALL
  }

  /** The correct reply, until a test changes it. */
  public static final class Reply {
    public final Map<String, String> headers = new TreeMap<>();
    public int status;
    public byte[] body = {};
    private int sent = Integer.MAX_VALUE;
    private Then then = Then.GO_ON;

    /** Starts anew, with headers as names and values in turn. */
    public void set(int newStatus, byte[] newBody, String... pairs) {
      status = newStatus;
      body = newBody;
      headers.clear();
      headers.put("Content-Length", "" + body.length);
      for (int i = 0; i < pairs.length; i += 2) {
        headers.put(pairs[i], pairs[i + 1]);
      }
    }

    public void set(int newStatus, String... pairs) {
      set(newStatus, new byte[0], pairs);
    }

    /** Sends only so many bytes of the body; for -1, not even the headers. */
    public void breakOff(int bytes, Then how) {
      sent = bytes;
      then = how;
    }
  }

  /** By their plain paths. */
  public final Map<String, byte[]> files = new ConcurrentHashMap<>();

  public final List<Request> requests = new CopyOnWriteArrayList<>();
  public final List<Socket> connections = new CopyOnWriteArrayList<>();

  /** Gets a permit when a reply stalls. */
  public final Semaphore stalled = new Semaphore(0);

  /** Gets a permit when the client gives up a stalled reply. */
  public final Semaphore dropped = new Semaphore(0);

  public volatile BiConsumer<Request, Reply> fault = (request, reply) -> {};

  private final ServerSocket listener;

  public WebServer() throws IOException {
    this(ServerSocketFactory.getDefault());
  }

  public WebServer(ServerSocketFactory sockets) throws IOException {
    listener = sockets.createServerSocket(0, 256, InetAddress.getByName("127.0.0.1"));
    inBackground(this::accept);
  }

  public URI uri(String target) {
    String scheme = listener instanceof SSLServerSocket ? "https" : "http";
    return URI.create(scheme + "://127.0.0.1:" + listener.getLocalPort() + target);
  }

  private static void inBackground(Runnable work) {
    var thread = new Thread(work, "test-server");
    thread.setDaemon(true);
    thread.start();
  }

  private void accept() {
    try {
      while (true) {
        Socket socket = listener.accept();
        connections.add(socket);
        inBackground(() -> serve(socket));
      }
    } catch (IOException closed) {
      // The test has ended.
    }
  }

  private void serve(Socket socket) {
    try (socket) {
      socket.setTcpNoDelay(true);
      var in = new BufferedReader(new InputStreamReader(socket.getInputStream(), ISO_8859_1));
      for (String first; (first = in.readLine()) != null; ) {
        var request = new Request(first.split(" ")[0], first.split(" ")[1], new TreeMap<>());
        for (String line; (line = in.readLine()) != null && !line.isEmpty(); ) {
          String[] parts = line.split(": *", 2);
          request.headers.put(parts[0].toLowerCase(Locale.ROOT), parts[1]);
        }
        requests.add(request);
        Reply reply = answer(request);
        fault.accept(request, reply);
        send(reply, socket.getOutputStream());
        if (reply.then == Then.RESET) {
          socket.setSoLinger(true, 0);
        } else if (reply.then == Then.STALL) {
          stall(in);
        }
        if (reply.then != Then.GO_ON) {
          return;
        }
      }
    } catch (IOException gone) {
      // Clients drop connections at will.
    }
  }

  private void stall(BufferedReader in) throws IOException {
    stalled.release();
    try {
      in.read();
    } finally {
      dropped.release();
    }
  }

  private Reply answer(Request request) {
    var reply = new Reply();
    byte[] file = files.get(request.path());
    String tag = "\"" + System.identityHashCode(file) + "\"";
    if (!request.method.equals("GET")) {
      reply.set(403);
    } else if (file == null) {
      reply.set(404, ("no " + request.target).getBytes(ISO_8859_1));
    } else if (!request.headers.getOrDefault("if-match", tag).equals(tag)) {
      reply.set(412);
    } else if (request.range(false) >= file.length) {
      reply.set(416, "Content-Range", "bytes */" + file.length);
    } else {
      int start = request.range(false);
      int end = Math.min(request.range(true) + 1, file.length);
      String range = "bytes " + start + "-" + (end - 1) + "/" + file.length;
      reply.set(206, Arrays.copyOfRange(file, start, end), "Content-Range", range, "ETag", tag);
    }
    return reply;
  }

  private static void send(Reply reply, OutputStream out) throws IOException {
    if (reply.sent >= 0) {
      var head = new StringBuilder("HTTP/1.1 " + reply.status + " Status\r\n");
      reply.headers.forEach((name, value) -> head.append(name + ": " + value + "\r\n"));
      out.write((head + "\r\n").getBytes(ISO_8859_1));
      out.write(reply.body, 0, Math.min(reply.sent, reply.body.length));
      out.flush();
    }
  }

  @Override
  public void close() throws IOException {
    listener.close();
    for (Socket socket : connections) {
      socket.close();
    }
  }
}
