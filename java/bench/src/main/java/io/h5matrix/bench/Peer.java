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

  /** The timed work. Its result is the cells in row order, in any number of arrays. */
  interface Operation {
    List<double[]> run(List<String> arguments) throws IOException;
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
    List<double[]> result = operation.run(arguments);
    long elapsed = System.nanoTime() - start;

    var checksum = new CRC32();
    var bytes = ByteBuffer.allocate(CHECKSUM_CELLS * Double.BYTES).order(ByteOrder.LITTLE_ENDIAN);
    long cells = 0;
    for (double[] array : result) {
      for (long from = 0; from < array.length; from += CHECKSUM_CELLS) {
        int count = (int) Math.min(CHECKSUM_CELLS, array.length - from);
        bytes.asDoubleBuffer().put(array, (int) from, count);
        checksum.update(bytes.array(), 0, count * Double.BYTES);
      }
      cells += array.length;
    }
    return elapsed + " " + cells * Double.BYTES + " " + checksum.getValue();
  }
}
