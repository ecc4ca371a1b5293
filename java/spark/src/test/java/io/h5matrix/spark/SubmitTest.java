package io.h5matrix.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.Cells;
import io.h5matrix.Expect;
import io.h5matrix.Libhdf5;
import io.h5matrix.Programs;
import io.h5matrix.hadoop.Hdfs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Jobs under spark-submit, which get the jar by {@code --jars} alone and have no SystemDS. */
class SubmitTest {
  @TempDir Path folder;

  private String submit(List<String> settings, String... arguments) throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getenv("SPARK_HOME"), "bin", "spark-submit").toString());
    command.addAll(List.of("--jars", System.getProperty("test.bundle")));
    Stream.concat(Stream.of("spark.ui.enabled=false", "spark.log.level=WARN"), settings.stream())
        .forEach(setting -> command.addAll(List.of("--conf", setting)));
    command.addAll(List.of(arguments));
    var process = new ProcessBuilder(command).directory(folder.toFile());
    process.environment().put("PYSPARK_PYTHON", System.getenv("H5MATRIX_PYTHON"));
    // The launcher, the driver and the executors all inherit this.
    process.environment().put("JAVA_TOOL_OPTIONS", Programs.QUICK_JVM);
    return Programs.run(process);
  }

  @Test
  void executorsWriteShuffledRowsToHdfsThoughTasksFail() throws IOException {
    Cells cells = Cells.random(new Random(6), 2950, 50);
    new Libhdf5(folder)
        .add(folder.resolve("in.h5"), "/x", "<f4", cells, Libhdf5.gzipChunks(70, 50))
        .write();
    List<String> settings =
        List.of(
            "spark.master=local-cluster[2,1,1024]",
            "spark.sql.files.maxPartitionBytes=400000",
            "spark.hadoop.dfs.blocksize=65536",
            "spark.hadoop.dfs.replication=1",
            "spark.hadoop.fs.hdfs.impl=" + ClusterJob.FailsOnce.class.getName());
    String programs = System.getProperty("test.programs");
    String output =
        submit(
            settings,
            "--class",
            ClusterJob.class.getName(),
            programs,
            Hdfs.shared().uri("/job"),
            "" + folder);
    long sum = IntStream.range(0, 2950).mapToLong(row -> row * (long) cells.get(row, 49)).sum();
    Expect.mentions(output, "failures 2, sum " + sum + ", [folder, in.h5, single.h5]");

    var judge = new Libhdf5(folder);
    judge.add(folder.resolve("single.h5"), "/data", "<f8", cells, Libhdf5.gzipChunks(100, 32));
    try (Stream<Path> files = Files.list(folder.resolve("folder"))) {
      List<Path> parts = files.sorted().toList();
      assertEquals(3, parts.size(), parts.toString());
      for (int part = 0; part < 3; part++) {
        Cells own = cells.slice(1000 * part, Math.min(2950, 1000 * part + 1000), 0, 50);
        judge.add(parts.get(part), "/data", "<f8", own, "{}");
      }
    }
    judge.judge();
  }

  private static String firstExample(String page) throws IOException {
    String manual = Files.readString(Path.of(System.getProperty("test.docs"), page));
    Matcher example = Pattern.compile("(?s)```python\n(.*?)```").matcher(manual);
    assertTrue(example.find());
    return example.group(1);
  }

  @Test
  @Tag("spark4")
  void theManualsPySparkExampleTrainsAModelOnAnnData() throws IOException {
    Libhdf5.script(
        folder.resolve("cells.h5ad"),
        """
        import anndata, pandas as pd, scipy.sparse as sp
        random = np.random.default_rng(1)
        kinds = random.integers(3, size=600)
        counts = random.poisson(np.where(np.arange(60) % 3 == kinds[:, None], 1.5, 0.05))
        obs = pd.DataFrame({"cell_type": pd.Categorical.from_codes(kinds, ["B", "NK", "T"])})
        anndata.AnnData(sp.csr_matrix(counts, dtype="f4"), obs).write_h5ad(path)
        """);
    String program =
        firstExample("spark.md")
            + firstExample("spark-tables.md")
            + firstExample("spark-writing-tables.md")
            + firstExample("spark-anndata.md");
    Files.writeString(folder.resolve("train.py"), program);

    Expect.mentions(submit(List.of("spark.master=local[2]"), "train.py"), "accuracy 1.00");
    String code =
        """
        import anndata
        kinds = anndata.read_h5ad(path + "/cells.h5ad").obs["cell_type"].cat.codes.to_numpy()
        found = h5py.File(path + "/probabilities.h5")["data"][...]
        print(found.shape, np.allclose(found.sum(axis=1), 1), len(set(zip(kinds, found.argmax(axis=1)))))
        cells, subset = (anndata.read_h5ad(f"{path}/{name}.h5ad") for name in ("cells", "b_cells"))
        assert (subset.X != cells[kinds == 0].X).nnz == 0
        """;
    assertEquals("(600, 3) True 3", Libhdf5.script(folder, code));
  }
}
