package io.h5matrix.bench;

import io.h5matrix.H5File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** h5matrix's Java API as a peer of the benchmark. */
final class H5matrixPeer {
  private H5matrixPeer() {}

  public static void main(String[] args) throws IOException {
    Peer.serve(Map.of("read", H5matrixPeer::read, "read-many", H5matrixPeer::readMany));
  }

  private static List<double[]> read(List<String> arguments) throws IOException {
    try (H5File file = H5File.open(Path.of(arguments.get(0)))) {
      return List.of(file.matrix("/data").readDense().arrays());
    }
  }

  private static List<double[]> readMany(List<String> arguments) throws IOException {
    int count = Integer.parseInt(arguments.get(1));
    List<double[]> matrices = new ArrayList<>(count);
    try (H5File file = H5File.open(Path.of(arguments.get(0)))) {
      for (int number = 0; number < count; number++) {
        // Six digits with leading zeros; String.format would be a large part of the time.
        String digits = Integer.toString(1_000_000 + number).substring(1);
        matrices.add(file.matrix("/data/m" + digits).readDense().arrays()[0]);
      }
    }
    return matrices;
  }
}
