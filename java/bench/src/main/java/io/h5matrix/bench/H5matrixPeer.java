package io.h5matrix.bench;

import io.h5matrix.CsrArray;
import io.h5matrix.DenseArray;
import io.h5matrix.DenseView;
import io.h5matrix.ElementType;
import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.H5Writer;
import io.h5matrix.RowBlocks;
import io.h5matrix.RowWriter;
import io.h5matrix.WriteOptions;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;

/** h5matrix's Java API as a peer of the benchmark. */
final class H5matrixPeer {
  interface Reading<T> {
    T of(H5Matrix matrix) throws Exception;
  }

  interface FileReading<T> {
    T of(H5File file) throws Exception;
  }

  private interface Writing {
    void to(H5Writer out, WriteOptions options) throws IOException;
  }

  private final Request request;

  /** Zero for the default. */
  private final int threads;

  private H5matrixPeer(Request request) {
    this.request = request;
    threads = request.has("threads") ? request.number("threads") : 0;
  }

  public static void main(String[] args) throws IOException {
    Peer.serve(request -> new H5matrixPeer(request).answer());
  }

  private Digest answer() throws Exception {
    return switch (request.operation()) {
      case "read" -> new Digest().cells(read(matrix -> matrix.readDense().arrays()));
      case "read-floats" -> new Digest().cells(read(H5matrixPeer::floats));
      case "read-into" -> readInto();
      case "read-many" -> new Digest().cells(request.timed(this::readMany));
      case "read-csr" -> digest(read(H5Matrix::readCsr));
      case "read-rows" -> readRows();
      case "read-tiles" -> readTiles();
      case "share-tiles" -> new Digest().cells(read(this::shareTiles));
      case "read-streamed" -> read(this::readStreamed);
      case "write" -> writeWhole();
      case "write-streamed" -> write(this::writeStreamed);
      case "log", "add", "extend", "update" -> new Changes(request).answer();
      case "subset" -> Subsets.answer(request);
      case "remote-slice", "remote-csr", "remote-names", "remote-walk" ->
          new Remote(request).answer();
      default -> new Patterns(request, this).answer();
    };
  }

  private H5Matrix limited(H5Matrix matrix) {
    return threads == 0 ? matrix : matrix.threads(threads);
  }

  <T> T read(Reading<T> reading) throws Exception {
    return inFile(file -> reading.of(limited(file.matrix("/data"))));
  }

  <T> T inFile(FileReading<T> reading) throws Exception {
    return request.timed(
        () -> {
          try (H5File file = H5File.open(request.path("file"))) {
            return reading.of(file);
          }
        });
  }

  static Digest digest(CsrArray csr) {
    return new Digest().csr(csr.values(), csr.indices(), csr.pointers());
  }

  private static float[] floats(H5Matrix matrix) throws IOException {
    var cells = new float[Math.toIntExact(matrix.rows() * matrix.cols())];
    matrix.readInto(DenseView.of(matrix.rows(), matrix.cols(), cells));
    return cells;
  }

  private Digest readInto() throws Exception {
    int[] shape = request.ints("shape");
    var cells = new double[Math.multiplyExact(shape[0], shape[1])];
    Arrays.fill(cells, 1);
    read(matrix -> matrix.readInto(DenseView.of(shape[0], shape[1], cells)));
    return new Digest().cells(cells);
  }

  private Object[] readMany() throws IOException {
    var matrices = new Object[request.number("count")];
    try (H5File file = H5File.open(request.path("file"))) {
      for (int number = 0; number < matrices.length; number++) {
        H5Matrix matrix = file.matrix("/data/" + Request.smallMatrix(number));
        matrices[number] = limited(matrix).readDense().arrays();
      }
    }
    return matrices;
  }

  private Digest readRows() throws Exception {
    long[] rows = request.longs("rows");
    return digest(read(matrix -> matrix.selectRows(rows).readCsr()));
  }

