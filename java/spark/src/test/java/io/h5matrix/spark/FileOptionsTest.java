package io.h5matrix.spark;

import static io.h5matrix.spark.Frames.SPARK;
import static io.h5matrix.spark.Frames.expect;
import static io.h5matrix.spark.Frames.fails;
import static io.h5matrix.spark.Frames.hdf5;
import static io.h5matrix.spark.Frames.list;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.h5matrix.Cells;
import io.h5matrix.Libhdf5;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.List;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Most tests do the same to HDF5 files and to Parquet files, and expect the same rows. */
class FileOptionsTest {
  private static final List<String> FORMATS = List.of("parquet", "hdf5");

  /** Has a file of each format for each number from 1 to 3, with that number as its one value. */
  @TempDir static Path samples;

  @TempDir Path folder;

  @BeforeAll
  static void author() throws IOException {
    Libhdf5.script(
        samples,
        """
        for number in (1, 2, 3):
            with h5py.File(f"{path}/{number}.hdf5", "w") as file:
                file["data"] = [[float(number)]]
        """);
    Path written = samples.resolve("written");
    SPARK
        .range(1, 4, 1, 3)
        .selectExpr("0L as row", "array(double(id)) as values")
        .write()
        .parquet(written.toString());
    int number = 1;
    for (Path file : list(written)) {
      if (file.toString().endsWith(".parquet")) {
        Files.move(file, samples.resolve(number++ + ".parquet"));
      }
    }
  }

  /** A format, and the folder that holds its files. */
  private record Source(String format, Path root) {
    Path put(String name, int number) throws IOException {
      Path file = root.resolve(name);
      Files.createDirectories(file.getParent());
      Files.deleteIfExists(file);
      return Files.copy(samples.resolve(number + "." + format), file);
    }

    Dataset<Row> load(String... options) {
      return loadGlob("", options);
    }

    Dataset<Row> loadGlob(String glob, String... options) {
      DataFrameReader reader = SPARK.read().format(format);
      for (int at = 0; at < options.length; at += 2) {
        reader.option(options[at], options[at + 1]);
      }
      return reader.load(root + glob);
    }

    void expect(Dataset<Row> frame, Integer... numbers) {
      List<Row> rows = frame.selectExpr("int(values[0])").collectAsList();
      List<Integer> found = rows.stream().map(row -> row.getInt(0)).sorted().toList();
      assertEquals(List.of(numbers), found, format);
    }
  }

  private interface Scenario {
    void run(Source files) throws IOException;
  }

  private void inBothFormats(Scenario scenario) throws IOException {
    for (String format : FORMATS) {
      scenario.run(new Source(format, folder.resolve(format)));
    }
  }

  @Test
  @Tag("smoke")
  void pathGlobFilterChoosesFilesByName() throws IOException {
    inBothFormats(
        files -> {
          files.put("train1.h5", 1);
          files.put("train2.h5", 2);
          files.put("test.h5", 3);
          files.expect(files.load("pathGlobFilter", "train*"), 1, 2);
          files.expect(files.loadGlob("/*.h5", "pathglobfilter", "{test,train1}.h5"), 1, 3);
          fails(() -> files.load("pathGlobFilter", "none*"));
        });
  }

  @Test
  void modifiedBeforeAndAfterChooseFilesByTime() throws IOException {
    inBothFormats(
        files -> {
          for (int hour = 1; hour <= 3; hour++) {
            Instant time = Instant.parse("2020-01-01T0%d:00:00Z".formatted(hour));
            Files.setLastModifiedTime(files.put(hour + ".h5", hour), FileTime.from(time));
          }
          files.expect(
              files.load("modifiedBefore", "2020-01-01T02:30:00", "timeZone", "UTC"), 1, 2);
          files.expect(files.load("modifiedAfter", "2020-01-01T01:30:00", "timeZone", "UTC"), 2, 3);
        });
  }

  @Test
  void recursiveFileLookupDescendsIntoFoldersThatAreNotHidden() throws IOException {
    inBothFormats(
        files -> {
          files.put("a.h5", 1);
          files.put("b/c/d.h5", 2);
          files.put("_temporary/e.h5", 3);
          files.expect(files.load("recursiveFileLookup", "true"), 1, 2);
        });
  }

