package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tables that anndata and pandas have written, and tables that they judge. */
class TablesTest {
  private static final WriteOptions PLAIN = WriteOptions.defaults();

  @TempDir static Path folder;

  private enum Size {
    S,
    M,
    L
  }

  private record Cell(
      String barcode, int u2, Integer maybe_u2, Size size, byte batch, Float dose, boolean flag) {}

  @BeforeAll
  static void writeInputs() throws IOException {
    Python.run(Python.SCRIPTS.resolve("table_inputs.py"), folder);
  }

  private static H5File open(String name) throws IOException {
    return H5File.open(folder.resolve(name));
  }

  @Test
  void annotationsKeepTheirTypes() throws IOException {
    try (H5File file = open("cells.h5ad")) {
      H5Matrix x = file.matrix("/X").slice(1, 12, 0, 2).selectRows(new long[] {4, 0});
      H5Table cells = x.rowTable().orElseThrow();
      assertEquals(List.of("cell5", "cell1"), cells.rowNames().orElseThrow());
      var bytes = (Column.OfBytes) cells.column("u1");
      assertArrayEquals(new byte[] {5, -1}, bytes.values());
      assertTrue(bytes.isUnsigned() && bytes.mask().isEmpty());
      assertTrue(cells.column("maybe_flag").isMissing(0));
      var batch = (Column.OfCategories) cells.column("batch");
      assertArrayEquals(new short[] {30, 10}, ((Column.OfShorts) batch.labels()).values());
      assertTrue(((Column.OfCategories) cells.column("size")).isOrdered());
      assertEquals(List.of(), x.colTable().orElseThrow().columnNames());
      assertTrue(file.rawMatrix("/X").rowTable().isEmpty());
      assertEquals(Convention.ANNDATA, cells.convention());
      Expect.failure(Kind.NOT_FOUND, () -> cells.column("age"), "cells.h5ad", "\"age\"");
      Expect.failure(Kind.OUT_OF_RANGE, () -> cells.slice(-1, 1), "negative");
      Expect.failure(Kind.OUT_OF_RANGE, () -> cells.selectRows(new long[] {2}), "row 2");
    }
  }

  @Test
  void anndataLoadsEveryColumnThatPassedThroughJava() throws IOException {
    try (H5File file = open("cells.h5ad");
        H5Writer out = H5Writer.create(folder.resolve("frames-out.h5"))) {
      H5Table obs = file.table("/obs");
      TableWriter rows =
          out.streamTable("/streamed", obs.slice(0, 0).read(), TableFormat.ANNDATA, PLAIN.gzip(1));
      try (TableBlocks blocks = obs.slice(0, 11).blocks(5)) {
        while (blocks.next()) {
          rows.append(blocks.block());
        }
        assertFalse(blocks.next());
      }
      out.extendTable("/streamed").append(obs.slice(11, 12).read());
      assertEquals(12, rows.rows());
      out.copyTable("/copied", obs.selectColumns("size"), TableFormat.ANNDATA, PLAIN);
      out.addColumn("/copied", "u8", obs.column("u8"), PLAIN);
      out.commitWithoutSync();
    }
    Libhdf5.script(
        folder,
        """
        import anndata, pandas as pd
        warnings.simplefilter("error")
        obs, out = anndata.read_h5ad(path + "/cells.h5ad").obs, h5py.File(path + "/frames-out.h5")
        pd.testing.assert_frame_equal(anndata.io.read_elem(out["streamed"]), obs, check_exact=True)
        pd.testing.assert_frame_equal(anndata.io.read_elem(out["copied"]), obs[["size", "u8"]])
        """);
  }

  @Test
  void recordsAreRows() throws IOException {
    List<Cell> cells;
    try (H5File file = open("cells.h5ad")) {
      H5Table obs = file.table("/obs");
      cells = obs.slice(1, 3).readRecords(Cell.class);
      record Narrow(short u2) {}
      record Wide(long u8) {}
      record Bare(int maybe_u2) {}
      record Wrong(int text) {}
      record Absent(int age) {}
      Expect.failure(Kind.CONVERSION, () -> obs.readRecords(Narrow.class), "row 1", "65535");
      Expect.failure(Kind.CONVERSION, () -> obs.readRecords(Wide.class), "18446744073709551615");
      Expect.failure(Kind.CONVERSION, () -> obs.readRecords(Bare.class), "boxed");
      Expect.failure(Kind.WRONG_TYPE, () -> obs.readRecords(Wrong.class), "/obs", "\"text\"");
      Expect.failure(Kind.NOT_FOUND, () -> obs.readRecords(Absent.class), "\"age\"");
    }
    assertEquals(
        List.of(
            new Cell("cell1", 65535, null, null, (byte) 10, 2f, false),
            new Cell("cell2", 2, 65535, Size.L, (byte) 10, null, false)),
        cells);

    Path path = folder.resolve("records-out.h5");
    try (H5Writer out = H5Writer.create(path)) {
      TableBlock block = TableBlock.fromRecords(Cell.class, cells);
      Expect.failure(
          Kind.CONVERSION,
          () -> out.writeTable("/t", block, TableFormat.COMPOUND, PLAIN),
          "column \"maybe_u2\"");
      out.writeTable("/frame", block, TableFormat.ANNDATA, PLAIN);
      TableBlock complete = TableBlock.fromRecords(Cell.class, cells.subList(1, 2));
      out.writeTable("/records", complete, TableFormat.COMPOUND, PLAIN);
      out.commitWithoutSync();
    }
    try (H5File file = H5File.open(path)) {
      assertEquals(cells, file.table("/frame").readRecords(Cell.class));
      assertEquals(cells.subList(1, 2), file.table("/records").read().toRecords(Cell.class));
    }
    assertEquals(
        "[(b'cell2', 2, 65535, 2, 10, nan, False)]",
        Libhdf5.script(path, "print(h5py.File(path)['records'][...].tolist())"));
  }

