package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The open options that say what a file leaves open. */
class AssumptionsTest {
  @TempDir static Path folder;
  private static Path path;

  @BeforeAll
  static void writeFile() throws IOException {
    path = folder.resolve("in.h5");
    Libhdf5.script(
        path,
        """
        with h5py.File(path, "w") as file:
            file["x"] = np.array([1, -2**31], "i4")
            layout = h5py.VirtualLayout((2,), "f8")
            layout[:] = h5py.VirtualSource("late.h5", "x", (2,))
            file.create_virtual_dataset("virtual", layout, fillvalue=7)
        """);
  }

  private static double[] values(H5File file, String matrix) throws H5Exception {
    return Cells.of(file.matrix(matrix).readDense()).values();
  }

  @Test
  void theSuspectedConventionCanBeNamed() throws IOException {
    Suspicion suspicion;
    try (H5File file = H5File.open(path)) {
      assertArrayEquals(new double[] {1, Integer.MIN_VALUE}, values(file, "x"));
      suspicion = file.summaries("x").get(0).summary().orElseThrow().suspicion().orElseThrow();
    }
    assertEquals(Convention.R, suspicion.convention());
    OpenOptions loom = OpenOptions.defaults().convention(Convention.LOOM);
    OpenOptions named = loom.convention(suspicion.convention()).maxRank(8);
    try (InputStream stream = Files.newInputStream(path);
        H5File file = H5File.open("stream", stream, named);
        H5File other = H5File.open(path, loom)) {
      assertArrayEquals(new double[] {1, Double.NaN}, values(file, "x"));
      assertEquals(
          Optional.empty(), file.summaries("x").get(0).summary().orElseThrow().suspicion());
      Expect.failure(Kind.INVALID_ARGUMENT, () -> other.matrix("x"), "no marks", "Loom");
    }
  }

  @Test
  void aMissingSourceIsFilledUntilTheRefresh() throws IOException {
    try (H5File strict = H5File.open(path);
        H5File file = H5File.open(path, OpenOptions.defaults().fillMissingSources())) {
      Expect.failure(Kind.FILE_NOT_FOUND, () -> values(strict, "virtual"), "fillMissingSources");
      assertArrayEquals(new double[] {7, 7}, values(file, "virtual"));
      Files.copy(path, folder.resolve("late.h5"));
      assertArrayEquals(new double[] {7, 7}, values(file, "virtual"));
      file.refresh();
      assertArrayEquals(new double[] {1, Integer.MIN_VALUE}, values(file, "virtual"));
    }
  }
}
