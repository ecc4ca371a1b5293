package io.h5matrix.spark;

import static io.h5matrix.spark.Frames.SPARK;
import static io.h5matrix.spark.Frames.fails;
import static io.h5matrix.spark.Frames.list;
import static org.apache.spark.sql.functions.lit;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.h5matrix.Libhdf5;
import io.h5matrix.spark.internal.ColumnType;
import io.h5matrix.spark.internal.ColumnType.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Frames that are written with {@code layout=columns}, as h5py, pandas and h5dump read them. */
class TableWriteTest {
  /** Defines {@code read}, which stacks the parts of a folder or gives a file's records. */
  private static final String READ =
      """
      import os, pandas as pd
      warnings.simplefilter("error")
      def files(name):
          at = path + "/" + name
          return [at] if os.path.isfile(at) else sorted(f"{at}/{p}" for p in os.listdir(at) if p[0] != ".")
      def read(name):
          parts = [h5py.File(file)["data"][()] for file in files(name)]
          assert all(part.dtype == parts[0].dtype for part in parts)
          return pd.concat(map(pd.DataFrame, parts), ignore_index=True)
      """;

  /** Checks {@code t} against the rows of {@link #numbered}. */
  static final String IS_NUMBERED =
      """
      assert t["n"].tolist() == list(range(len(t)))
      assert [s.decode() for s in t["text"]] == ["\\u00e9" * (n % 50) if n % 7 and n < 2000 else "" for n in t["n"]]
      """;

  @TempDir Path folder;

  static DataFrameWriter<Row> table(Dataset<Row> frame) {
    return frame.write().format("hdf5").option("layout", "columns");
  }

  static DataFrameWriter<Row> single(Dataset<Row> frame) {
    return table(frame).option("singleFile", true);
  }

  /** Several parts in chunks of 100 rows, of which the last has only nulls for strings. */
  static Dataset<Row> numbered(long first, long end) {
    return SPARK
        .range(first, end, 1, 3)
        .selectExpr(
            "id as n", "if(id % 7 > 0 and id < 2000, repeat('\u00e9', id % 50), null) text");
  }

  private String at(String name) {
    return folder.resolve(name).toString();
  }

  private String judge(String code) throws IOException {
    return Libhdf5.script(folder, READ + code);
  }

  private static Dataset<Row> as(Dataset<Row> frame, String column, ColumnType type) {
    return frame.withMetadata(column, type.metadata());
  }

  @Test
  @Tag("smoke")
  void everyTypeReachesAFolderAndOneFile() throws IOException {
    Dataset<Row> frame =
        SPARK
            .range(0, 6000, 1, 5)
            .where("id < 1200 or id >= 4200")
            .selectExpr(
                "id % 2 = 0 as flag",
                "cast(id % 100 as tinyint) as i1",
                "cast(id as smallint) as `a.b c`",
                "cast(id as int) as i4",
                "9007199254740993 + id as i8",
                "cast(id / 4 as float) as f4",
                "if(id % 3 = 0, null, id / 8) as f8",
                "cast(-id as decimal(20, 0)) as signed",
                "cast(18446744073709551615 - id as decimal(25, 0)) as unsigned",
                "date_add(date'1969-12-01', cast(id as int)) as day",
                "if(id = 1, null, timestamp_micros(id * 1001)) as instant",
                "timestamp_ntz'2020-01-02 03:04:05.000006' as clock",
                "case when id % 5 = 0 then null when id % 5 = 1 then ''"
                    + " when id % 1000 = 2 then repeat('x', 300000)"
                    + " else concat('\u65e5\ud83d\ude00', id) end as `t\u00e9xt`",
                "string(id) as name");
    single(frame).option("chunks", 100).option("compression", "gzip").save(at("one.h5"));
    table(frame).option("chunks", 100).option("shuffle", true).save(at("parts"));
    judge(
        """
        id = np.r_[:1200, 4200:6000]
        text = [None if n %% 5 == 0 else "" if n %% 5 == 1 else "x" * 300000 if n %% 1000 == 2
                else f"\\u65e5\\U0001f600{n}" for n in id]
        instant = (id * 1001).astype("M8[us]")
        instant[1] = "NaT"
        wanted = pd.DataFrame({
            "flag": id %% 2 == 0, "i1": (id %% 100).astype("i1"), "a.b c": id.astype("i2"), "i4": id.astype("i4"),
            "i8": 2**53 + 1 + id, "f4": (id / 4).astype("f4"), "f8": np.where(id %% 3 == 0, np.nan, id / 8),
            "signed": -id, "unsigned": np.uint64(2**64 - 1) - id.astype("u8"),
            "day": (id - 31).astype("M8[D]").astype("M8[s]"), "instant": instant,
            "clock": np.full(len(id), "2020-01-02T03:04:05.000006", "M8[us]"),
            "t\\u00e9xt": [(s or "").encode() for s in text], "name": [b"%%d" %% n for n in id]})
        for name in ["one.h5", "parts"]:
            pd.testing.assert_frame_equal(read(name), wanted, check_exact=True)
        assert len(files("parts")) > 2
        data = h5py.File(path + "/one.h5")["data"]
        assert data.compression == "gzip" and data.attrs["utc-columns"].tolist() == ["instant"]
        assert data.attrs["nullable-columns"].tolist() == ["t\\u00e9xt"]

        sys.path.insert(0, r"%s")
        import subprocess
        from old_libhdf5 import old_h5dump
        if program := old_h5dump():
            dump = subprocess.run([program, "-d", "data", path + "/one.h5"], capture_output=True, check=True)
            assert not dump.stderr and dump.stdout.count(b" NULL,") == 600
            assert all(b'"%%d"' %% n in dump.stdout for n in id[::97])
        """
            .formatted(System.getProperty("test.scripts")));
    List<String> given = strings(frame, "t\u00e9xt");
    for (String name : List.of("one.h5", "parts")) {
      Dataset<Row> back = Frames.hdf5().option("layout", "columns").load(at(name));
      assertEquals(given, strings(back, "t\u00e9xt"));
    }
  }

