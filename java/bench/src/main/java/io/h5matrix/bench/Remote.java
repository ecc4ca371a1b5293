package io.h5matrix.bench;

import io.h5matrix.Entry;
import io.h5matrix.H5Dataset;
import io.h5matrix.H5File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Our part in the suite `remote`. */
final class Remote {
  private final Request request;

  Remote(Request request) {
    this.request = request;
  }

  Digest answer() throws Exception {
    return switch (request.operation()) {
      case "remote-slice" -> slice(request.longs("bounds"));
      case "remote-csr" ->
          request.has("rows")
              ? rows(request.longs("rows"))
              : H5matrixPeer.digest(inFile(file -> file.matrix("/data").readCsr()));
      case "remote-names" ->
          new Digest().lines(inFile(file -> file.matrix("/X").rowNames().orElseThrow()));
      case "remote-walk" -> new Digest().cells(inFile(Remote::walk));
      default -> throw new UnsupportedOperationException("no operation " + request.operation());
    };
  }

  private <T> T inFile(H5matrixPeer.FileReading<T> reading) throws Exception {
    return request.timed(
        () -> {
          try (H5File file = H5File.open(request.uri("url"))) {
            return reading.of(file);
          }
        });
  }

  private Digest slice(long[] at) throws Exception {
    Object cells =
        inFile(file -> file.matrix("/data").slice(at[0], at[1], at[2], at[3]).readDense().arrays());
    return new Digest().cells(cells);
  }

  private Digest rows(long[] rows) throws Exception {
    return H5matrixPeer.digest(inFile(file -> file.matrix("/data").selectRows(rows).readCsr()));
  }

  private static Object[] walk(H5File file) throws IOException {
    List<double[]> numbers = new ArrayList<>();
    for (Entry entry : file.root().walk()) {
      if (entry instanceof Entry.Found found && found.object() instanceof H5Dataset dataset) {
        numbers.add(dataset.attribute("number").readDoubles());
      }
    }
    return numbers.toArray();
  }
}
