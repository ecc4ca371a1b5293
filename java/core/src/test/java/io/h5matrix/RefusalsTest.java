package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A block is refused only for a fault of its own. The matrices are from tests/faulty_rows.py. */
class RefusalsTest {
  @TempDir static Path folder;

  @BeforeAll
  static void writeFile() throws IOException {
    Python.run(Python.SCRIPTS.resolve("faulty_rows.py"), folder);
  }

  @ParameterizedTest
  @CsvSource({
    "nan-contiguous, 25, 26, CONVERSION, NaN",
    "nan-one-chunk, 25, 26, CONVERSION, NaN",
    "nan-csr, 25, 26, CONVERSION, NaN",
    "nan-csc, 25, 26, CONVERSION, NaN",
    "damaged-chunk, 25, 30, CORRUPT, chunk 5 at",
    "damaged-csc, 25, 30, CORRUPT, chunk 13 at",
    "wild-index, 25, 26, CORRUPT, index 76 is 3",
    "wild-pointer, 24, 26, CORRUPT, pointer 25 is -1"
  })
  void theBlocksBeforeAndAfterAFaultAreRead(
      String name, int firstRefused, int endRefused, Kind kind, String reason) throws IOException {
    try (H5File file = H5File.open(folder.resolve("faulty.h5"));
        RowBlocks blocks = file.matrix(name).rowBlocks(1)) {
      int[] cells = new int[3];
      DenseView view = DenseView.of(1, 3, cells);
      for (int row = 0; blocks.next(); row++) {
        if (row >= firstRefused && row < endRefused) {
          Expect.failure(kind, () -> blocks.readInto(view), name, reason);
          if (kind == Kind.CORRUPT) {
            Expect.failure(kind, blocks::readCsr, name, reason);
          }
        } else {
          blocks.readInto(view);
          assertArrayEquals(new int[] {3 * row + 1, 3 * row + 2, 3 * row + 3}, cells);
          assertArrayEquals(
              Arrays.stream(cells).asDoubleStream().toArray(), blocks.readCsr().values());
        }
      }
    }
  }
}
