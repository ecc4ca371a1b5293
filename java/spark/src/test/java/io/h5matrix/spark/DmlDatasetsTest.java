package io.h5matrix.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.h5matrix.Expect;
import io.h5matrix.Libhdf5;
import io.h5matrix.Programs;
import io.h5matrix.hadoop.Hdfs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Sizes from the header, several datasets in a file, and frames. All scripts share one JVM. */
@Tag("spark3")
class DmlDatasetsTest {
  private static final List<String> MODES = List.of("singlenode", "hybrid", "spark");

  private static final String INPUTS =
      """
      import json, os, shutil, anndata, pandas as pd, scipy.sparse as sp
      os.chdir(path)
      anndata.settings.allow_write_nullable_strings = True
      people = pd.DataFrame({
          "town": pd.Categorical(["Oslo", "Lima", "Oslo"]),
          "age": pd.array([31, None, 47], "UInt8"),
          "height": np.array([1.5, np.nan, 1.75], "f4"),
          "member": [True, False, True],
          "note": pd.array(["é", None, ""], "string"),
      }, index=["a", "b", "c"])
      many = pd.DataFrame(np.arange(1_100_000, dtype="i4").reshape(-1, 10), columns=list("abcdefghij"))
      many["j"] = many["j"].astype("Int32").mask(many.index == 109_000)
      records = np.array(
          [(200, 4e9, -2**62 - 1, b"x", 0.1), (1, 2, 3, b"y z", 0.2)],
          [("u1", "u1"), ("u4", "u4"), ("i8", "i8"), ("a, b", "S3"), ("f8", "f8")])
      """;

  private static final String AUTHOR =
      """
      anndata.AnnData(np.zeros((3, 1)), obs=people).write_h5ad("cells.h5ad", convert_strings_to_categoricals=False)
      with h5py.File("in.h5", "w") as file:
          file["dense"], file["none"] = np.arange(12.0).reshape(3, 4), np.zeros((0, 3))
          # It has a stored zero, two entries that cancel, and two that add up.
          entries = ([0.0, 5, -5, 1, 2, 7], [0, 1, 1, 2, 2, 3], [0, 3, 5, 6])
          anndata.io.write_elem(file, "sparse", sp.csr_matrix(entries, (3, 4)))
          assert len(file["sparse/data"]) == 6
          file["records"], file["nobody"] = records, records[:0]
          anndata.io.write_elem(file, "many", many)
          file["huge"] = np.array([(2**63,)], [("id", "u8")])
      with h5py.File("unmarked.h5", "w") as file:
          file["x"], file["t"] = np.array([[1, -2**31]], "i4"), np.array([(5,), (-2**31,)], [("n", "i4")])
          layout = h5py.VirtualLayout((2, 2), "f8")
          layout[:] = h5py.VirtualSource("gone.h5", "x", (2, 2))
          file.create_virtual_dataset("virtual", layout, fillvalue=7)
      times = pd.to_datetime(["2024-05-01 12:00", None])
      pd.DataFrame({"at": times, "utc": times.tz_localize("UTC"), "took": pd.to_timedelta(["90min", None])}
          ).to_hdf("pandas.h5", key="df", format="table", data_columns=True)
      for name in ("parts", "tables"):
          os.mkdir(name)
      for name, rows in {"a": 2, "b": 5}.items():
          with h5py.File("parts/" + name, "w") as file:
              file["m"] = np.ones((rows, 3))
      for name, rows in {"a": people[:1], "b": people[1:2], "c": people[2:]}.items():
          with h5py.File("tables/" + name, "w") as file:
              anndata.io.write_elem(file, "t", rows)
      for name, sizes in {"other": {"rows": 3, "cols": 4, "nnz": 0}, "named": {"rows": 9, "cols": 9, "dataset": "none"}}.items():
          shutil.copy("in.h5", name + ".h5")
          json.dump({"data_type": "matrix", "format": "hdf5", **sizes}, open(name + ".h5.mtd", "w"))
      for mode in ("singlenode", "hybrid", "spark"):
          for name in ("1.h5", "loop.h5", "called.h5", "held.h5", "listed.h5"):
              shutil.copy("parts/a", mode + name)
          shutil.copy("in.h5", mode + "table.h5")
      json.dump({"data_type": "matrix", "format": "hdf5", "rows": 2, "cols": 3, "nnz": 0}, open("old.h5.mtd", "w"))
      os.utime("old.h5.mtd", (1e9, 1e9))
      shutil.copy("parts/a", "old.h5")
      shutil.copy("parts/a", "stale.h5")
      json.dump({"data_type": "matrix", "format": "hdf5", "rows": 9, "cols": 3}, open("stale.h5.mtd", "w"))
      open("text", "w").write("1,2")
      """;

