package io.h5matrix.spark;

import static io.h5matrix.spark.Frames.SPARK;
import static io.h5matrix.spark.Frames.fails;
import static io.h5matrix.spark.Frames.hdf5;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.Expect;
import io.h5matrix.Libhdf5;
import io.h5matrix.spark.internal.ColumnNames;
import io.h5matrix.spark.internal.ColumnType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.logging.Logger;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Reads what h5py, pandas and anndata wrote, in its own types. Partitions are at most 64 KiB. */
class ReadColumnsTest {
  @TempDir static Path folder;

  @BeforeAll
  static void author() throws IOException {
    Libhdf5.script(
        folder,
        """
        import os, anndata, pandas as pd, scipy.sparse as sp
        os.chdir(path)
        def records(top, bottom, id="u4"):
            n = np.arange(top, bottom)
            return np.rec.fromarrays([n.astype(id), np.array([f"é{at}" for at in n], h5py.string_dtype())],
                                     dtype=[("id", id), ("name", h5py.string_dtype())])
        os.makedirs("parts")
        for name, data in {"parts/a": records(0, 5000), "parts/b": records(0, 0), "parts/c": records(5000, 5003),
                           "retyped": records(0, 1, "i8"), "renamed": np.zeros(1, [("id", "u4"), ("x", "S1")])}.items():
            with h5py.File(name + ".h5", "w") as file:
                file.create_dataset("t", data=data, chunks=(300,), maxshape=(None,))
        open("junk.h5", "w").write("junk")
        with h5py.File("spread.h5", "w") as file:
            data = file.create_dataset("t", data=np.zeros(40000, "f8,f8"), chunks=(1024,))
            open("offsets", "w").write(" ".join(str(data.id.get_chunk_info(at).byte_offset) for at in range(40)))
        with h5py.File("in.h5", "w") as file:
            kinds = "u1 u2 u4 u8 i1 i2 i4 i8".split()
            file["numbers"] = np.array(
                [(*(np.iinfo(k).max if k[0] == "u" else np.iinfo(k).min for k in kinds), 0.5, 0.1, 0.1, True, 7, b"ab")],
                [(k, ">" + k) for k in kinds + ["f2", "f4", "f8"]]
                + [("ok", "?"), ("color", h5py.enum_dtype({"red": 2, "blue": 7})), ("code", "S4")])
            file["names"] = np.array([(1, 2, 3, 4, (5,), 6)], [
                ("row", "i4"), ("a", "i4"), ("A", "i4"), ("a_1", "i4"), ("at", [("x", "i4")]), ("b `c", "i4")])
            file["blob"] = np.zeros(2, [("n", "i4"), ("blob", "V3")])
            file["long"] = np.array([("x" * 20000,)] * 600, [("text", h5py.string_dtype())])
            file["wide"] = np.arange(60000, dtype="f4").reshape(3, 20000)
            file["bytes"] = np.array([[0, 200]], "u1")
            file["flags"] = [[True, False]]
            large = np.array([[2**53 + 1, 0], [0, -3]])
            anndata.io.write_elem(file, "csr", sp.csr_matrix(large))
            anndata.io.write_elem(file, "csc", sp.csc_matrix(large))

        when = pd.to_datetime(["1969-12-31 23:59:59.000001", None])
        frame = pd.DataFrame({
            "text": ["é", None], "n": np.array([1, 2], "i2"), "naive": when, "span": when - when[0] + pd.Timedelta(5, "s"),
            "zoned": when.tz_localize("Etc/GMT-1"), "more": ["a", "b"]}, index=pd.Index([10, 20], name="key"))
        frame.to_hdf("fixed.h5", key="df")
        frame.to_hdf("table.h5", key="df", format="table")
        pd.DataFrame({"t": pd.to_datetime([-1, 1500])}).to_hdf("fine.h5", key="df")
        pd.DataFrame([[1, 2]], columns=["a", "a"]).to_hdf("twice.h5", key="df", format="table")

        obs = pd.DataFrame({
            "size": pd.Categorical(["L", None, "S"], ["S", "M", "L"], ordered=True), "batch": pd.Categorical([7, 8, 7]),
            "age": pd.array([None, 3, 4], "UInt8"), "mass": np.array([0.5, np.nan, 2], "f4"), "g1": [True, False, True],
        }, index=pd.Index(["c0", "c1", "c2"], name="barcode"))
        cells = anndata.AnnData(sp.csr_matrix(np.arange(6, dtype="f4").reshape(3, 2)), obs, pd.DataFrame(index=["g0", "g1"]))
        cells.write_h5ad("cells.h5ad")
        cells.obs["size"] = pd.Categorical(["XL"] * 3)
        cells.obs["age"] = np.array([1, 2, 3], "u1")
        cells.write_h5ad("damaged.h5ad", compression="gzip")
        with h5py.File("damaged.h5ad") as file:
            chunk = file["obs/mass"].id.get_chunk_info(0)
        with open("damaged.h5ad", "r+b") as file:
            file.seek(chunk.byte_offset)
            file.write(bytes(chunk.size))
        """);
  }

