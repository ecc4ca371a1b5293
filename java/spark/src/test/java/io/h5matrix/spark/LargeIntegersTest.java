package io.h5matrix.spark;

import static io.h5matrix.spark.Frames.SPARK;
import static io.h5matrix.spark.Frames.fails;
import static io.h5matrix.spark.Frames.hdf5;
import static io.h5matrix.spark.Frames.single;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.h5matrix.Expect;
import io.h5matrix.Libhdf5;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.logging.Logger;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Integers beyond 2^53, which a double would round. h5py and AnnData read what is written. */
class LargeIntegersTest {
  private static final String NANOSECONDS = "1700000000000000001";

  @TempDir Path folder;

  private static Dataset<Row> frame(int rows, String values) {
    return SPARK.range(rows).selectExpr("id as row", values + " as values");
  }

  private void save(Dataset<Row> frame, String name, Map<String, String> options) {
    frame.write().format("hdf5").options(options).save(folder.resolve(name).toString());
  }

  /** Runs Python code in which {@code load(name)} gives a file or a folder as a dense array. */
  private String judge(String code) throws IOException {
    return Libhdf5.script(
        folder,
        """
        import glob, os
        def read(name):
            data = h5py.File(name)["data"]
            if isinstance(data, h5py.Dataset):
                return data[...]
            import anndata
            return anndata.io.read_elem(data).toarray()
        def load(name):
            parts = sorted(glob.glob(f"{path}/{name}/*")) or [f"{path}/{name}"]
            return np.vstack([read(part) for part in parts])
        """
            + code);
  }

  @Test
  void bigintsStayExactInEveryLayout() throws IOException {
    Dataset<Row> frame = frame(3000, "array(%s + id, 0L, -%<s - id)".formatted(NANOSECONDS));
    for (String single : List.of("false", "true")) {
      for (String sparse : List.of("false", "true")) {
        String name = single + "-" + sparse;
        save(frame, name, Map.of("singleFile", single, "sparse", sparse, "type", "int64"));
        save(frame, name + "-pack", Map.of("singleFile", single, "sparse", sparse, "pack", "true"));
      }
    }
    String code =
        """
        expected = (%s + np.arange(3000))[:, None] * [1, 0, -1]
        found = {name: load(name) for name in sorted(os.listdir(path))}
        print(len(found), [name for name, x in found.items() if x.dtype != "i8" or (x != expected).any()])
        """;
    assertEquals("8 []", judge(code.formatted(NANOSECONDS)));
  }

  @Test
  @Tag("smoke")
  void scalarsDecimalsAndTheEndsOfEachTypeStayExact() throws IOException {
    Map<String, String> signed = Map.of("type", "int64");
    Map<String, String> unsigned = Map.of("type", "uint64");
    save(frame(1, NANOSECONDS), "a", signed);
    save(frame(1, "array(9223372036854775807, -9223372036854775808)"), "b", signed);
    save(frame(1, "9223372036854775807"), "c", unsigned);
    save(frame(1, "cast(%s as decimal(38, 2))".formatted(NANOSECONDS)), "d", signed);
    save(frame(1, "array(100000000000000001BD)"), "e", Map.of("pack", "true"));
    save(frame(1, "array(7L, 300L)"), "f", Map.of("pack", "true"));
    save(frame(2, "cast(array() as array<bigint>)"), "g", signed);
    save(frame(0, "array(1L)"), "h", signed);
    assertEquals(
        """
        int64 [[1700000000000000001]]
        int64 [[9223372036854775807, -9223372036854775808]]
        uint64 [[9223372036854775807]]
        int64 [[1700000000000000001]]
        int64 [[100000000000000001]]
        int16 [[7, 300]]
        int64 [[], []]
        int64 []""",
        judge("for x in map(load, 'abcdefgh'): print(x.dtype, x.tolist())"));
  }

  @Test
  void whatTheTypeCannotHoldIsRefused() {
    String fraction = NANOSECONDS + ".5BD";
    fails(() -> save(frame(1, fraction), "a", Map.of("type", "int64")), "not an integer");
    fails(() -> save(frame(1, NANOSECONDS), "b", Map.of("type", "int32")), NANOSECONDS);
    fails(() -> save(frame(1, "-1L"), "c", Map.of("type", "uint64")), "-1");
    String beyondBigint = "9223372036854775809";
    fails(() -> save(frame(1, beyondBigint), "d", Map.of("type", "uint64")), beyondBigint);
  }

  @Test
  void roundingToDoublesThatNobodyAskedForWarnsOnce() {
    List<String> warnings = new ArrayList<>();
    Logger logger = Logger.getLogger("io.h5matrix");
    logger.setFilter(record -> !warnings.add(record.getMessage()));
    try {
      save(frame(9, NANOSECONDS), "asked", Map.of("type", "float64"));
      save(frame(9, "shiftleft(id, 55)"), "exact", Map.of());
      save(frame(9, NANOSECONDS), "rounded", Map.of());
    } finally {
      logger.setFilter(null);
    }
    assertEquals(1, warnings.size(), warnings.toString());
    Expect.mentions(warnings.get(0), folder.resolve("rounded").toString(), "type=int64");
  }

  @Test
  void annotationsStayExact() throws IOException {
    Path file = folder.resolve("cells.h5ad");
    Libhdf5.script(
        file,
        """
        import anndata, pandas as pd
        large = [2**60 + 1, 2**60 + 2]
        obs = {"plain": large, "nullable": pd.array([large[0], None], "Int64"), "kind": pd.Categorical(large)}
        anndata.AnnData(np.zeros((2, 1)), pd.DataFrame(obs, index=["a", "b"])).write_h5ad(path)
        """);
    Dataset<Row> cells = hdf5().option("obs", "plain,nullable,kind").load(file.toString());
    assertEquals(
        "[[%d,%<d,%<d], [%d,null,%<d]]".formatted((1L << 60) + 1, (1L << 60) + 2),
        cells.drop("row", "values").collectAsList().toString());
  }
}