  private static final String SMALL =
      """
      D = read("in.h5", format="hdf5", dataset="dense")
      S = read("in.h5", format="hdf5", dataset="sparse")
      N = read("in.h5", format="hdf5", dataset="none")
      P = 2 * read("parts", format="hdf5")
      O = read("other.h5", format="hdf5", dataset="dense")
      M = read("named.h5", dataset="dense")
      F = read("cells.h5ad", format="hdf5", data_type="frame", dataset="obs")
      print("> small " + sum(t(D) %*% S) + " " + sum(S != 0) + " " + ncol(N) + " " + sum(P) + " " + sum(O) + " " + sum(M))
      I = read("cells.h5ad", format="hdf5", data_type="frame", dataset="var")
      print("> town " + as.scalar(F[2, 1]) + " " + nrow(I) + " " + ncol(I))
      print("> recounted " + sum(read("old.h5") != 0))
      W = as.frame(matrix(1, 1, 2000))
      write(W, "wide.h5", format="hdf5")
      write(P, "small" + sum(P) + ".h5", format="hdf5")
      """;

  private static final String REWRITING =
      """
      load = function() return (matrix[double] X) {
        X = read("MODEcalled.h5", format="hdf5")
      }
      for (i in 1:2) {
        L = read("MODEloop.h5", format="hdf5", dataset="m")
        print("> MODE loop " + i + " " + nrow(L) + " " + sum(L))
        G = matrix(1, 4 * i, 2)
        write(G, "MODEloop.h5", format="hdf5", dataset="m")
        write(G, "MODEcalled.h5", format="hdf5", dataset="m")
        write(G, "MODE" + i + ".h5", format="hdf5", dataset="m")
      }
      A = read("MODE1.h5", format="hdf5")
      B = read("MODE2.h5", format="hdf5")
      C = load()
      print("> MODE rewritten " + nrow(A) + " " + sum(A) + " " + nrow(B) + " " + nrow(C) + " " + sum(C))
      """;

  private static final String HOLDING =
      """
      save = function(string file) {
        while (FALSE) {}
        other = matrix(7, 2, 3)
        write(other, file, format="hdf5", dataset="m")
      }
      saveAll = function() {
        while (FALSE) {}
        save("MODEheld.h5")
        save("MODElisted.h5")
      }
      H = read("MODEheld.h5", format="hdf5", dataset="m")
      K = list(read("MODElisted.h5", format="hdf5"))
      Q = read("MODEtable.h5", format="hdf5", data_type="frame", dataset="records")
      U = read("MODEtable.h5", format="hdf5", dataset="dense")
      while (FALSE) {}
      saveAll()
      while (FALSE) {}
      J = as.frame(matrix(7, 2, 5))
      write(J, "MODEtable.h5", format="hdf5", dataset="records")
      while (FALSE) {}
      print("> MODE held " + sum(H) + " " + sum(as.matrix(K[1])) + " " + as.scalar(Q[1, 1]) + " " + sum(U))
      """;

