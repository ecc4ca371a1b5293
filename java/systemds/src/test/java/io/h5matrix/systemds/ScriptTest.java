package io.h5matrix.systemds;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.Expect;
import io.h5matrix.Libhdf5;
import io.h5matrix.hadoop.Hdfs;
import io.h5matrix.hadoop.Minio;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whole DML scripts. */
class ScriptTest {
  @TempDir Path folder;

  private static org.apache.hadoop.fs.Path hadoop(Object path) {
    return new org.apache.hadoop.fs.Path(path.toString());
  }

  @Test
  void theExampleOfTheDocsTrainsOnHdfsAsFromCsv() throws IOException {
    String page = Files.readString(Path.of(System.getProperty("test.docs"), "systemds.md"));
    Matcher example = Pattern.compile("```r\n(.*?)```", Pattern.DOTALL).matcher(page);
    assertTrue(example.find());
    Libhdf5.script(
        folder,
        """
        rng = np.random.default_rng(1)
        x = rng.normal(size=(5000, 30)).astype("f4")
        y = (x @ np.arange(30) + rng.normal(size=5000)).astype("f4")
        with h5py.File(path + "/train.h5", "w") as file:
            for name, values in {"X": x, "y": y}.items():
                file.create_dataset(name, data=values, compression="gzip")
                np.savetxt(f"{path}/{name}.csv", values.astype("f8"), "%.17g", ",")
        """);
    Dml.stock(folder)
        .run(
            """
            B = lm(X=read("X.csv", format="csv"), y=read("y.csv", format="csv"), verbose=FALSE)
            write(B, "model.csv", format="csv")
            """);
    Hdfs server = Hdfs.shared();
    try (FileSystem fs =
        FileSystem.newInstance(hadoop(server.uri("/")).toUri(), new Configuration())) {
      fs.copyFromLocalFile(hadoop(folder.resolve("train.h5")), hadoop("/train.h5"));
      String more =
          """
          D = diag(seq(1, 500))
          E = matrix(0, 0, 3)
          write(D, "%s", format="hdf5", dataset="a/D")
          write(E, "%s", format="hdf5", dataset="E")
          """
              .formatted(server.uri("/sparse.h5"), server.uri("/empty.h5"));
      String output =
          Dml.ours(folder)
              .run(
                  example.group(1) + more,
                  "-nvargs",
                  "data=" + server.uri("/train.h5"),
                  "model=" + server.uri("/model.h5"));
      for (String name : List.of("model.h5", "sparse.h5", "empty.h5")) {
        assertTrue(fs.exists(hadoop("/" + name)), output);
        fs.copyToLocalFile(hadoop("/" + name), hadoop(folder.resolve(name)));
      }
    }
    Libhdf5.script(
        folder,
        """
        model = h5py.File(path + "/model.h5")["B"][:, 0]
        assert np.array_equal(model, np.loadtxt(path + "/model.csv"))
        assert np.allclose(model, np.arange(30), atol=0.1)
        assert np.array_equal(h5py.File(path + "/sparse.h5")["a/D"], np.diag(np.arange(1, 501)))
        assert h5py.File(path + "/empty.h5")["E"].shape == (0, 3)
        """);
  }

  @Test
  void aScriptReadsFromS3AndWritesThere() throws IOException {
    try (var s3 = new Minio()) {
      s3.script(
          folder.resolve("in.h5"),
          """
          with h5py.File(path, "w") as file:
              file.create_dataset("X", data=np.arange(600_000.0).reshape(-1, 200), chunks=(100, 50))
          put("in.h5", path)
          """);
      var site = new Configuration(false);
      s3.settings().forEach(site::set);
      try (var out =
          Files.newOutputStream(
              Files.createDirectory(folder.resolve("conf")).resolve("core-site.xml"))) {
        site.writeXml(out);
      }
      String classPath =
          Dml.classPath("conf", Dml.BUNDLE, Dml.ENGINE)
              + File.pathSeparator
              + System.getProperty("test.s3a");
      String output =
          new Dml(folder, List.of("-cp", classPath))
              .run(
                  """
                  Y = 2 * read($in, format="hdf5", dataset="X")
                  write(Y, $out, format="hdf5", dataset="Y")
                  """,
                  "-nvargs",
                  "in=" + Minio.uri("in.h5"),
                  "out=" + Minio.uri("out.h5"));
      assertFalse(output.contains("Exception"), output);
      s3.script(
          folder,
          "assert np.array_equal(get('out.h5')['Y'], 2 * np.arange(600_000).reshape(-1, 200))");
    }
  }

