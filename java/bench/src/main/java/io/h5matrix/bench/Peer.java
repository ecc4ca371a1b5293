package io.h5matrix.bench;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32;

/** The JVM's side of the protocol that bench.py describes. */
final class Peer {
  private static final int CHECKSUM_CELLS = 8192;

  /** The cells in row order, in any number of arrays; or CSR's values, indices and pointers. */
  record Result(List<double[]> doubles, List<int[]> ints) {}

  /** The timed work. */
  interface Operation {
    Result run(List<String> arguments) throws IOException;
  }

  private Peer() {}

  static void serve(Map<String, Operation> operations) throws IOException {
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = requests.readLine()) != null; ) {
      List<String> words = List.of(line.split("\t"));
      String answer = answer(operations.get(words.get(0)), words.subList(1, words.size()));
      // Frees the result before the next peer's turn, as Python does.
      System.gc();
      System.out.println(answer);
    }
  }

  private static String answer(Operation operation, List<String> arguments) throws IOException {
    long start = System.nanoTime();
    Result result = operation.run(arguments);
    long elapsed = System.nanoTime() - start;

    var checksum = new CRC32();
    var bytes = ByteBuffer.allocate(CHECKSUM_CELLS * Double.BYTES).order(ByteOrder.LITTLE_ENDIAN);
    long size = 0;
    for (double[] array : result.doubles) {
      for (long from = 0; from < array.length; from += CHECKSUM_CELLS) {
        int count = (int) Math.min(CHECKSUM_CELLS, array.length - from);
        bytes.asDoubleBuffer().put(array, (int) from, count);
        checksum.update(bytes.array(), 0, count * Double.BYTES);
      }
      size += (long) array.length * Double.BYTES;
    }
    for (int[] array : result.ints) {
      for (long from = 0; from < array.length; from += CHECKSUM_CELLS) {
        int count = (int) Math.min(CHECKSUM_CELLS, array.length - from);
        bytes.asIntBuffer().put(array, (int) from, count);
        checksum.update(bytes.array(), 0, count * Integer.BYTES);
      }
      size += (long) array.length * Integer.BYTES;
    }
    return elapsed + " " + size + " " + checksum.getValue();
  }
}