  private static final String FRAMES =
      """
      R = read("in.h5", format="hdf5", data_type="frame", dataset="records")
      T = read("pandas.h5", format="hdf5", data_type="frame")
      P = read("tables", format="hdf5", data_type="frame", dataset="t")
      E = read("in.h5", format="hdf5", data_type="frame", dataset="nobody")
      V = read("in.h5", format="hdf5", data_type="frame", dataset="records", schema="FP64,STRING,INT64,STRING,FP64")
      print("> MODE frames " + nrow(P) + " " + ncol(P) + " " + as.scalar(names[1, 4]) + " " + nrow(E))
      some = people[, 1:4]
      [Y, meta] = transformencode(target=some, spec="{recode: [town], dummycode: [town]}")
      write(Y, "MODE.encoded", format="hdf5")
      write(R, "MODE.records", format="hdf5", dataset="R")
      write(T, "MODE.times", format="hdf5", dataset="T")
      write(P, "MODE.stacked", format="hdf5", dataset="P")
      write(E, "MODE.nobody", format="hdf5", dataset="E")
      write(V, "MODE.converted", format="hdf5", dataset="V")
      """;

  private static final String ADDING =
      """
      A = matrix(seq(1, 6), 2, 3)
      Z = matrix(0, 4, 5)
      F = read("in.h5", format="hdf5", data_type="frame", dataset="records")
      D = read("in.h5", format="hdf5", dataset="dense")
      write(Z, "FILE", format="hdf5", dataset="A")
      write(F, "FILE", format="hdf5", dataset="F")
      write(D, "FILE", format="hdf5", dataset="g/D")
      write(A, "FILE", format="hdf5", dataset="A")
      write(Z, "FILE", format="hdf5", dataset="Z")
      X = read("FILE", format="hdf5", dataset="/A")
      print("> FILE at once " + nrow(X) + " " + sum(X))
      if (FALSE) print("SystemDS removes this, and would merge the blocks around it")
      Y = read("FILE", format="hdf5", dataset="g/D")
      G = read("FILE", format="hdf5", data_type="frame", dataset="F")
      print("> FILE later " + nrow(Y) + " " + sum(Y) + " " + ncol(G))
      """;

  private static final String ASSUMING =
      """
      X = read("unmarked.h5", format="hdf5", dataset="x")
      V = read("unmarked.h5", format="hdf5", dataset="virtual")
      F = read("unmarked.h5", format="hdf5", data_type="frame", dataset="t")
      print("> MODE assumed " + sum(is.na(X)) + " " + sum(V) + " " + sum(is.na(as.matrix(F))))
      """;

  @TempDir static Path folder;
  private static final List<String> STEPS = new ArrayList<>();
  private static final List<String> FAILING = new ArrayList<>();
  private static String remote;
  private static String output;

  private static String add(String mode, String script) throws IOException {
    Path file = Files.createTempFile(folder, mode, ".dml");
    Files.writeString(file, script.replace("MODE", mode));
    STEPS.add("-f " + file.getFileName() + " -exec " + mode);
    return STEPS.get(STEPS.size() - 1);
  }

  private static void addFailing(String script) throws IOException {
    FAILING.add("failed: " + add("singlenode", script));
  }

  private static String example(String start) throws IOException {
    String page = Files.readString(Path.of(System.getProperty("test.docs"), "systemds.md"));
    int first = page.indexOf(start);
    return page.substring(first, page.indexOf("```", first));
  }