  @Test
  void anAppendMayBringNewLabels() throws IOException {
    judge(
        """
        colour = h5py.enum_dtype({"red": 0, "green": 1}, "i1")
        with h5py.File(path + "/in.h5", "w") as file:
            file["data"] = np.array([(0.1, 1), (2, 0), (3, 0)], [("f2", "f2"), ("colour", colour)])
        """);
    Dataset<Row> records = Frames.hdf5().option("layout", "columns").load(at("in.h5"));
    table(records).mode("append").save(at("twice"));
    table(records.withColumn("colour", lit("blue"))).mode("append").save(at("twice"));
    assertEquals(
        List.of("green", "red", "red", "blue", "blue", "blue"),
        strings(Frames.hdf5().option("layout", "columns").load(at("twice")), "colour"));
    judge("assert h5py.File(files('twice')[-1])['data'].dtype['f2'] == 'f2'");
  }

  private static List<String> strings(Dataset<Row> frame, String column) {
    return frame.select(column).collectAsList().stream().map(row -> row.getString(0)).toList();
  }

  @Test
  void metadataGivesTheStoredTypesBackUnlessTheValuesHaveOutgrownIt() throws IOException {
    Dataset<Row> frame =
        SPARK
            .range(4)
            .selectExpr(
                "3 - id as row",
                "cast(id * 85 as smallint) as u1",
                "cast(id * 100 as smallint) as outgrown",
                "cast(id / 1024 as float) as half",
                "cast(id / 3 as float) as not_half",
                "if(id = 0, 'S', 'L') as size",
                "if(id = 0, 'XL', 'L') as new_label",
                "if(id = 0, null, 'L') as null_label",
                "timestamp_seconds(id) as ns",
                "timestamp_seconds(id * 9000000000) as beyond_ns",
                "timestamp_millis(id) as finer");
    var sizes = ColumnType.of(Kind.STRING).withLabels(List.of("S", "M", "L"), true);
    var nanos = ColumnType.of(Kind.UTC_DATE, ChronoUnit.NANOS).withMask(true);
    frame = as(as(frame, "u1", ColumnType.of(Kind.UINT8)), "outgrown", ColumnType.of(Kind.UINT8));
    for (String column : List.of("half", "not_half")) {
      frame = as(frame, column, ColumnType.of(Kind.FLOAT16));
    }
    frame = as(as(as(frame, "size", sizes), "new_label", sizes), "null_label", sizes);
    frame = as(as(frame, "ns", nanos), "beyond_ns", nanos);
    var seconds = ColumnType.of(Kind.UTC_DATE, ChronoUnit.SECONDS).withMask(true);
    single(as(frame, "finer", seconds)).save(at("t.h5"));
    judge(
        """
        t, id = h5py.File(path + "/t.h5")["data"][()], np.arange(4)[::-1]
        wanted = {
            "u1": (id * 85).astype("u1"), "outgrown": (id * 100).astype("i2"),
            "half": (id / 1024).astype("f2"), "not_half": (id / 3).astype("f4"),
            "size": np.array([2, 2, 2, 0], "i1"), "new_label": np.array([b"L"] * 3 + [b"XL"], object),
            "null_label": np.array([b"L"] * 3 + [b""], object), "ns": id.astype("M8[s]").astype("M8[ns]"),
            "beyond_ns": (id * 9 * 10**15).astype("M8[us]"), "finer": (id * 1000).astype("M8[us]")}
        assert t.dtype.names == tuple(wanted)
        for name, values in wanted.items():
            np.testing.assert_array_equal(t[name], values, name, strict=True)
        assert h5py.check_enum_dtype(t.dtype["size"]) == {"S": 0, "M": 1, "L": 2}
        """);
  }

