package io.h5matrix.spark;

import static io.h5matrix.spark.Frames.SPARK;
import static io.h5matrix.spark.Frames.expect;
import static io.h5matrix.spark.Frames.fails;
import static io.h5matrix.spark.Frames.hdf5;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.h5matrix.Cells;
import io.h5matrix.Libhdf5;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.spark.sql.DataFrameReader;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The options {@code convention} and {@code fillMissingSources}. */
class AssumptionsTest {
  @TempDir static Path folder;
  private static String path;

  @BeforeAll
  static void writeFile() throws IOException {
    path = folder.resolve("in.h5").toString();
    Libhdf5.script(
        Path.of(path),
        """
        with h5py.File(path, "w") as file:
            file["x"] = np.array([[1, -2**31]], "i4")
            file["people"] = np.array([(b"ann", 31), (b"bo", -2**31)], [("name", "S3"), ("age", "i4")])
            layout = h5py.VirtualLayout((2, 2), "f8")
            layout[:1] = h5py.VirtualSource("gone.h5", "x", (1, 2))
            layout[1:] = h5py.VirtualSource(file.create_dataset("own", data=[[1, 2]]))
            file.create_virtual_dataset("virtual", layout, fillvalue=7)
        """);
  }

  private static DataFrameReader as(String convention, String dataset) {
    return hdf5().option("convention", convention).option("dataset", dataset);
  }

  @Test
  void tasksReadByTheNamedConvention() {
    for (String place : new String[] {path, "watched://" + path}) {
      expect(new Cells(1, 2, new double[] {1, Double.NaN}), as("R", "x").load(place));
    }
    expect(new Cells(2, 1, new double[] {1, 2}), as("matlab", "own").load(path));
    var people = as("r", "people").option("layout", "columns").load(path);
    assertEquals("[[ann,31], [bo,null]]", people.select("name", "age").collectAsList().toString());
  }

  @Test
  void aTableKeepsItsConventionAndTakesNoInserts() {
    SPARK.sql(
        "CREATE TABLE named USING hdf5 OPTIONS (path '%s', dataset 'x', convention 'r')"
            .formatted(path));
    try {
      expect(new Cells(1, 2, new double[] {1, Double.NaN}), SPARK.table("named"));
      fails(() -> SPARK.sql("INSERT OVERWRITE named SELECT 0L, array(1D, 2D)"), "convention");
    } finally {
      SPARK.sql("DROP TABLE named");
    }
  }

  @Test
  void contradictionsAreRefused() {
    fails(() -> as("cf", "x").load(path), "convention is \"cf\"", "10x", "netcdf");
    fails(() -> as("r", "x").option("raw", true).load(path), "either raw or convention");
    fails(() -> as("loom", "x").load(path), "no marks of the convention Loom");
    var writer = Frames.load(path, "x").write().format("hdf5").option("convention", "r");
    fails(() -> writer.save(folder.resolve("out").toString()), "only for reading");
  }

  @Test
  void missingSourcesAreFilledOnlyIfAsked() {
    fails(() -> Frames.load(path, "virtual").collectAsList(), "gone.h5", "fillMissingSources");
    for (String place : new String[] {path, "watched://" + path}) {
      var filled = hdf5().option("dataset", "virtual").option("fillMissingSources", true);
      expect(new Cells(2, 2, new double[] {7, 7, 1, 2}), filled.load(place));
    }
  }
}