  @BeforeAll
  static void runAll() throws IOException {
    Libhdf5.script(folder, INPUTS + AUTHOR);
    remote = Hdfs.shared().uri("/datasets/");
    STEPS.set(0, add("hybrid", SMALL) + " -explain runtime");
    add("singlenode", example("W = matrix(").replace("model.h5", "replaced.h5"));
    String frames = example("people = read(").replace("people.h5", "MODE.people") + FRAMES;
    String large =
        """
        M = read("in.h5", format="hdf5", data_type="frame", dataset="many")
        write(M, "many.h5", format="hdf5", dataset="M")
        """;
    for (String mode : MODES) {
      add(mode, REWRITING + frames + (mode.equals("spark") ? large : ""));
      add(mode, HOLDING);
    }
    addFailing("print(sum(read('stale.h5', format='hdf5')))");
    addFailing("s = 1; write(s, 'scalar.h5', format='hdf5')");
    addFailing("print(sum(read('absent.h5', format='hdf5')))");
    addFailing(
        "F = read('in.h5', format='hdf5', data_type='frame', dataset='huge'); print(toString(F))");

    STEPS.add("h5matrix.systemds.append=true");
    add("singlenode", example("W = matrix("));
    for (String mode : MODES) {
      add(mode, ADDING.replace("FILE", "MODE.all") + ADDING.replace("FILE", remote + "MODE.far"));
    }
    for (String file : List.of("spark.all", remote + "spark.far", "text", "parts")) {
      addFailing("A = matrix(1, 2, 2); write(A, '" + file + "', format='hdf5', dataset='Z/below')");
    }

    STEPS.add("h5matrix.systemds.convention=r");
    STEPS.add("h5matrix.systemds.fillMissingSources=true");
    for (String mode : MODES) {
      add(mode, ASSUMING);
    }

    String agent = System.getProperty("test.agent");
    String jvm = " --add-modules=jdk.incubator.vector";
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getenv("SPARK_HOME"), "bin", "spark-submit").toString());
    command.addAll(List.of("--master", "local[2]", "--conf", "spark.ui.enabled=false"));
    command.addAll(List.of("--conf", "spark.log.level=WARN"));
    command.addAll(
        List.of("--conf", "spark.extraListeners=" + DmlDatasetsJob.Witness.class.getName()));
    command.addAll(
        List.of("--driver-java-options", Programs.QUICK_JVM + jvm + " -javaagent:" + agent));
    command.addAll(List.of("--jars", agent + "," + System.getProperty("test.systemds")));
    command.addAll(List.of("--class", DmlDatasetsJob.class.getName()));
    command.add(System.getProperty("test.programs"));
    command.addAll(STEPS);
    output = Programs.run(new ProcessBuilder(command).directory(folder.toFile()));
  }

  @Test
  void onlyTheScriptsWithMistakesFailAndTheySayWhy() {
    assertEquals(
        FAILING, output.lines().filter(line -> line.startsWith("failed: ")).toList(), output);
    Expect.mentions(
        output,
        "is 2 x 3, but the script or the .mtd file says 9 x 3",
        "does not exist on FS (local mode): absent.h5",
        "in.h5: huge: column \"id\" has an integer of 2^63 or more",
        remote + "spark.far: Z/below: /Z is not a group",
        "a scalar cannot be written as HDF5",
        "parts: this is a folder");
  }

  @Test
  void smallDataIsPlannedFromItsHeadersAndStartsNoSpark() throws IOException {
    String small = output.substring(0, output.indexOf("> hybrid frames"));
    Expect.mentions(small, "> small 332.0 2 3 42.0 66.0 66.0", "> town Lima 1 0", "> recounted 6");
    Expect.mentions(small, "hdf5 3 4 -1 2 copy sparse", "hdf5 3 4 -1 -1 copy dense");
    assertFalse(small.contains("> a Spark context starts"), small);
    Expect.mentions(output, "> a Spark context starts");
    assertEquals(
        "42.0",
        Libhdf5.script(folder, "print(h5py.File(path + '/small42.0.h5')['data'][()].sum())"));
  }

  @Test
  void aFileThatTheScriptRewritesHasTheSizeOfTheMoment() {
    for (String mode : MODES) {
      Expect.mentions(
          output,
          "> " + mode + " loop 1 2 6.0",
          "> " + mode + " loop 2 4 8.0",
          "> " + mode + " rewritten 4 8.0 8 8 16.0");
    }
  }

  @Test
  void variablesKeepTheirValuesWhenTheirFileIsReplaced() {
    MODES.forEach(mode -> Expect.mentions(output, "> " + mode + " held 6.0 6.0 200 66.0"));
  }

  @Test
  void propertiesNameTheConventionAndFillMissingSources() {
    MODES.forEach(mode -> Expect.mentions(output, "> " + mode + " assumed 1.0 28.0 1.0"));
  }

  @Test
  void boundAndPreparedReadsGetNoSizeFromTheFile() {
    Expect.mentions(output, "> bound 1 3.0 10.0", "> prepared 2", "> prepared 5");
  }

  @Test
  void framesKeepTheirNamesTypesAndMissingValues() throws IOException {
    MODES.forEach(mode -> Expect.mentions(output, "> " + mode + " frames 3 5 member 0"));
    Libhdf5.script(
        folder,
        INPUTS
            + """
            def frame(name, dataset):
                return anndata.io.read_elem(h5py.File(name)[dataset]).reset_index(drop=True)
            pd.testing.assert_frame_equal(frame("many.h5", "M"), many)
            assert frame("wide.h5", "data").sum(axis=1).tolist() == [2000]
            wanted = people.astype({"town": object, "age": "Int32"}).reset_index(drop=True)
            for mode in ("singlenode", "hybrid", "spark"):
                if mode == "spark":
                    wanted.loc[2, "note"] = None  # SystemDS sends an empty string as null.
                pd.testing.assert_frame_equal(frame(mode + ".people", "people"), wanted)
                pd.testing.assert_frame_equal(frame(mode + ".stacked", "P"), wanted)
                encoded = h5py.File(mode + ".encoded")["data"][()]
                assert sorted(encoded[:, :2].T.tolist()) == [[0, 1, 0], [1, 0, 1]], encoded
                assert encoded[::2, 2:].tolist() == [[31, 1.5, 1], [47, 1.75, 1]], encoded
                found = h5py.File(mode + ".records")["R"][()]
                assert found.dtype.names == records.dtype.names and found.tolist() == records.tolist()
                assert [found.dtype[at].str for at in range(5)] == ["<i4", "<i8", "<i8", "|O", "<f8"]
                assert h5py.File(mode + ".converted")["V"][0].tolist()[:2] == (200.0, b"4000000000")
                nobody = h5py.File(mode + ".nobody")["E"]
                assert (nobody.shape, nobody.dtype) == ((0,), found.dtype), (mode, nobody.dtype)
                times = frame(mode + ".times", "T")
                assert times.iloc[0].tolist() == ["2024-05-01T12:00:00", "2024-05-01T12:00:00Z", "PT1H30M"]
                assert times.iloc[1].isna().all()
            """);
  }

  @Test
  void aWriteThatLosesAnotherDatasetWarns() {
    List<String> warnings =
        output
            .lines()
            .filter(line -> line.startsWith("h5matrix: warning") && !line.contains("table.h5"))
            .toList();
    assertEquals(1, warnings.size(), output);
    Expect.mentions(warnings.get(0), "replaced.h5", "/layer/weights is lost", "append=true");
  }

  @Test
  void writesAddToAFileAndFailuresLoseNothing() throws IOException {
    var far = new org.apache.hadoop.fs.Path(remote);
    try (FileSystem fs = FileSystem.newInstance(far.toUri(), new Configuration())) {
      fs.copyToLocalFile(false, far, new org.apache.hadoop.fs.Path(folder + "/far"), true);
    }
    Expect.files(folder.resolve("far"), "hybrid.far", "singlenode.far", "spark.far");
    for (String mode : MODES) {
      for (String file : List.of(mode + ".all", remote + mode + ".far")) {
        Expect.mentions(output, "> " + file + " at once 2 21.0", "> " + file + " later 3 66.0 5");
      }
    }
    Libhdf5.script(
        folder,
        INPUTS
            + """
            for mode in ("singlenode", "hybrid", "spark"):
                for name in (mode + ".all", f"far/{mode}.far"):
                    with h5py.File(name) as file:
                        assert list(file) == ["A", "F", "Z", "g"] and not os.path.exists(name + ".mtd")
                        assert np.array_equal(file["A"], np.arange(1, 7).reshape(2, 3))
                        assert np.array_equal(file["Z"], np.zeros((4, 5)))
                        assert np.array_equal(file["g/D"], np.arange(12).reshape(3, 4))
                        assert file["F"][()].tolist() == records.tolist()
            assert list(h5py.File("model.h5")["layer"]) == ["bias", "weights"]
            assert open("text").read() == "1,2" and sorted(os.listdir("parts")) == ["a", "b"]
            assert not [name for name in os.listdir() if name.startswith(".h5matrix")]
            """);
  }
}
