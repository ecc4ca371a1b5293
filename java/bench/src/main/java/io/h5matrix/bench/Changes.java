package io.h5matrix.bench;

import io.h5matrix.DenseView;
import io.h5matrix.ElementType;
import io.h5matrix.H5Writer;
import io.h5matrix.RowWriter;
import io.h5matrix.WriteOptions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.stream.Collectors;

/** Our part in the suite `changes`, whose operations harness/changes.py describes. */
final class Changes {
  private interface Change {
    void make(H5Writer out, int number) throws IOException;
  }

  private final Request request;
  private final DenseView[] blocks;

  Changes(Request request) throws IOException {
    this.request = request;
    int[] shape = request.ints("shape");
    byte[] bytes = Files.readAllBytes(request.path("source"));
    DoubleBuffer source = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asDoubleBuffer();
    blocks = new DenseView[request.number("count")];
    for (int number = 0; number < blocks.length; number++) {
      var cells = new double[shape[0] * shape[1]];
      source.get(cells);
      blocks[number] = DenseView.of(shape[0], shape[1], cells);
    }
  }

  Digest answer() throws Exception {
    switch (request.operation()) {
      case "log" -> log();
      case "add" -> commitEach(this::add);
      case "extend" -> commitEach((out, number) -> out.extend("/data").append(blocks[number]));
      default -> commitEach(this::update);
    }
    return new Digest();
  }

  private void log() throws Exception {
    long[] steps = request.timed(this::checkpointEach);
    request.tell(
        "steps", Arrays.stream(steps).mapToObj(Long::toString).collect(Collectors.joining(",")));
  }

  /** Gives the nanoseconds that each block took. */
  private long[] checkpointEach() throws IOException {
    WriteOptions options = WriteOptions.defaults();
    if (request.has("chunks")) {
      options = options.chunks(request.longs("chunks"));
    }
    if (request.has("gzip")) {
      options = options.shuffle().gzip(request.number("gzip"));
    }
    boolean sync = request.has("sync");
    long[] shape = {H5Writer.UNKNOWN_ROWS, blocks[0].cols()};
    long[] steps = new long[blocks.length];
    try (H5Writer out = H5Writer.open(request.path("target"))) {
      RowWriter log = out.stream("/data", ElementType.FLOAT64, shape, options);
      for (int number = 0; number < blocks.length; number++) {
        long start = System.nanoTime();
        log.append(blocks[number]);
        if (sync) {
          out.checkpoint();
        } else {
          out.checkpointWithoutSync();
        }
        steps[number] = System.nanoTime() - start;
      }
      out.commitWithoutSync();
    }
    return steps;
  }

  private void commitEach(Change change) throws Exception {
    int untimed = request.number("untimed");
    commit(0, untimed, change);
    request.timed(() -> commit(untimed, blocks.length, change));
  }

  private Void commit(int first, int end, Change change) throws IOException {
    for (int number = first; number < end; number++) {
      try (H5Writer out = H5Writer.open(request.path("target"))) {
        change.make(out, number);
        out.commitWithoutSync();
      }
    }
    return null;
  }

  private void add(H5Writer out, int number) throws IOException {
    for (int group = 0; group < request.number("groups"); group++) {
      out.write("/g" + group + "/" + Request.smallMatrix(number), blocks[number]);
    }
  }

  private void update(H5Writer out, int number) throws IOException {
    long[] corner = request.longs("corner");
    out.update("/data").write(corner[0], corner[1], blocks[number]);
  }
}