  @Test
  @Tag("smoke")
  void corruptFilesAreIgnoredOnRequest() throws IOException {
    inBothFormats(
        files -> {
          files.put("a.h5", 1);
          Files.writeString(files.put("b.h5", 2), "this is not a file of either format");
          files.put("c.h5", 3);
          fails(() -> files.load().collect());
          files.expect(files.load("ignoreCorruptFiles", "true"), 1, 3);
          SPARK.conf().set("spark.sql.files.ignoreCorruptFiles", true);
          try {
            files.expect(files.load(), 1, 3);
          } finally {
            SPARK.conf().unset("spark.sql.files.ignoreCorruptFiles");
          }
        });
  }

  @Test
  void aDamagedChunkLeavesAGapInTheRowNumbersOnRequest() throws IOException {
    Libhdf5.script(
        folder,
        """
        for number, name in enumerate("abc"):
            with h5py.File(f"{path}/{name}.h5", "w") as file:
                data = file.create_dataset("data", data=[[float(number)]], compression="gzip")
                if name == "b":
                    data.id.write_direct_chunk((0, 0), b"not a deflate stream")
        """);
    fails(() -> hdf5().load(folder.toString()).collect(), "b.h5", "chunk");
    Dataset<Row> lenient = hdf5().option("ignoreCorruptFiles", true).load(folder.toString());
    expect(new Cells(3, 1, new double[] {0, 1, 2}), new long[] {0, 2}, lenient);
  }

  @Test
  void filesThatVanishAfterTheLoadAreIgnoredOnRequest() throws IOException {
    inBothFormats(
        files -> {
          files.put("a.h5", 1);
          Path vanishing = files.put("b.h5", 2);
          files.put("c.h5", 3);
          Dataset<Row> strict = files.load();
          Dataset<Row> lenient = files.load("ignoreMissingFiles", "true");
          Files.delete(vanishing);
          fails(strict::collect);
          files.expect(lenient, 1, 3);
          assertEquals(2, lenient.count());
        });
  }

  @Test
  void filesThatAreBeingCopiedAreNotData() throws IOException {
    inBothFormats(
        files -> {
          files.put("a.h5", 1);
          files.put("b.h5._COPYING_", 2);
          files.expect(files.load(), 1);
          files.expect(files.loadGlob("/*"), 1);
        });
  }

  @Test
  void aGlobSkipsOurTemporaryFoldersUnlessItNamesThem() throws IOException {
    inBothFormats(
        files -> {
          files.put("a/x.h5", 1);
          files.put("_b/x.h5", 2);
          files.expect(files.loadGlob("/*/*.h5"), 1, 2);
        });
    var files = new Source("hdf5", folder.resolve("hdf5"));
    files.put(".h5matrix-1.old/x.h5", 3);
    files.expect(files.loadGlob("/*/*.h5"), 1, 2);
    files.expect(files.loadGlob("/.h5matrix-*.old/*.h5"), 3);
  }

  @Test
  @Tag("smoke")
  void refreshTableShowsNewAndChangedFiles() throws IOException {
    inBothFormats(
        files -> {
          for (String kind : List.of("temporary view", "table")) {
            Path own = files.put(kind.charAt(1) + "/a.h5", 1).getParent();
            SPARK.sql(
                "create %s t using %s options (path '%s')".formatted(kind, files.format, own));
            try {
              files.expect(SPARK.table("t"), 1);
              files.put(own + "/b.h5", 2);
              SPARK.sql("refresh table t");
              files.expect(SPARK.table("t"), 1, 2);

              SPARK.sql("cache table t");
              files.put(own + "/a.h5", 3);
              SPARK.catalog().refreshTable("t");
              files.expect(SPARK.sql("select * from t"), 2, 3);
            } finally {
              SPARK.sql("drop table t");
            }
          }
        });
  }

  @Test
  @Tag("smoke")
  void aQueryAddsOptionsToATable() throws IOException {
    inBothFormats(
        files -> {
          files.put("train.h5", 1);
          files.put("test.h5", 2);
          SPARK.sql(
              "create table t using %s options (path '%s', threads 1)"
                  .formatted(files.format, files.root));
          try {
            files.expect(SPARK.read().option("pathGlobFilter", "test*").table("t"), 2);
            SPARK.sql("refresh table t");
            files.expect(SPARK.table("t"), 1, 2);
            SPARK.sql("refresh table t");
            fails(() -> SPARK.read().option("threads", 2).table("t").collect(), "threads");
          } finally {
            SPARK.sql("drop table t");
          }
        });
  }
}
