package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A call that is refused adds nothing, and the rest of the file can still be committed. */
class RefusedWritesTest {
  private static final WriteOptions PLAIN = WriteOptions.defaults();
  private static final DenseArray HALVES = DenseArray.wrap(2, 2, new double[] {0, 0.5, 1, 0});

  @TempDir Path folder;

  private interface Write {
    void to(H5Writer out, String path, WriteOptions options) throws H5Exception;
  }

  private interface Refusals {
    void run(H5Writer out) throws IOException;
  }

  private void onlyTheOtherDatasetsAreCommitted(Refusals refusals) throws IOException {
    Path path = folder.resolve("out.h5");
    try (H5Writer out = H5Writer.create(path)) {
      out.write("/before", HALVES);
      refusals.run(out);
      out.write("/after", HALVES);
      out.commit();
    }
    Libhdf5.script(
        path,
        """
        found = {name: item[:].tolist() for name, item in h5py.File(path).items()}
        assert found == dict.fromkeys(["before", "after"], [[0, 0.5], [1, 0]]), found
        """);
  }

  @Test
  void badOptionsAndValuesInEveryFormOfAMatrix() throws IOException {
    Path input = folder.resolve("in.h5");
    Libhdf5.script(input, "with h5py.File(path, 'w') as file: file['x'] = [[0, 0.5], [1, 0]]");
    try (H5File file = H5File.open(input)) {
      H5Matrix matrix = file.matrix("/x");
      CsrArray csr = matrix.readCsr();
      CscArray csc = matrix.readCsc();
      List<Write> writes =
          List.of(
              (out, path, options) -> out.write(path, HALVES, options),
              (out, path, options) -> out.write(path, csr, options),
              (out, path, options) -> out.write(path, csc, options),
              (out, path, options) -> out.write(path, matrix, options),
              (out, path, options) -> out.write(path, 2, 2, List.of(HALVES), options),
              (out, path, options) -> out.write(path, 2, 2, List.of(csr), options));
      for (Write write : writes) {
        onlyTheOtherDatasetsAreCommitted(
            out -> {
              for (WriteOptions form : List.of(PLAIN, PLAIN.sparse())) {
                Expect.failure(Kind.ALREADY_EXISTS, () -> write.to(out, "/before", form));
                for (String path : List.of("/new/x", "/before")) {
                  WriteOptions options = form.replace();
                  Expect.failure(
                      Kind.INVALID_ARGUMENT,
                      () -> write.to(out, path, options.lz4().pack()),
                      "packing uses deflate");
                  Expect.failure(
                      Kind.CONVERSION,
                      () -> write.to(out, path, options.storedAs(ElementType.INT32)),
                      "0.5 does not fit int32");
                }
              }
            });
      }
    }
  }

  @Test
  void blocksThatFail() throws IOException {
    Iterable<DenseArray> failing =
        () -> {
          throw new IllegalStateException();
        };
    onlyTheOtherDatasetsAreCommitted(
        out -> {
          for (WriteOptions options : List.of(PLAIN, PLAIN.sparse(), PLAIN.pack())) {
            assertThrows(
                IllegalStateException.class, () -> out.write("/g/x", 2, 2, failing, options));
            Expect.failure(
                Kind.INVALID_ARGUMENT,
                () -> out.write("/g/x", 2, 3, List.of(HALVES), options),
                "2 columns instead of 3");
            Expect.failure(
                Kind.INVALID_ARGUMENT,
                () -> out.write("/g/x", 3, 2, List.of(HALVES), options),
                "2 rows instead of 3");
          }
        });
  }

  @Test
  void blocksAreNotAskedForIfTheCallIsRefused() throws IOException {
    int[] passes = {0};
    Iterable<DenseArray> counted =
        () -> {
          passes[0]++;
          return List.of(HALVES).iterator();
        };
    onlyTheOtherDatasetsAreCommitted(
        out -> {
          for (WriteOptions options : List.of(PLAIN.pack(), PLAIN.pack().sparse())) {
            Expect.failure(Kind.ALREADY_EXISTS, () -> out.write("/before", 2, 2, counted, options));
            Expect.failure(
                Kind.INVALID_ARGUMENT, () -> out.write("/x", 2, 2, counted, options.lz4()));
          }
        });
    assertEquals(0, passes[0]);
  }
}
