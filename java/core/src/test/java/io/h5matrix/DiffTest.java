package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.h5matrix.Difference.Kind;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DiffTest {
  @Test
  void differencesAndOptionsCrossTheBoundary(@TempDir Path folder) throws IOException {
    Path path = folder.resolve("in.h5");
    Libhdf5.script(
        path,
        """
        with h5py.File(path, "w") as file:
            file["a/x"] = np.array([[1, 2], [3, 4]], "f4")
            file["b/x"] = [[1, 2], [3.5, 6]]
            file["b"].attrs["unit"] = "m"
        """);
    try (H5File file = H5File.open(path)) {
      H5Object a = file.group("/a"), b = file.group("/b");
      DiffOptions exact = DiffOptions.defaults(), byValue = exact.ignoreNumberTypes().threads(1);
      List<Difference> found = a.diff(b, exact);
      assertEquals(
          List.of(Kind.ONLY_IN_B, Kind.TYPE, Kind.VALUES),
          found.stream().map(Difference::kind).toList());
      assertEquals(Optional.of("unit"), found.get(0).attribute());
      Difference values = found.get(2);
      assertEquals("/a/x", values.path());
      assertEquals(2, values.count());
      assertArrayEquals(new long[] {1, 0}, values.first());
      assertEquals(OptionalDouble.of(2), values.largest());
      assertEquals(
          "/a/x: 2 of 4 values differ, first at [1, 0]: 3.0 and 3.5; largest difference 2.0 at [1, 1]",
          values.toString());
      assertEquals("/a/x: " + values.detail(), values.toString());

      assertEquals(List.of(), a.diff(a, exact));
      assertEquals(1, a.diff(b, byValue.absoluteTolerance(0.5)).get(1).count());
      assertEquals(1, a.diff(b, byValue.relativeTolerance(0.4)).size());
      assertEquals(
          H5Exception.Kind.INVALID_ARGUMENT,
          assertThrows(H5Exception.class, () -> a.diff(b, exact.absoluteTolerance(-1))).kind());
      assertEquals(
          H5Exception.Kind.CANCELLED,
          assertThrows(H5Exception.class, () -> a.diff(b, exact.progress((done, total) -> false)))
              .kind());
    }
  }
}