  @Test
  void theSaveModesApplyAndAnAppendTakesTheFoldersTypes() throws IOException {
    String out = at("out");
    table(numbered(5, 9)).save(out);
    fails(() -> table(numbered(0, 1)).save(out), "already exists");
    Dataset<Row> first = as(numbered(0, 10), "n", ColumnType.of(Kind.UINT32));
    table(first).mode("overwrite").save(out);
    table(numbered(7, 8)).mode("ignore").save(out);
    table(numbered(10, 20).select("text", "n")).mode("append").save(out);
    Dataset<Row> more = numbered(-1, 0);
    fails(() -> table(more).mode("append").save(out), "column \"n\"", "uint32 cannot hold");
    fails(() -> table(more.drop("text")).mode("append").save(out), "lacks the column \"text\"");
    fails(() -> table(more.selectExpr("*", "1 as x")).mode("append").save(out), "no column \"x\"");
    fails(
        () -> table(more.selectExpr("n", "1 as text")).mode("append").save(out),
        "column \"text\" is int, but string in part-");
    judge("t = read('out')\nassert len(t) == 20 and t['n'].dtype == 'u4'\n" + IS_NUMBERED);
  }

  @Test
  void whatCannotBeHeldIsRefusedByNameAndLeavesTheOldOutput() throws IOException {
    String out = at("out.h5");
    single(numbered(0, 3)).save(out);
    byte[] old = Files.readAllBytes(Path.of(out));
    // A job would fail on the first column.
    Dataset<Row> unrun = SPARK.range(1).selectExpr("string(raise_error('was run')) as a");
    String[][] bySchema = {
      {"array(1) as x", "\"x\" is array<int>"},
      {"1.5 as x", "\"x\" is decimal(2,1)", "cast it to double"},
      {"binary('a') as x", "\"x\" is binary"},
      {"1 as ``", "the column after \"a\" has an empty name"},
      {"1 as a", "two columns are called \"a\""},
    };
    for (String[] refused : bySchema) {
      Dataset<Row> frame = unrun.selectExpr("a", refused[0]);
      fails(
          () -> single(frame).mode("overwrite").save(out), refused[1], refused[refused.length - 1]);
    }
    fails(() -> single(unrun).option("type", "int8").mode("overwrite").save(out), "for matrices");
    fails(() -> single(unrun).option("chunks", "8,8").mode("overwrite").save(out), "one axis");
    String[][] byValue = {
      {"nullif(id, 1) as x, nullif(id > 0, true) as y", "columns \"x\", \"y\"", "fillna"},
      {"cast(id as decimal(30, 0)) * 99999999999999999999 as x", "\"x\"", "int64 or uint64"},
      {"concat('a', char(id)) as x", "column \"x\"", "zero byte"},
      {"string(unhex('ff')) as x", "column \"x\"", "not UTF-8"},
    };
    for (String[] refused : byValue) {
      Dataset<Row> frame = SPARK.sql("select " + refused[0] + " from range(2)");
      fails(() -> single(frame).mode("overwrite").save(out), refused[1], refused[2]);
    }
    assertArrayEquals(old, Files.readAllBytes(Path.of(out)));
    assertEquals(List.of(Path.of(out)), list(folder));
  }

  private static Dataset<Row> wide(int columns) {
    StructField[] fields =
        IntStream.range(0, columns)
            .mapToObj(at -> new StructField("c" + at, DataTypes.DoubleType, true, Metadata.empty()))
            .toArray(StructField[]::new);
    Row row = RowFactory.create(IntStream.range(0, columns).asDoubleStream().boxed().toArray());
    return SPARK.createDataFrame(Collections.nCopies(2, row), new StructType(fields));
  }

  @Test
  void aTableMayHaveNoRowsOrAsManyColumnsAsAHeaderHolds() throws IOException {
    single(numbered(0, 0)).option("compression", "gzip").save(at("none.h5"));
    table(numbered(0, 0)).save(at("none"));
    single(wide(2000)).save(at("wide.h5"));
    fails(() -> table(wide(3000)).save(at("wider")), "3000 columns", "64 KiB");
    List<String> many = IntStream.range(0, 20_000).mapToObj(Integer::toString).toList();
    Dataset<Row> coded = SPARK.range(2).selectExpr("string(id) as code");
    table(as(coded, "code", ColumnType.of(Kind.STRING).withLabels(many, false))).save(at("codes"));
    judge(
        """
        for name in ["none.h5", "none"]:
            assert read(name).shape == (0, 2) and list(read(name)) == ["n", "text"]
        assert read("wide.h5").to_numpy().tolist() == [list(range(2000))] * 2
        assert read("codes")["code"].tolist() == [b"0", b"1"]
        """);
  }
}