  @Test
  void timesBecomeJavasOwn() throws IOException {
    record Times(LocalDateTime when, Instant zoned, Duration span) {}
    try (H5File file = open("pandas.h5")) {
      LocalDateTime start = LocalDateTime.of(1970, 1, 1, 0, 0);
      assertEquals(
          List.of(
              new Times(start.plusSeconds(1), null, null),
              new Times(start.plusSeconds(2), Instant.ofEpochSecond(-86400), Duration.ofDays(-2))),
          file.table("/table/dated").slice(1, 3).readRecords(Times.class));
    }
    List<Times> times =
        List.of(
            new Times(LocalDateTime.of(1969, 12, 31, 0, 0, 0, 1), null, Duration.ofNanos(-1)),
            new Times(null, Instant.parse("2024-02-29T12:00:00Z"), null));
    Path path = folder.resolve("times.h5");
    try (H5Writer out = H5Writer.create(path)) {
      out.writeTable("/t", TableBlock.fromRecords(Times.class, times), TableFormat.COMPOUND, PLAIN);
      out.commitWithoutSync();
    }
    try (H5File file = H5File.open(path)) {
      assertEquals(times, file.table("/t").readRecords(Times.class));
    }
    assertEquals(
        "1969-12-31T00:00:00.000000001 2024-02-29T12:00:00.000000000 NaT ['zoned']",
        Libhdf5.script(
            path,
            """
            t = h5py.File(path)["t"]
            print(t["when"][0], t["zoned"][1], t["span"][1], t.attrs["utc-columns"])
            """));
    List<Times> late = List.of(new Times(null, Instant.MAX, null));
    Expect.illegal(() -> TableBlock.fromRecords(Times.class, late), "\"zoned\"");
  }

  @Test
  void aLongColumnCrossesInPieces() throws IOException {
    long[] numbers = LongStream.range(0, 70_001).toArray();
    Path path = folder.resolve("long.h5");
    try (H5Writer out = H5Writer.create(path)) {
      TableBlock block = TableBlock.empty().with("n", Column.of(numbers));
      out.writeTable("/t", block, TableFormat.COMPOUND, PLAIN);
      out.commitWithoutSync();
    }
    try (H5File file = H5File.open(path)) {
      List<Long> totals = new ArrayList<>();
      H5Table table = file.table("/t").progress((done, total) -> totals.add(total));
      assertArrayEquals(numbers, ((Column.OfLongs) table.column("n")).values());
      assertEquals(70_001, totals.get(0));
      Expect.failure(Kind.CANCELLED, () -> table.progress((done, total) -> false).read());
    }
  }

  @Test
  void blocksThatContradictThemselvesAreRefused() throws IOException {
    Column two = Column.of(new int[2]);
    Expect.illegal(() -> TableBlock.empty().with("a", two).with("b", Column.of(new int[3])), "3");
    record Nested(List<String> names) {}
    Expect.illegal(() -> TableBlock.fromRecords(Nested.class, List.of()), "\"names\"");
    try (H5Writer out = H5Writer.create(folder.resolve("refused.h5"))) {
      TableBlock codes = TableBlock.empty().with("a", Column.categories(new int[] {2}, two, false));
      Expect.failure(
          Kind.INVALID_ARGUMENT,
          () -> out.writeTable("/t", codes, TableFormat.ANNDATA, PLAIN),
          "column \"a\": the code 2");
      TableBlock mask = TableBlock.empty().with("a", two.withMask(BitSet.valueOf(new long[] {4})));
      Expect.illegal(() -> out.writeTable("/t", mask, TableFormat.ANNDATA, PLAIN), "mask");
    }
  }
}