  private static DataFrameReader columns(String... options) {
    return values(options).option("layout", "columns");
  }

  private static DataFrameReader values(String... options) {
    DataFrameReader reader = hdf5();
    for (String option : options) {
      reader.option(option.split("=")[0], option.split("=")[1]);
    }
    return reader;
  }

  private static String path(String name) {
    return folder + "/" + name;
  }

  private static Dataset<Row> stored(String dataset, String... options) {
    return columns(options).option("dataset", dataset).load(path("in.h5"));
  }

  private static String text(Dataset<Row> frame) {
    return frame.collectAsList().toString().replaceAll("WrappedArray|ArraySeq", "");
  }

  private static void expect(String types, String rows, Dataset<Row> frame) {
    assertEquals("struct<row:bigint," + types + ">", frame.schema().catalogString());
    assertEquals(rows, text(frame));
  }

  /** The metadata passes through JSON, as it does in PySpark and in a catalog. */
  private static ColumnType typeOf(Dataset<Row> frame, String name) {
    var schema = (StructType) DataType.fromJson(frame.schema().json());
    return ColumnType.of(schema.apply(name)).orElseThrow();
  }

  @Test
  @Tag("smoke")
  void membersKeepTheirTypesAndValues() {
    Dataset<Row> frame = stored("/numbers");
    expect(
        "u1:smallint,u2:int,u4:bigint,u8:decimal(20,0),i1:tinyint,i2:smallint,i4:int,i8:bigint,"
            + "f2:float,f4:float,f8:double,ok:boolean,color:string,code:string",
        "[[0,255,65535,4294967295,18446744073709551615,-128,-32768,-2147483648,"
            + "-9223372036854775808,0.5,0.1,0.1,true,blue,ab]]",
        frame);
    assertEquals("float16", typeOf(frame, "f2").toString());
    assertEquals("uint16", typeOf(frame, "u2").toString());
    assertEquals(List.of("red", "blue"), typeOf(frame, "color").labels());
    expect("code:string,u1:smallint", "[[0,ab,255]]", stored("/numbers", "columnNames=code,u1"));
    fails(() -> stored("/numbers", "elementType=float32"), "/numbers: elementType is for matrices");
    fails(() -> columns().load(path("in.h5")), "several tables or matrices", "/blob");
    fails(() -> values("layout=rows").load(path("in.h5")), "one of values, columns");
  }

  @Test
  @Tag("smoke")
  void pandasGivesStringsAndTimesInBothFormats() {
    for (String file : List.of("fixed.h5", "table.h5")) {
      Dataset<Row> frame = columns("rowNames=true").load(path(file));
      assertEquals(
          "struct<row:bigint,text:string,n:smallint,naive:timestamp_ntz,span:interval day to second,"
              + "zoned:timestamp,more:string,row_name:bigint>",
          frame.schema().catalogString());
      assertEquals(
          "[[é,1,1969-12-31T23:59:59.000001,PT5S,-3600999999,a,10], [null,2,null,null,null,b,20]]",
          text(
              frame.selectExpr(
                  "text", "n", "naive", "span", "unix_micros(zoned)", "more", "row_name")));
      assertEquals("key", ColumnNames.ofIndex(frame.schema().apply("row_name")).orElseThrow());
    }
  }

  @Test
  void nanosecondsAreNotCutInSilence() {
    String file = path("fine.h5");
    fails(
        columns().load(file)::collect, "fine.h5: column \"t\": a time of -1 nanos", "times=ticks");
    assertEquals(
        "[[0,1969-12-31T23:59:59.999999], [1,1970-01-01T00:00:00.000001]]",
        text(columns("times=truncate").load(file)));
    Dataset<Row> ticks = columns("times=ticks").load(file);
    expect("t:bigint", "[[0,-1], [1,1500]]", ticks);
    assertEquals("date[ns]", typeOf(ticks, "t").toString());
  }

  @Test
  @Tag("smoke")
  void annotationsKeepTheirTypesAsColumnsAndAreWidenedBesideValues() {
    String file = path("cells.h5ad");
    Dataset<Row> obs = columns("dataset=/obs").load(file);
    expect(
        "size:string,batch:bigint,age:smallint,mass:float,g1:boolean",
        "[[0,L,7,null,0.5,true], [1,null,8,3,NaN,false], [2,S,7,4,2.0,true]]",
        obs);
    assertEquals(List.of("S", "M", "L"), typeOf(obs, "size").labels());
    assertTrue(typeOf(obs, "size").isOrdered() && typeOf(obs, "age").hasMask());
    expect(
        "g0:float,g1:float,row_name:string,age:smallint,g1_1:boolean",
        "[[2,4.0,5.0,c2,4,true]]",
        columns("obs=age,g1", "rowNames=true").load(file).where("row = 2"));
    Dataset<Row> wide = values("obs=*").load(file);
    expect(
        "values:array<double>,size:string,batch:string,age:bigint,mass:double,g1:boolean",
        "[[0,(0.0, 1.0),L,7,null,0.5,true]]",
        wide.limit(1));
    assertEquals("uint8", typeOf(wide, "age").toString());
  }

