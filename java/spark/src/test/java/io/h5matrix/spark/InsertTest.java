package io.h5matrix.spark;

import static io.h5matrix.spark.Frames.SPARK;
import static io.h5matrix.spark.Frames.fails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.AttributeValue;
import io.h5matrix.DenseView;
import io.h5matrix.ElementType;
import io.h5matrix.Expect;
import io.h5matrix.H5File;
import io.h5matrix.H5Writer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Spark 3.5 and 4 reach a table of the catalog through different interfaces, so both run these. */
@Tag("smoke")
class InsertTest {
  @TempDir Path folder;

  @AfterEach
  void dropTable() {
    SPARK.catalog().dropTempView("t");
    sql("drop table if exists t");
  }

  private Dataset<Row> sql(String statement) {
    return SPARK.sql(statement.replace("FOLDER", folder.toString()));
  }

  private static String text(Dataset<Row> frame) {
    return frame.toJSON().collectAsList().stream()
        .map(row -> row.replaceAll("\"\\w+\":|[\"{}]", ""))
        .collect(Collectors.joining(" "));
  }

  private static void expect(String rows) {
    assertEquals(rows, text(SPARK.table("t")));
  }

  @Test
  void theManualsStatementsRun() throws IOException {
    Path page = Path.of(System.getProperty("test.docs"), "spark-sql.md");
    Matcher example = Pattern.compile("(?s)```sql\n(.*?);\n```").matcher(Files.readString(page));
    assertTrue(example.find());
    Dataset<Row> last = null;
    for (String statement : example.group(1).split(";\n")) {
      last = sql(statement);
    }
    assertEquals("1,Lima,19.5 2,Pune,31.0", text(last));
    sql("drop table readings");
  }

  @Test
  void aManagedMatrixKeepsTheTypesOfItsQuery() {
    sql(
        "create table t using hdf5 as select int(id) row, array(id, 9007199254740993) values from range(2)");
    sql("cache table t");
    sql("insert into t values (7, array(5, 6))");
    expect("0,[0,9007199254740993] 1,[1,9007199254740993] 2,[5,6]");
    sql("insert overwrite t select * from t where row > 1");
    expect("0,[5,6]");
  }

  @Test
  void anEmptyTableOrViewTakesRows() throws IOException {
    sql("create table t (name string, day date, n int) using hdf5 location 'FOLDER/new'");
    fails(() -> SPARK.table("t").collect(), "no such file");
    sql("insert into t values ('a', date '2020-02-29', 1), (null, null, 2)");
    sql("select 'c', date '1960-01-01', 3").write().insertInto("t");
    expect("a,2020-02-29,1 2 c,1960-01-01,3");
    assertEquals(3, sql("select * from t").count());
    sql("drop table t");

    Files.createDirectory(folder.resolve("view"));
    sql("create temporary view t (values float) using hdf5 options (path 'FOLDER/view')");
    expect("");
    sql("insert into t values (0.5), (2)");
    expect("0.5 2.0");
    Dataset<Row> first = SPARK.table("t").limit(1);
    Expect.mentions(first.queryExecution().executedPlan().toString(), "PushedLimit: LIMIT 1");
    assertEquals("0.5", text(first));
    sql("create or replace temporary view t using hdf5 options (path 'FOLDER/view')");
    sql("cache table t");
    sql("insert into t values (0, array(4))");
    expect("0,[0.5] 1,[2.0] 2,[4.0]");
    sql("insert overwrite t values (3, array(1, 2))");
    expect("0,[1.0,2.0]");
  }

