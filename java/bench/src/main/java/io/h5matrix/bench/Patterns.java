package io.h5matrix.bench;

import io.h5matrix.BatchOptions;
import io.h5matrix.Column;
import io.h5matrix.CscArray;
import io.h5matrix.CsrArray;
import io.h5matrix.DenseView;
import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.H5Object;
import io.h5matrix.PackedArray;
import io.h5matrix.RowBatches;
import io.h5matrix.RowBlocks;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntToLongFunction;

/** Our part in the suite `patterns`. */
final class Patterns {
  private static final int LARGE_BLOCK_ROWS = 2048;

  private interface Part {
    H5Matrix of(H5Matrix whole, int number) throws IOException;
  }

  private interface BlockReading<T> {
    T of(RowBlocks block) throws IOException;
  }

  private final Request request;
  private final H5matrixPeer peer;

  /** A permutation of the rows, for the operations that shuffle them. */
  private final long[] order;

  Patterns(Request request, H5matrixPeer peer) throws IOException {
    this.request = request;
    this.peer = peer;
    byte[] bytes = request.has("order") ? Files.readAllBytes(request.path("order")) : new byte[0];
    LongBuffer rows = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asLongBuffer();
    order = new long[rows.remaining()];
    rows.get(order);
  }

  Digest answer() throws Exception {
    return switch (request.operation()) {
      case "slice-rows" -> inParts((x, row) -> x.slice(row, row + 1, 0, x.cols()));
      case "slice-cols" -> inParts((x, col) -> x.slice(0, x.rows(), col, col + 1));
      case "select-batches" -> selectBatches();
      case "select-cols" -> selectCols();
      case "read-shuffled" -> dense(x -> x.selectRows(order));
      case "read-table", "read-frame" -> dense(x -> x);
      case "read-columns" -> readColumns();
      case "read-transposed" -> dense(H5Matrix::transposed);
      case "shuffled-blocks" ->
          new Digest()
              .cells(
                  peer.read(x -> inBlocks(x.selectRows(order), block -> block.readDense().arrays()))
                      .toArray());
      case "csr-blocks" -> joined(peer.read(x -> inBlocks(x, RowBlocks::readCsr)));
      case "read-csc" -> readCsc();
      case "read-names" ->
          new Digest()
              .lines(
                  peer.inFile(
                      file -> file.matrix("/X").selectRows(order).rowNames().orElseThrow()));
      case "read-attributes" -> new Digest().cells(peer.inFile(this::attributes));
      case "read-packed" -> readPacked();
      case "train-dense", "train-csr", "pass-dense", "pass-csr" -> probeRows();
      default -> throw new UnsupportedOperationException("no operation " + request.operation());
    };
  }

  private Digest dense(H5matrixPeer.Reading<H5Matrix> part) throws Exception {
    return new Digest().cells(peer.read(x -> part.of(x).readDense().arrays()));
  }

  private Digest inParts(Part part) throws Exception {
    var parts = new Object[request.number("count")];
    peer.read(
        x -> {
          for (int number = 0; number < parts.length; number++) {
            parts[number] = part.of(x, number).readDense().arrays();
          }
          return parts;
        });
    return new Digest().cells(parts);
  }

  private <T> List<T> inBlocks(H5Matrix x, BlockReading<T> reading) throws IOException {
    List<T> results = new ArrayList<>();
    try (RowBlocks blocks = x.rowBlocks(request.number("height"))) {
      while (blocks.next()) {
        results.add(reading.of(blocks));
      }
    }
    return results;
  }

  private Digest selectBatches() throws Exception {
    int height = request.number("height");
    return inParts(
        (x, batch) ->
            x.selectRows(Arrays.copyOfRange(order, batch * height, (batch + 1) * height)));
  }

  private Digest selectCols() throws Exception {
    long[] cols = request.longs("cols");
    return H5matrixPeer.digest(peer.read(x -> x.selectCols(cols).readCsr()));
  }

  private Digest readColumns() throws Exception {
    var digest = new Digest();
    for (var named : peer.inFile(file -> file.table("/data").read()).columns()) {
      Column column = named.getValue();
      if (column instanceof Column.OfBytes it) {
        digest.cells(it.length(), Byte.BYTES, row -> it.values()[row]);
      } else if (column instanceof Column.OfShorts it) {
        digest.cells(it.length(), Short.BYTES, row -> it.values()[row]);
      } else if (column instanceof Column.OfLongs it) {
        digest.cells(it.length(), Long.BYTES, row -> it.values()[row]);
      } else if (column instanceof Column.OfFloats it) {
        digest.cells(it.values());
      } else {
        digest.cells(((Column.OfDoubles) column).values());
      }
    }
    return digest;
  }