  @Test
  void namesThatSparkWouldConfuseGetASuffix() {
    Dataset<Row> frame = stored("/names");
    assertEquals("[row, row_1, a, A_2, a_1, at.x, b `c]", Arrays.toString(frame.columns()));
    assertEquals(
        "[row, row, a, A, a_1, at.x, b `c]",
        Arrays.stream(frame.schema().fields()).map(ColumnNames::stored).toList().toString());
    assertEquals("[[3,5,1]]", text(frame.where("`b ``c` = 6").select("a_2", "`at.x`", "row_1")));
    expect("a:bigint,a_1:bigint", "[[0,1,2]]", columns().load(path("twice.h5")));
  }

  @Test
  void aMatrixGivesAColumnForEachOfItsOwn() throws IOException {
    for (String sparse : List.of("/csr", "/csc")) {
      expect("_c0:bigint,_c1:bigint", "[[0,9007199254740993,0], [1,0,-3]]", stored(sparse));
    }
    expect("_c1:boolean,_c0:boolean", "[[0,false,true]]", stored("/flags", "columns=1,0"));
    expect("_c0:double,_c1:double", "[[0,0.0,200.0]]", stored("/bytes", "elementType=float64"));
    expect(
        "c2:float",
        "[[0,4.0], [1,5.0]]",
        columns("transpose=true", "columnNames=c2").load(path("cells.h5ad")));
    Dataset<Row> wide = stored("/wide", "columns=0:2000,19999");
    assertTrue(wide.schema().apply("_c1").nullable());
    assertEquals(List.of(1, 1, 1), Plans.heights(wide));
    assertEquals("[[59999.0,40001.0]]", text(wide.where("row = 2").select("_c19999", "_c1")));
  }

  @Test
  @Tag("smoke")
  void valuesTakeTheTypeThatIsAskedFor() {
    String file = path("in.h5");
    expect(
        "values:array<bigint>",
        "[[0,(9007199254740993, 0)], [1,(0, -3)]]",
        values("dataset=/csr", "elementType=stored").load(file));
    expect(
        "values:array<smallint>",
        "[[0,(0, 200)]]",
        values("dataset=/bytes", "elementType=stored").load(file));
    expect(
        "values:array<float>",
        "[[0,(0.0, 200.0)]]",
        values("dataset=/bytes", "elementType=float32").load(file));
    Dataset<Row> narrow = values("dataset=/bytes", "elementType=int8").load(file);
    String refusal = fails(narrow::collect, "/bytes: the value 200 does not fit int8");
    assertFalse(refusal.contains("DenseView"), refusal);
    fails(() -> values("elementType=text").load(file), "stored or one of float64");
    fails(() -> values("elementType=float32", "vector=true").load(file), "vectors hold doubles");
  }

  @Test
  void aReadIgnoresTheOptionsOfAWriteAndAPlainMatrixHasNoMetadata() {
    StructType released =
        new StructType()
            .add("row", DataTypes.LongType, false)
            .add("values", DataTypes.createArrayType(DataTypes.DoubleType, false), false);
    assertEquals(released, values("dataset=/bytes", "type=int8").load(path("in.h5")).schema());
    assertEquals(
        "[[0,[0.0,200.0]]]",
        text(values("dataset=/bytes", "type=float32", "vector=true").load(path("in.h5"))));
  }

  @Test
  @Tag("smoke")
  void valuesCarryTheNamesOfTheColumns() {
    StructField field =
        values("vector=true", "columns=1,0").load(path("cells.h5ad")).schema().apply("values");
    assertArrayEquals(
        new String[] {"g1", "g0"}, field.metadata().getStringArray("hdf5.columnNames"));
    assertEquals(1, AttributeGroup.fromStructField(field).indexOf("g0"));
  }

  @Test
  void theDefaultLayoutPointsToColumns() {
    fails(() -> hdf5().load(path("parts")), "a.h5", "set layout=columns");
    fails(() -> Frames.load(path("parts"), "/t"), "\"name\" is not a number", "layout=columns");
    List<String> warnings = new ArrayList<>();
    Logger logger = Logger.getLogger("io.h5matrix");
    logger.setFilter(record -> !warnings.add(record.getMessage()));
    try {
      hdf5().load(path("cells.h5ad"));
      hdf5().load(path("table.h5"));
    } finally {
      logger.setFilter(null);
    }
    assertEquals(1, warnings.size(), warnings.toString());
    Expect.mentions(
        warnings.get(0), "table.h5", "text, naive, span, zoned, more", "layout=columns");
  }