  @Test
  void saveAsTableHasEveryMode() throws IOException {
    Dataset<Row> one = sql("select 1 a, 'x' b");
    one.write().format("hdf5").option("layout", "columns").saveAsTable("t");
    one.write().format("hdf5").mode("ignore").saveAsTable("t");
    sql("select 'y' b, 2 a").write().format("hdf5").mode("append").saveAsTable("t");
    expect("1,x 2,y");
    fails(() -> sql("replace table t using hdf5 as select * from t"), "t");
    fails(() -> SPARK.table("t").write().format("hdf5").mode("overwrite").saveAsTable("t"), "read");
    expect("1,x 2,y");
    SPARK.table("t").where("a = 2").write().format("hdf5").saveAsTable("u");
    SPARK.table("u").write().format("hdf5").mode("overwrite").saveAsTable("t");
    expect("2,y");
    sql("drop table u");
    sql("drop table t");

    // An overwrite also replaces files that no table knew of.
    Path file = folder.resolve("one.h5");
    one.write().format("hdf5").option("layout", "columns").save(file.toString());
    for (String number : new String[] {"3", "4"}) {
      sql("select array(float(" + number + ")) values")
          .write()
          .format("hdf5")
          .option("path", file.toString())
          .option("singleFile", true)
          .mode("overwrite")
          .saveAsTable("t");
      expect("[" + number + ".0]");
    }
    try (H5File written = H5File.open(file)) {
      assertEquals(ElementType.FLOAT32, written.matrix().elementType());
    }
    fails(() -> sql("insert into t values (array(5))"), "only into a folder");
    sql("drop table t");
    fails(() -> sql("create table t using hdf5 location 'FOLDER/one.h5' as select 1 a"), "already");
  }

  @Test
  void anInsertDestroysNothingButTheRows() throws IOException {
    sql(
        "create table t using hdf5 location 'FOLDER/x.h5ad' as select array(1.5) values, 'c' row_name, 2 n");
    expect("[1.5],c,2");
    byte[] before = Files.readAllBytes(folder.resolve("x.h5ad"));
    fails(() -> sql("insert overwrite t values (array(2), 'd', 3)"), "x.h5ad", "would destroy");
    assertArrayEquals(before, Files.readAllBytes(folder.resolve("x.h5ad")));

    for (String name : new String[] {"bare.h5", "noted.h5"}) {
      try (H5Writer out = H5Writer.create(folder.resolve(name))) {
        out.write("/a/m", DenseView.of(1, 2, new double[] {1, 2}));
        if (name.equals("noted.h5")) {
          out.attribute("/a/m", "unit", AttributeValue.of("K"));
        }
        out.commit();
      }
    }
    String view = "create or replace temporary view t using hdf5 options (path 'FOLDER/%s)";
    String overwrite = "insert overwrite t values (0, array(3, 4))";
    sql(view.formatted("noted.h5'"));
    fails(() -> sql(overwrite), "the attribute \"unit\" of /a/m");
    Files.delete(folder.resolve("x.h5ad"));
    sql(view.formatted("'"));
    fails(() -> sql(overwrite), "noted.h5");
    sql(view.formatted("*.h5'"));
    fails(() -> sql(overwrite), "one file or folder");
    sql(view.formatted("bare.h5', columns '1'"));
    fails(() -> sql(overwrite), "the option columns");
    sql(view.formatted("bare.h5', dataset '/a/m'"));
    sql(overwrite);
    expect("0,[3.0,4.0]");
  }

  @Test
  void aTableOfExistingFilesLosesNothingInSilence() throws IOException {
    sql("select 1 a, 2 b").write().format("hdf5").option("layout", "columns").save(folder + "/two");
    sql("create table t (b bigint) using hdf5 location 'FOLDER/two'");
    expect("2");
    fails(() -> sql("insert overwrite t values (3)"), "lacks the stored column \"a\"");
    sql("drop table t");

    Path file = folder.resolve("m.h5");
    for (String layout : new String[] {"values", "columns"}) {
      sql("select 1d values")
          .write()
          .format("hdf5")
          .option("singleFile", true)
          .option("layout", layout)
          .save(file.toString());
      String options = "path 'FOLDER/m.h5', type 'int8', layout '%s'".formatted(layout);
      sql("create or replace table t using hdf5 options (" + options + ")");
      expect(layout.equals("values") ? "0,[1.0]" : "0,1.0");
      Files.delete(file);
      fails(
          () -> {
            sql("refresh table t");
            SPARK.table("t").collect();
          },
          "no such file");
    }
  }

  @Test
  void partitionsAndBucketsAreRefused() {
    String refusal = "cannot be PARTITIONED BY";
    fails(() -> sql("create table t using hdf5 partitioned by (b) as select 1 a, 2 b"), refusal);
    assertFalse(SPARK.catalog().tableExists("t"));
    fails(() -> sql("create table t (a int) using hdf5 clustered by (a) into 2 buckets"), refusal);
    var pair = sql("select 1 a, 2 b").write().format("hdf5");
    fails(() -> pair.partitionBy("b").saveAsTable("t"), refusal);
    assertFalse(SPARK.catalog().tableExists("t"));
  }
}
