package io.h5matrix.example;

import io.h5matrix.DenseArray;
import io.h5matrix.H5File;
import io.h5matrix.H5Writer;
import io.h5matrix.WriteOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** Reads a matrix, writes a compressed copy and reads that back. */
public final class RoundTrip {
  private RoundTrip() {}

  /**
   * Runs the example. The system properties {@code sample} and {@code copy} name the default input
   * and the output.
   *
   * @param args optionally a file, and the path of a dataset in it
   */
  public static void main(String[] args) {
    if (args.length > 2) {
      System.err.println("usage: ./gradlew run --args=\"FILE [DATASET]\"");
      System.exit(2);
    }
    Path input = Path.of(args.length > 0 ? args[0] : System.getProperty("sample"));
    try {
      run(input, args.length > 1 ? args[1] : "*", pathOfCopy(input));
    } catch (IOException e) {
      System.err.println("error: " + e.getMessage());
      System.exit(1);
    }
  }

  /** The copy holds only one matrix, so it must not take the place of the input. */
  private static Path pathOfCopy(Path input) throws IOException {
    Path copy = Path.of(System.getProperty("copy"));
    while (Files.exists(copy) && Files.exists(input) && Files.isSameFile(input, copy)) {
      copy = copy.resolveSibling("second-" + copy.getFileName());
    }
    return copy;
  }

  private static void run(Path input, String dataset, Path copy) throws IOException {
    DenseArray matrix;
    try (H5File file = H5File.open(input)) {
      matrix = file.matrix(dataset).readDense();
    }
    System.out.printf(
        "Read %s: %d x %d, %d non-zero cells%n",
        input, matrix.rows(), matrix.cols(), matrix.nonZeros());
    printCorner(matrix);

    Files.createDirectories(copy.toAbsolutePath().getParent());
    try (H5Writer out = H5Writer.create(copy)) {
      out.write("/data", matrix, WriteOptions.defaults().shuffle().gzip(4));
      out.commit();
    }
    System.out.printf(
        "Wrote %s: %d bytes of doubles in a file of %d, with shuffle and gzip%n",
        copy, matrix.rows() * matrix.cols() * Double.BYTES, Files.size(copy));

    try (H5File file = H5File.open(copy)) {
      if (!Arrays.deepEquals(matrix.arrays(), file.matrix("/data").readDense().arrays())) {
        throw new IOException(copy + " differs from " + input);
      }
    }
    System.out.println("Read the copy back: every value is equal");
  }

  private static void printCorner(DenseArray matrix) {
    for (long row = 0; row < Math.min(3, matrix.rows()); row++) {
      for (long col = 0; col < Math.min(6, matrix.cols()); col++) {
        System.out.printf(" %12.6g", matrix.get(row, col));
      }
      System.out.println();
    }
  }
}