  @Test
  void onlyTheColumnsOfAQueryAreDecoded() {
    Dataset<Row> damaged = columns("dataset=/obs").load(path("damaged.h5ad"));
    assertEquals("[[XL,3]]", text(damaged.where("row = 2").select("size", "age")));
    fails(damaged::collect, "damaged.h5ad", "column \"mass\"");
    Dataset<Row> blob = stored("/blob");
    assertEquals("[[0,0], [1,0]]", text(blob.drop("blob")));
    fails(blob::collect, "/blob: column \"blob\"", "drop this column");
  }

  @Test
  void filesStackIfTheirColumnsAgree() {
    Dataset<Row> parts = columns("batchBytes=2k").load(path("parts"));
    List<Row> rows = parts.collectAsList();
    assertEquals(5003, rows.size());
    for (int at = 0; at < rows.size(); at++) {
      assertEquals("[%d,%<d,é%<d]".formatted(at), rows.get(at).toString());
    }
    assertEquals(
        "[[é7], [é4000], [é5001]]", text(parts.where("row in (5001, 7, 4000)").select("name")));
    expect("id:bigint,name:string", "[]", columns().load(path("parts/b.h5")));
    String last = path("parts/c.h5");
    fails(
        () -> columns().load(last, path("retyped.h5")),
        "retyped.h5: \"id\" has the type int64",
        "c.h5 it has uint32");
    fails(() -> columns().load(last, path("renamed.h5")), "renamed.h5: column 1 is named", "c.h5");
    fails(() -> columns().load(last, path("junk.h5")), "junk.h5");

    Dataset<Row> obs = columns("dataset=/obs").load(path("damaged.h5ad"), path("cells.h5ad"));
    assertEquals(List.of("XL", "S", "M", "L"), typeOf(obs, "size").labels());
    assertEquals("[[3], [null]]", text(obs.where("row in (2, 3)").select("age")));
  }

  @Test
  @Tag("smoke")
  void aLimitIsPushedDownUnlessFilesMayBeSkipped() throws IOException {
    Dataset<Row> parts = columns().load(path("parts"));
    assertEquals(List.of(5), Plans.heights(parts.where("row = 1 or row > 9").limit(5)));
    assertEquals("[[1], [10]]", text(parts.where("row = 1 or row > 9").select("id").limit(2)));
    assertEquals("[[5001]]", text(parts.where("id > 5000").select("id").limit(1)));
    Dataset<Row> skipping =
        columns("dataset=/obs", "ignoreCorruptFiles=true")
            .load(path("damaged.h5ad"), path("junk.h5"), path("cells.h5ad"));
    assertEquals("[[3,0.5]]", text(skipping.select("row", "mass").limit(1)));
  }

  @Test
  void aGivenSchemaChoosesAmongTheColumns() {
    String file = path("parts/c.h5");
    assertEquals(
        "[[é5000,0]]", text(columns().schema("name string, row long").load(file).limit(1)));
    fails(columns().schema("id int").load(file)::collect, "\"id\" is bigint", "has int");
    fails(columns().schema("x int").load(file)::collect, "a column \"x\" that the files lack");
  }

  @Test
  void partitionsAreWholeChunksNearTheirDataAndBatchesAreBounded() throws IOException {
    String[] offsets = Files.readString(folder.resolve("offsets")).split(" ");
    Dataset<Row> spread = columns().load(Watched.path(folder.resolve("spread.h5"))).select("f1");
    // 64 KiB are four chunks.
    assertEquals(4096, Plans.heights(spread).get(0));
    var partitions = Plans.partitions(spread);
    for (int at = 0; at < 9; at++) {
      long block = Long.parseLong(offsets[4 * at + 2]) / Watched.BLOCK_BYTES;
      assertEquals(List.of("" + block), List.of(partitions.get(at).preferredLocations()));
    }
    List<Integer> heights = Plans.batches(stored("/long", "batchBytes=1m")).get(0);
    assertEquals(600, heights.stream().mapToInt(rows -> rows).sum());
    assertTrue(heights.stream().allMatch(rows -> rows * 20_000 <= 1 << 20), heights.toString());
  }

  @Test
  @Tag("smoke")
  void sqlReadsATable() {
    SPARK.sql(
        "create table people using hdf5 options (path '%s', layout 'columns')"
            .formatted(path("parts")));
    assertEquals("[[é5002]]", text(SPARK.sql("select name from people where id = 5002")));
    SPARK.sql("drop table people");
  }
}
