package io.h5matrix.bench;

import io.h5matrix.CsrArray;
import io.h5matrix.H5File;
import io.h5matrix.bench.Peer.Result;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** h5matrix's Java API as a peer of the benchmark. */
final class H5matrixPeer {
  private H5matrixPeer() {}

  public static void main(String[] args) throws IOException {
    Peer.serve(
        Map.of(
            "read",
            H5matrixPeer::read,
            "read-many",
            H5matrixPeer::readMany,
            "read-csr",
            H5matrixPeer::readCsr));
  }

  private static Result read(List<String> arguments) throws IOException {
    try (H5File file = H5File.open(Path.of(arguments.get(0)))) {
      return new Result(List.of(file.matrix("/data").readDense().arrays()), List.of());
    }
  }

  private static Result readCsr(List<String> arguments) throws IOException {
    try (H5File file = H5File.open(Path.of(arguments.get(0)))) {
      CsrArray csr = file.matrix("/data").readCsr();
      return new Result(List.of(csr.values()), List.of(csr.indices(), csr.pointers()));
    }
  }

  private static Result readMany(List<String> arguments) throws IOException {
    int count = Integer.parseInt(arguments.get(1));
    List<double[]> matrices = new ArrayList<>(count);
    try (H5File file = H5File.open(Path.of(arguments.get(0)))) {
      for (int number = 0; number < count; number++) {
        // Six digits with leading zeros; String.format would be a large part of the time.
        String digits = Integer.toString(1_000_000 + number).substring(1);
        matrices.add(file.matrix("/data/m" + digits).readDense().arrays()[0]);
      }
    }
    return new Result(matrices, List.of());
  }
}