  @Test
  void stockReadsWhatWeWriteAndWeReadWhatItCannot() throws IOException {
    // With blocks this small, stock SystemDS writes a small matrix in pieces.
    Path conf = Files.createDirectory(folder.resolve("conf"));
    for (String name : List.of("hdfs-site.xml", "mapred-site.xml")) {
      Files.writeString(
          conf.resolve(name),
          "<configuration><property><name>dfs.blocksize</name><value>1024</value></property></configuration>");
    }
    String make = "X = matrix(seq(1, 400), 40, 10)\n";
    Dml.ours(folder).run(make + "write(X, \"ours.h5\", format=\"hdf5\", dataset=\"X\")");
    String equal = "print(\"equal \" + sum(X == read(\"%s\", format=\"hdf5\", dataset=\"%s\")))\n";
    var stock =
        new Dml(
            folder,
            List.of("-XX:ActiveProcessorCount=2", "-cp", Dml.classPath("conf", Dml.ENGINE)));
    String output =
        stock.run(
            make
                + equal.formatted("ours.h5", "X")
                + "write(X, \"stock.h5\", format=\"hdf5\", dataset=\"a/b\")");
    Expect.mentions(output, "equal 400");
    assertTrue(Files.exists(folder.resolve("stock.h5/0-m-00001")));
    String unchanged =
        """
        U = read("ours.h5", format="hdf5", dataset="X")
        while (FALSE) {}
        write(U, "skipped.h5", format="hdf5", dataset="U")
        """;
    output = Dml.ours(folder).run(make + equal.formatted("stock.h5", "a/b") + unchanged);
    Expect.mentions(output, "equal 400", "warning: U is not written");
  }

  @Test
  void parforWritesEachFileUnderItsOwnName() throws IOException {
    var script =
        new StringBuilder("parfor (i in 1:8, par=4, mode=LOCAL, opt=CONSTRAINED, check=0) {\n");
    for (int turn = 1; turn <= 8; turn++) {
      script.append(
          "if (i == %d) { X = matrix(i, 900, 500); write(X, \"%<d.h5\", format=\"hdf5\", dataset=\"d%<d\") }\n"
              .formatted(turn));
    }
    Dml.ours(folder).run(script + "}");
    String judge =
        "print(*(h5py.File(f'{path}/{i}.h5')[f'd{i}'][()].sum() / 450000 for i in range(1, 9)))";
    assertEquals("1.0 2.0 3.0 4.0 5.0 6.0 7.0 8.0", Libhdf5.script(folder, judge));
  }

  @Test
  void parforAddsToOneFileButOnlyWithTheAgent() throws IOException {
    var script =
        new StringBuilder("parfor (i in 1:4, par=4, mode=LOCAL, opt=CONSTRAINED, check=0) {\n");
    for (int turn = 1; turn <= 4; turn++) {
      script.append(
          "if (i == %d) { X = matrix(i, i, 3); write(X, 'all.h5', format='hdf5', dataset='d%<d') }\n"
              .formatted(turn));
    }
    // After a matrix that it has only read, SystemDS writes the .mtd file once more.
    script.append("}\nC = read('in.csv', format='csv')\n");
    script.append("write(C, 'all.h5', format='hdf5', dataset='last')");
    Files.writeString(folder.resolve("in.csv"), "1,2\n");
    String classPath = Dml.classPath(Dml.BUNDLE, Dml.ENGINE);
    String append = "-Dh5matrix.systemds.append=true";
    new Dml(folder, List.of(append, Dml.AGENT, "-cp", classPath)).run(script.toString());
    Files.copy(folder.resolve("all.h5"), folder.resolve("other.h5"));
    String unchanged =
        """
        U = read("other.h5", format="hdf5", dataset="d1")
        write(U, "all.h5", format="hdf5", dataset="U")
        """;
    String output = new Dml(folder, List.of(append, "-cp", classPath)).run(unchanged);
    Expect.mentions(output, "append needs the agent");
    String judge = "print(*(values[()].sum() for values in h5py.File(path).values()))";
    assertEquals("3.0 12.0 27.0 48.0 3.0", Libhdf5.script(folder.resolve("all.h5"), judge));
    assertFalse(Files.exists(folder.resolve("all.h5.mtd")));
  }

  @Test
  void writesOutOfCore() throws IOException {
    Dml.stock(folder)
        .run("X = matrix(seq(1, 2500 * 1200), 2500, 1200); write(X, \"in\", format=\"binary\")");
    String output =
        Dml.ours(folder)
            .run(
                "X = read(\"in\"); Y = X * 2; write(Y, \"out.h5\", format=\"hdf5\", dataset=\"X\")",
                "-ooc",
                "-stats");
    Expect.mentions(output, "ooc_");
    String judge =
        "print(np.array_equal(h5py.File(path)['X'], 2 * np.arange(1, 3000001).reshape(2500, 1200)))";
    assertEquals("True", Libhdf5.script(folder.resolve("out.h5"), judge));
  }
}