  private static Object tile(H5Matrix matrix, long[] corners, int number, int side)
      throws IOException {
    long row = corners[2 * number];
    long col = corners[2 * number + 1];
    return matrix.slice(row, row + side, col, col + side).readDense().arrays();
  }

  private Digest readTiles() throws Exception {
    long[] corners = request.longs("corners");
    int side = request.number("side");
    var tiles = new Object[corners.length / 2];
    read(
        matrix -> {
          for (int number = 0; number < tiles.length; number++) {
            tiles[number] = tile(matrix, corners, number, side);
          }
          return tiles;
        });
    return new Digest().cells(tiles);
  }

  /**
   * A thread for each corner reads its tile again and again. Tiles that end after the time is up do
   * not count.
   */
  private Object[] shareTiles(H5Matrix matrix) throws Exception {
    long[] corners = request.longs("corners");
    int side = request.number("side");
    long duration = 1_000_000L * request.number("milliseconds");
    var counts = new int[corners.length / 2];
    var deadline = new AtomicLong();
    var start = new CyclicBarrier(counts.length, () -> deadline.set(System.nanoTime() + duration));
    List<Callable<Object>> readers = new ArrayList<>();
    for (int number = 0; number < counts.length; number++) {
      int own = number;
      readers.add(
          () -> {
            for (start.await(); ; counts[own]++) {
              Object last = tile(matrix, corners, own, side);
              if (System.nanoTime() - deadline.get() > 0) {
                return last;
              }
            }
          });
    }
    List<Object> tiles = new ArrayList<>();
    ExecutorService pool = Executors.newFixedThreadPool(counts.length);
    try {
      for (Future<Object> reader : pool.invokeAll(readers)) {
        tiles.add(reader.get());
      }
    } finally {
      pool.shutdown();
    }
    request.tell(
        "counts",
        Arrays.stream(counts).mapToObj(Integer::toString).collect(Collectors.joining(",")));
    return tiles.toArray();
  }

  private Digest readStreamed(H5Matrix matrix) throws IOException {
    int height = request.number("height");
    var cells = new double[Math.toIntExact(height * matrix.cols())];
    var digest = new Digest();
    try (RowBlocks blocks = matrix.rowBlocks(height)) {
      while (blocks.next()) {
        blocks.readInto(DenseView.of(blocks.rows(), matrix.cols(), cells));
        digest.cells((int) (blocks.rows() * matrix.cols()), Double.BYTES, index -> cells[index]);
      }
    }
    return digest;
  }

  private Digest write(Writing writing) throws Exception {
    return request.timed(
        () -> {
          WriteOptions options = WriteOptions.defaults();
          if (request.has("chunks")) {
            options = options.chunks(request.longs("chunks"));
          }
          if (request.has("gzip")) {
            options = options.shuffle().gzip(request.number("gzip"));
          }
          try (H5Writer out = H5Writer.create(request.path("target"))) {
            writing.to(out, threads == 0 ? options : options.threads(threads));
            if (request.has("sync")) {
              out.commit();
            } else {
              out.commitWithoutSync();
            }
          }
          return new Digest();
        });
  }

  private Digest writeWhole() throws Exception {
    int[] shape = request.ints("shape");
    double[] cells = Source.load(request, Math.multiplyExact(shape[0], shape[1]))[0];
    return write(
        (out, options) -> out.write("/data", DenseArray.wrap(shape[0], shape[1], cells), options));
  }

  private void writeStreamed(H5Writer out, WriteOptions options) throws IOException {
    int[] shape = request.ints("shape");
    int height = request.number("height");
    long[] open = {H5Writer.UNKNOWN_ROWS, shape[1]};
    RowWriter stream = out.stream("/data", ElementType.FLOAT64, open, options);
    var cells = new double[height * shape[1]];
    try (var source = new Source(request)) {
      for (int first = 0; first < shape[0]; first += height) {
        int rows = Math.min(height, shape[0] - first);
        source.next(cells, rows * shape[1]);
        stream.append(DenseView.of(rows, shape[1], cells));
      }
    }
  }
}
