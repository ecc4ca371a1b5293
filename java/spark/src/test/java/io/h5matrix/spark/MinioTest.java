package io.h5matrix.spark;

import static io.h5matrix.spark.Frames.CONTEXT;
import static io.h5matrix.spark.Frames.expect;
import static io.h5matrix.spark.Frames.fails;
import static io.h5matrix.spark.Frames.hdf5;
import static io.h5matrix.spark.Frames.shuffled;
import static io.h5matrix.spark.Frames.single;
import static io.h5matrix.spark.Frames.writer;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.h5matrix.Cells;
import io.h5matrix.Expect;
import io.h5matrix.H5Exception.Kind;
import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.hadoop.HadoopFiles;
import io.h5matrix.hadoop.Minio;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.hadoop.fs.FileSystem;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Hadoop's real S3A client, against a real S3 server. */
@Tag("spark3")
class MinioTest {
  private static final int COLS = 30;

  private static Minio s3;
  private static FileSystem fs;

  @TempDir Path folder;

  @BeforeAll
  static void start() throws IOException {
    s3 = new Minio();
    s3.settings().forEach(CONTEXT.hadoopConfiguration()::set);
    fs = FileSystem.get(URI.create(Minio.uri("")), CONTEXT.hadoopConfiguration());
  }

  @AfterAll
  static void stop() throws IOException {
    if (s3 != null) {
      try {
        fs.close();
      } finally {
        s3.close();
      }
    }
  }

  /** These rows of the matrix whose cells count up from 0. */
  private static Cells counting(int first, int end) {
    return new Cells(
        end - first, COLS, IntStream.range(first * COLS, end * COLS).asDoubleStream().toArray());
  }

  private static org.apache.hadoop.fs.Path path(String key) {
    return new org.apache.hadoop.fs.Path(Minio.uri(key));
  }

  /** h5py stacks all that is under the key, but for an append's record, and Spark loads it. */
  private void judge(String key, int objects, int first, int end) throws IOException {
    List<String> keys = new ArrayList<>();
    for (var files = fs.listFiles(path(key), true); files.hasNext(); ) {
      keys.add(files.next().getPath().toUri().getPath().substring(1));
    }
    keys.removeIf(found -> found.startsWith(key + "/.append-"));
    assertEquals(objects, keys.size(), keys::toString);
    s3.script(
        folder,
        """
        found = np.concatenate([get(key)["data"][()] for key in sorted("%s".split())])
        assert np.array_equal(found, np.arange(%d, %d).reshape(-1, %d))
        """
            .formatted(String.join(" ", keys), first * COLS, end * COLS, COLS));
    expect(counting(first, end), hdf5().load(Minio.uri(key)));
  }

  @Test
  void sparkReadsWhatH5pyWroteAndFollowsItsLinks() throws IOException {
    s3.script(
        folder,
        """
        import anndata, scipy.sparse
        x = np.arange(700 * 30.0).reshape(700, 30)
        with h5py.File(path + "/main.h5", "w") as main, h5py.File(path + "/other.h5", "w") as other:
            main.create_dataset("dense", data=x, chunks=(50, 10), compression="gzip")
            anndata.io.write_elem(other, "csr", scipy.sparse.csr_matrix(x))
            main["linked"] = h5py.ExternalLink("an other.h5", "csr")
        put("in/main.h5", path + "/main.h5")
        put("in/an other.h5", path + "/other.h5")
        """);
    for (String dataset : List.of("/dense", "/linked")) {
      expect(counting(0, 700), Frames.load(Minio.uri("in/main.h5"), dataset));
    }
  }

  @Test
  void aFolderIsWrittenOverwrittenAndAppendedTo() throws IOException {
    String out = Minio.uri("folder/out");
    writer(shuffled(counting(0, 700))).save(out);
    judge("folder/out", 3, 0, 700);
    writer(shuffled(counting(100, 400))).mode("overwrite").save(out);
    judge("folder/out", 2, 100, 400);
    writer(shuffled(counting(400, 700))).mode("append").save(out);
    judge("folder/out", 4, 100, 700);
    // A listing gives times in milliseconds, and HEAD in whole seconds.
    expect(counting(100, 700), hdf5().load(out + "/*.h5"));
  }

  @Test
  void oneFileIsWrittenAndOverwrittenButNotAppendedTo() throws IOException {
    String out = Minio.uri("single/out.h5");
    single(shuffled(counting(0, 700))).save(out);
    judge("single/out.h5", 1, 0, 700);
    single(shuffled(counting(100, 400))).mode("overwrite").save(out);
    fails(() -> single(shuffled(counting(400, 700))).mode("append").save(out), "append");
    judge("single/out.h5", 1, 100, 400);
    assertEquals(1, fs.listStatus(path("single")).length);
  }

  @Test
  void aTableWithStringsIsWrittenAsOneFileAndAsAFolder() throws IOException {
    var frame = TableWriteTest.numbered(0, 3000);
    TableWriteTest.single(frame).option("chunks", 100).save(Minio.uri("table/one.h5"));
    TableWriteTest.table(frame).save(Minio.uri("table/parts"));
    String part = fs.listStatus(path("table/parts"))[0].getPath().getName();
    for (String key : List.of("one.h5", "parts/" + part)) {
      String read = "t = get('table/%s')['data'][()]\nassert len(t) == 3000\n".formatted(key);
      s3.script(folder, read + TableWriteTest.IS_NUMBERED);
    }
  }

  @Test
  void aFileAndAFolderReplaceEachOther() throws IOException {
    String out = Minio.uri("either/out");
    writer(shuffled(counting(0, 300))).save(out);
    single(shuffled(counting(100, 400))).mode("overwrite").save(out);
    judge("either/out", 1, 100, 400);
    writer(shuffled(counting(200, 500))).mode("overwrite").save(out);
    judge("either/out", 2, 200, 500);
  }

  @Test
  void anObjectThatIsReplacedOrDeletedWhileItIsOpenIsAnError() throws IOException {
    var path = path("replaced.h5");
    HadoopFiles.write(fs, path, out -> out.write("/data", counting(0, 20_000).view()));
    try (H5File file = HadoopFiles.open(fs, path)) {
      H5Matrix old = file.matrix("/data");
      HadoopFiles.write(fs, path, out -> out.write("/data", counting(1, 20_001).view()));
      Expect.failure(Kind.STALE, old::readDense, Minio.uri("replaced.h5"), "was replaced");
      file.refresh();
      H5Matrix fresh = file.matrix("/data");
      Expect.matrix(counting(1, 11), fresh.slice(0, 10, 0, COLS).readDense());
      fs.delete(path, false);
      Expect.failure(Kind.STALE, fresh::readDense, "or deleted");
    }
  }
}
