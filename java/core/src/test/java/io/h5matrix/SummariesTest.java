package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Summaries and statistics of a file that h5py wrote. */
class SummariesTest {
  @TempDir static Path folder;
  private static H5File file;

  @BeforeAll
  static void writeFile() throws IOException {
    Path path = folder.resolve("in.h5");
    Libhdf5.script(
        path,
        """
        with h5py.File(path, "w") as file:
            file.create_group("broken").attrs["encoding-type"] = "csr_matrix"
            file["large"] = np.array([2**64 - 1, 1], "u8")
            file["people"] = np.zeros(4, [("name", "S3"), ("age", "u1")])
            file.create_dataset("x", data=[[1, 0, np.nan], [-2, 0, 6]], chunks=(1, 3), compression=4)
        """);
    file = H5File.open(path);
  }

  @AfterAll
  static void closeFile() throws IOException {
    file.close();
  }

  @Test
  void matricesTablesAndFaultsAreListed() throws IOException {
    List<Summary.Entry> all = file.summaries("/");
    assertEquals(
        List.of("/broken", "/large", "/people", "/x"),
        all.stream().map(Summary.Entry::path).toList());
    assertEquals(Kind.NOT_FOUND, all.get(0).error().orElseThrow().kind());
    Summary people = all.get(2).summary().orElseThrow();
    assertEquals(OptionalLong.of(2), people.tableColumns());
    assertTrue(people.elementType().isEmpty() && people.hasColNames() && !people.hasRowNames());
    Summary x = file.summaries("x").get(0).summary().orElseThrow();
    assertArrayEquals(new long[] {2, 3, 48}, new long[] {x.rows(), x.cols(), x.plainBytes()});
    assertEquals("deflate", x.dataset().orElseThrow().filters().get(0).name());
    assertThrows(H5Exception.class, () -> file.summaries("/typo"));
  }

  @Test
  void statisticsFollowSlicesAndKeepIntegersExact() throws IOException {
    H5Matrix x = file.matrix("/x");
    Optional<Value> least = Optional.of(new Value.OfFloat(-2));
    Optional<Value> greatest = Optional.of(new Value.OfFloat(6));
    Statistics all = x.statistics();
    assertEquals(
        List.of(4L, 1L, least, greatest, OptionalDouble.of(1)),
        List.of(all.nonZeros(), all.nans(), all.min(), all.max(), all.mean()));
    assertEquals(all, x.transposed().statistics());
    assertEquals(OptionalDouble.of(0.5), x.transposed().slice(0, 3, 0, 1).statistics().mean());
    assertEquals(OptionalDouble.of(6), x.selectCols(new long[] {2, 2}).statistics().mean());
    assertEquals(Optional.empty(), x.slice(0, 0, 0, 3).statistics().min());
    Value largest = new Value.OfInteger(BigInteger.TWO.pow(64).subtract(BigInteger.ONE));
    assertEquals(Optional.of(largest), file.matrix("/large").statistics().max());
  }

  @Test
  void aListenerCancelsStatistics() throws IOException {
    H5Matrix x = file.matrix("/x").progress((done, total) -> false);
    assertEquals(Kind.CANCELLED, assertThrows(H5Exception.class, x::statistics).kind());
  }
}
