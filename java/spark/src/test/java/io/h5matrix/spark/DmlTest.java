package io.h5matrix.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.Expect;
import io.h5matrix.Libhdf5;
import io.h5matrix.Programs;
import io.h5matrix.hadoop.Hdfs;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Plain DML under spark-submit, with h5matrix-systemds.jar as the agent. */
@Tag("spark3")
class DmlTest {
  private static final String AGENT = System.getProperty("test.agent");
  private static final String ENGINE = System.getProperty("test.systemds");
  private static final String JVM = "--add-modules=jdk.incubator.vector";

  private static final String INPUTS =
      """
      import os, shutil, anndata, scipy.sparse as sp
      os.chdir(path)
      at = np.arange(2100 * 1200).reshape(2100, 1200)
      x = np.where((at < 30000) | ((at < 2400000) & (at % 97 == 0)), at % 1009 + 1.0, 0)
      small = x[:1300, :7] + 1
      rare = sp.coo_matrix(([1.0, 2, 3], ([0, 4999, 4999], [5, 0, 3999])), (9000, 4000)).tocsr()
      """;

  @TempDir Path folder;

  private String submit(String... arguments) throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getenv("SPARK_HOME"), "bin", "spark-submit").toString());
    command.addAll(List.of("--conf", "spark.ui.enabled=false", "--conf", "spark.log.level=WARN"));
    command.addAll(
        List.of("--driver-java-options", Programs.QUICK_JVM + " " + JVM + " -javaagent:" + AGENT));
    command.addAll(List.of(arguments));
    return Programs.run(new ProcessBuilder(command).directory(folder.toFile()));
  }

  /** Returns SystemDS's command line. */
  private String script(String mode, String text) throws IOException {
    Path file = Files.writeString(Files.createTempFile(folder, mode, ".dml"), text);
    return "-f " + file.getFileName() + " -exec " + mode;
  }

  private static String doubling(String output) {
    return """
        X = read("in.h5", format="hdf5", dataset="X")
        Y = X * 2
        write(Y, "%s", format="hdf5", dataset="Y")
        """
        .formatted(output);
  }

  @Test
  void scriptsReadAndWriteInEveryModeBesideTheSparkJar() throws IOException {
    Libhdf5.script(
        folder,
        INPUTS
            + """
            with h5py.File("in.h5", "w") as file:
                file.create_dataset("X", data=x, chunks=(128, 1200), compression="lzf")
                file["small"], file["none"] = small, np.zeros((0, 3))
                anndata.io.write_elem(file, "rare", rare)
            os.mkdir("parts"), os.mkdir("segments")
            for name, rows in {"parts/a": small[:700], "parts/b": small[700:], "whole": small}.items():
                with h5py.File(name, "w") as file:
                    file["m"] = rows
            whole = open("whole", "rb").read()
            for number, piece in enumerate([whole[:30000], whole[30000:]]):
                open(f"segments/0-m-0000{number}", "wb").write(piece)
            for name in ("singlenode.own", "hybrid.own", "spark.own", "kept"):
                shutil.copy("whole", name)
            """);
    Files.writeString(
        folder.resolve("blocks.xml"),
        "<root><sysds.defaultblocksize>300</sysds.defaultblocksize></root>");
    List<String> steps = new ArrayList<>();
    for (String mode : List.of("singlenode", "hybrid", "spark")) {
      String more =
          """
          S = read("in.h5", format="hdf5", dataset="small")
          P = read("parts", format="hdf5")
          G = read("segments", format="hdf5")
          R = read("in.h5", format="hdf5", dataset="rare")
          N = read("in.h5", format="hdf5", dataset="none")
          O = read("MODE.own", format="hdf5")
          total = sum(O)
          if (total < 0) print("never")
          write(S, "MODE.same", format="hdf5", dataset="a/b")
          write(N, "MODE.none", format="hdf5", dataset="N")
          B = cbind(P, G)
          write(B, "MODE.both", format="hdf5", dataset="B")
          T = O + 1
          write(T, "MODE.own", format="hdf5", dataset="T")
          computed = ifelse(total > 0, "hdf5", "csv")
          while (FALSE) {}
          write(T, "MODE.computed", format=computed)
          print("MODE: " + (sum(O * O) > 0) + " " + (sum(T) - total) + " " + sum(R))
          """;
      steps.add(script(mode, doubling(mode + ".h5") + more.replace("MODE", mode)));
    }
    steps.add("h5matrix.systemds.compression=gzip:1");
    steps.add(script("spark", doubling("blocks.h5")) + " -config blocks.xml");
    steps.add("h5matrix.systemds.sparse=true");
    String rare =
        """
        R = t(read("in.h5", format="hdf5", dataset="rare"))
        write(R, "rare.h5", format="hdf5", dataset="R")
        """;
    steps.add(script("spark", doubling("sparse.h5") + rare));
    String wrong =
        """
        W = read("in.h5", format="hdf5", dataset="X", rows=5, cols=1200)
        write(W, "kept", format="hdf5", dataset="W")
        """;
    steps.add(script("spark", wrong));

    List<String> arguments =
        new ArrayList<>(
            List.of(
                "--master",
                "local[2]",
                "--driver-class-path",
                AGENT,
                "--jars",
                String.join(",", AGENT, System.getProperty("test.bundle"), ENGINE),
                "--class",
                DmlJob.class.getName(),
                System.getProperty("test.programs")));
    arguments.addAll(steps);
    String output = submit(arguments.toArray(String[]::new));

    assertEquals(
        List.of("failed: " + steps.get(steps.size() - 1)),
        output.lines().filter(line -> line.startsWith("failed: ")).toList(),
        output);
    Expect.mentions(
        output,
        "singlenode: TRUE 9100.0 6.0",
        "hybrid: TRUE 9100.0 6.0",
        "spark: TRUE 9100.0 6.0",
        "is 2100 x 1200, but the script or the .mtd file says 5 x 1200",
        "6 tiles, 2100 rows");
    Libhdf5.script(
        folder,
        INPUTS
            + """
            import json
            def expect(name, dataset, values):
                with h5py.File(name) as file:
                    assert list(file) == [dataset.split("/")[0]], (name, list(file))
                    stored = file[dataset]
                    found = stored[()] if isinstance(stored, h5py.Dataset) else anndata.io.read_elem(stored)
                assert sp.issparse(found) == sp.issparse(values) and found.shape == values.shape, name
                assert (found != values).sum() == 0, name
                told = json.load(open(name + ".mtd"))
                wanted = ("hdf5", *values.shape, (values != 0).sum())
                assert (told["format"], told["rows"], told["cols"], told["nnz"]) == wanted, (name, told)
            for mode in ("singlenode", "hybrid", "spark"):
                expect(mode + ".h5", "Y", 2 * x)
                expect(mode + ".same", "a/b", small)
                expect(mode + ".none", "N", np.zeros((0, 3)))
                expect(mode + ".both", "B", np.hstack([small, small]))
                expect(mode + ".own", "T", small + 1)
                expect(mode + ".computed", "systemdsh5", small + 1)
            expect("blocks.h5", "Y", 2 * x)
            blocks = h5py.File("blocks.h5")["Y"]
            assert (blocks.chunks, blocks.compression) == ((300, 300), "gzip")
            expect("sparse.h5", "Y", sp.csr_matrix(2 * x))
            expect("rare.h5", "R", rare.T.tocsr())
            assert open("kept", "rb").read() == open("whole", "rb").read()
            assert not [name for name in os.listdir() if name.startswith(".h5matrix")]
            """);
  }

  /** The matrix is 640 MiB as doubles. It is stored as bytes, which are quicker to put on HDFS. */
  @Test
  void aClusterFitsAModelToFourTimesTheDriversHeapAsOneNodeDoes() throws IOException {
    Libhdf5.script(
        folder.resolve("train.h5"),
        """
        random = np.random.default_rng(1)
        x = random.integers(-50, 50, (1_310_720, 64), "i1")
        with h5py.File(path, "w") as file:
            file["X"] = x
            file["y"] = x[:, 3] * 2.0 - x[:, 60] + random.normal(size=len(x))
        """);
    String remote = Hdfs.shared().uri("/lm");
    var home = new org.apache.hadoop.fs.Path(remote);
    String train =
        """
        X = read($data, format="hdf5", dataset="X")
        y = read($data, format="hdf5", dataset="y")
        B = lm(X=X, y=y, verbose=FALSE)
        write(B, $model, format="hdf5", dataset="B")
        """;
    Files.writeString(folder.resolve("train.dml"), train);
    // This fits the driver's budget, so the driver gets the write, but it is too large to gather.
    String half = "H = X[1:150000, ] * 2; write(H, 'half.h5', format='hdf5')";
    Files.writeString(folder.resolve("both.dml"), train + half);
    String output;
    try (FileSystem fs = FileSystem.newInstance(home.toUri(), new Configuration())) {
      fs.copyFromLocalFile(
          new org.apache.hadoop.fs.Path(folder + "/train.h5"), home.suffix("/train.h5"));
      output =
          submit(
              "--master",
              "local-cluster[2,1,1024]",
              "--driver-memory",
              "160m",
              "--conf",
              "spark.testing.reservedMemory=0",
              "--conf",
              "spark.executor.extraJavaOptions=-XX:+UseSerialGC",
              "--driver-class-path",
              AGENT,
              "--jars",
              AGENT,
              ENGINE,
              "-f",
              "both.dml",
              "-stats",
              "100",
              "-nvargs",
              "data=" + remote + "/train.h5",
              "model=" + remote + "/model.h5");
      assertTrue(fs.exists(home.suffix("/model.h5")), output);
      fs.copyToLocalFile(
          false,
          home.suffix("/model.h5"),
          new org.apache.hadoop.fs.Path(folder + "/many.h5"),
          true);
    }
    Expect.mentions(output, "sp_tsmm");
    assertFalse(output.contains("sp_write"), output);

    // SystemDS's products use the vector API, which is slow without the optimising compiler.
    List<String> alone = new ArrayList<>(List.of(Programs.JAVA, "-Xmx2g", "-XX:+UseSerialGC"));
    String libraries = Path.of(ENGINE).resolveSibling("lib") + File.separator + "*";
    alone.addAll(List.of("-cp", String.join(File.pathSeparator, AGENT, ENGINE, libraries)));
    String rest = " org.apache.sysds.api.DMLScript -f train.dml -exec singlenode";
    alone.addAll(List.of((JVM + rest + " -nvargs data=train.h5 model=one.h5").split(" ")));
    Programs.run(new ProcessBuilder(alone).directory(folder.toFile()));
    Libhdf5.script(
        folder,
        """
        one, many = (h5py.File(f"{path}/{name}.h5")["B"][:, 0] for name in ("one", "many"))
        assert np.allclose(one, many, rtol=0, atol=1e-11), abs(one - many).max()
        assert np.allclose(many, 2 * np.eye(64)[3] - np.eye(64)[60], atol=1e-3)
        half = h5py.File(path + "/half.h5")["data"]
        assert half.chunks, "the driver has gathered it"
        assert np.array_equal(half, 2 * h5py.File(path + "/train.h5")["X"][:150000])
        """);
  }
}