  private Digest readCsc() throws Exception {
    CscArray csc = peer.read(H5Matrix::readCsc);
    return new Digest().csr(csc.values(), csc.indices(), csc.pointers());
  }

  /** The digest of the one array that these blocks would make. */
  private static Digest joined(List<CsrArray> blocks) {
    var digest = new Digest();
    blocks.forEach(block -> digest.cells(block.values()));
    blocks.forEach(block -> digest.positions(block.indices()));
    digest.positions(new int[1]);
    int entries = 0;
    for (CsrArray block : blocks) {
      int before = entries;
      digest.positions(Arrays.stream(block.pointers()).skip(1).map(end -> before + end).toArray());
      entries += block.values().length;
    }
    return digest;
  }

  private double[][] attributes(H5File file) throws IOException {
    H5Object owner = file.object("/data");
    var values = new double[request.number("count")][];
    for (int number = 0; number < values.length; number++) {
      values[number] = owner.attribute("a" + number).readDoubles();
    }
    return values;
  }

  private Digest readPacked() throws Exception {
    try (PackedArray packed = peer.read(H5Matrix::readPacked)) {
      var weights = new double[(int) packed.cols()];
      Arrays.setAll(weights, col -> 1 + col % 7);
      return new Digest().cells(packed.mulVec(weights)).occupying(packed.byteSize());
    }
  }

  /** Keeping the rows would hide the memory of an epoch, so it adds up one number for each. */
  private Digest probeRows() throws Exception {
    boolean isCsr = request.operation().endsWith("csr");
    if (request.operation().startsWith("train")) {
      return new Digest().cells(peer.read(x -> train(x, isCsr)));
    }
    boolean isLarge = request.takesFirstWay("large blocks", "blocks as high as a batch");
    return new Digest().cells(peer.read(x -> pass(x, isCsr, isLarge)));
  }

  private double[] train(H5Matrix x, boolean isCsr) throws IOException {
    int height = request.number("height");
    var probes = new Probes(x, isCsr ? 0 : height);
    try (RowBatches batches =
        x.rowBatches(
            BatchOptions.defaults().batchSize(height).memoryBytes(request.number("bound")))) {
      while (batches.next()) {
        long[] rows = batches.rowIndices();
        if (isCsr) {
          probes.add(batches.readCsr(), row -> rows[row]);
        } else {
          batches.readInto(probes.view(rows.length));
          probes.add(rows.length, row -> rows[row]);
        }
      }
    }
    return probes.sums;
  }

  private double[] pass(H5Matrix x, boolean isCsr, boolean isLarge) throws IOException {
    int height = isLarge ? LARGE_BLOCK_ROWS : request.number("height");
    var probes = new Probes(x, isCsr ? 0 : height);
    try (RowBlocks blocks = isCsr && isLarge ? x.csrBlocks() : x.rowBlocks(height)) {
      while (blocks.next()) {
        long first = blocks.firstRow();
        if (isCsr) {
          probes.add(blocks.readCsr(), row -> first + row);
        } else {
          blocks.readInto(probes.view(blocks.rows()));
          probes.add(blocks.rows(), row -> first + row);
        }
      }
    }
    return probes.sums;
  }

  /** A positive number for each row, which shows if it is missing, repeated or another one. */
  private static final class Probes {
    final double[] sums;
    private final double[] cells;
    private final int cols;

    Probes(H5Matrix x, int denseRows) {
      cols = (int) x.cols();
      sums = new double[(int) x.rows()];
      cells = new double[denseRows * cols];
    }

    DenseView view(long rows) {
      return DenseView.of(rows, cols, cells);
    }

    /** Takes the rows that were read into the view. */
    void add(long rows, IntToLongFunction indexOf) {
      for (int row = 0; row < rows; row++) {
        int index = (int) indexOf.applyAsLong(row);
        sums[index] += 1 + cells[row * cols + index % cols];
      }
    }

    /** No row of the input is empty. */
    void add(CsrArray csr, IntToLongFunction indexOf) {
      for (int row = 0; row < csr.rows(); row++) {
        int start = csr.pointers()[row];
        int end = csr.pointers()[row + 1];
        sums[(int) indexOf.applyAsLong(row)] +=
            end - start + csr.indices()[start] + csr.values()[end - 1];
      }
    }
  }
}
