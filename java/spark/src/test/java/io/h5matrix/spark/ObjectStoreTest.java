package io.h5matrix.spark;

import static io.h5matrix.spark.Frames.CONTEXT;
import static io.h5matrix.spark.Frames.expect;
import static io.h5matrix.spark.Frames.fails;
import static io.h5matrix.spark.Frames.hdf5;
import static io.h5matrix.spark.Frames.shuffled;
import static io.h5matrix.spark.Frames.single;
import static io.h5matrix.spark.Frames.writer;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.Cells;
import io.h5matrix.Expect;
import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.hadoop.HadoopFiles;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.io.IOUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Hadoop's real S3A client, against {@link S3Server}, for counts and faults. */
@Tag("spark3")
class ObjectStoreTest {
  /** These make three parts and two. */
  private static final Cells NEW = Cells.random(new Random(3), 700, 30);

  private static final Cells OLD = Cells.random(new Random(4), 300, 30);

  /** This takes 16 MiB. */
  private static final Cells LARGE = Cells.random(new Random(5), 2048, 1024);

  private static final String OUT = S3Server.uri("job/out");

  private static S3Server s3;
  private static FileSystem fs;

  @BeforeAll
  static void start() throws IOException {
    s3 = new S3Server();
    s3.settings().forEach(CONTEXT.hadoopConfiguration()::set);
    fs = FileSystem.get(URI.create(OUT), CONTEXT.hadoopConfiguration());
  }

  @AfterEach
  void clear() {
    s3.clear();
  }

  @AfterAll
  static void stop() throws IOException {
    fs.close();
    s3.close();
  }

  private static double copiesOfEachByte(Runnable write) {
    Set<String> before = s3.files("job/out/").keySet();
    s3.bytesCopied.set(0);
    write.run();
    var added = s3.files("");
    added.keySet().removeAll(before);
    return (double) s3.bytesCopied.get() / added.values().stream().mapToInt(b -> b.length).sum();
  }

  private static boolean isCopyOfPart(S3Server.Change change, int part) {
    return change.action().equals("COPY")
        && change.key().matches("job/out/part-.*" + part + "\\.h5");
  }

  private static org.apache.hadoop.fs.Path upload(Cells cells) throws IOException {
    var path = new org.apache.hadoop.fs.Path(OUT);
    HadoopFiles.write(fs, path, out -> out.write("/data", cells.view()));
    return path;
  }

  /** Holds up requests until this many run at once, and records their lengths and their most. */
  private static List<Long> gather(int count, AtomicInteger most) {
    List<Long> lengths = new CopyOnWriteArrayList<>();
    var gathered = new CountDownLatch(count);
    var running = new AtomicInteger();
    s3.beforeRead =
        length -> {
          lengths.add(length);
          most.accumulateAndGet(running.incrementAndGet(), Math::max);
          gathered.countDown();
          Frames.await(gathered);
          running.decrementAndGet();
        };
    return lengths;
  }

  @Test
  void rangesAreFetchedSideBySideWithOneExactRequestEach() throws IOException {
    var path = upload(LARGE);
    List<Long> opening = gather(1, new AtomicInteger());
    try (H5File file = HadoopFiles.open(fs, path)) {
      H5Matrix matrix = file.matrix("/data");
      assertEquals(1, Collections.frequency(opening, 0L), "HEAD requests");
      List<Long> lengths = gather(12, new AtomicInteger());
      Expect.matrix(LARGE, matrix.readDense());
      assertTrue(lengths.size() <= 20 && !lengths.contains(0L), lengths::toString);
      assertTrue(lengths.stream().mapToLong(length -> length).sum() <= 16 << 20, lengths::toString);
    }
  }

  @Test
  void openFilesShareHalfOfTheConnectionsAndHoldNoneWhileIdle() throws IOException {
    var path = upload(LARGE);
    var conf = new Configuration(CONTEXT.hadoopConfiguration());
    conf.setInt("fs.s3a.connection.maximum", 6);
    List<H5File> files = new ArrayList<>();
    try (FileSystem narrow = FileSystem.newInstance(path.toUri(), conf)) {
      List<H5Matrix> parts = new ArrayList<>();
      for (int file = 0; file < 8; file++) {
        files.add(HadoopFiles.open(narrow, path));
        parts.add(files.get(file).matrix("/data").slice(512, 1024, 0, 1024));
      }
      var most = new AtomicInteger();
      gather(3, most);
      Cells expected = LARGE.slice(512, 1024, 0, 1024);
      parts.parallelStream()
          .forEach(part -> Expect.matrix(expected, assertDoesNotThrow(() -> part.readDense())));
      assertEquals(3, most.get());
    } finally {
      IOUtils.closeStreams(files.toArray(H5File[]::new));
    }
  }

  @Test
  void readsDoNotNeedTheCommonPool() throws IOException {
    var path = upload(LARGE);
    var released = new Semaphore(0);
    int workers = ForkJoinPool.getCommonPoolParallelism();
    for (int worker = 0; worker < workers; worker++) {
      ForkJoinPool.commonPool().execute(released::acquireUninterruptibly);
    }
    try {
      for (int round = 0; round < 4; round++) {
        try (H5File file = HadoopFiles.open(fs, path)) {
          Expect.matrix(LARGE, file.matrix("/data").readDense());
        }
      }
    } finally {
      released.release(workers);
    }
  }

  @Test
  void aChangeThatKeepsTheSizeAndTheTimeIsNoticed() {
    single(shuffled(OLD)).save(OUT);
    Dataset<Row> frame = hdf5().load(OUT);
    byte[] bytes = s3.files("").get("job/out").clone();
    bytes[bytes.length / 2]++;
    s3.changeWithinTheSecond("job/out", bytes);
    fails(frame::collect, "has changed since it was loaded");
  }

  @Test
  void theServerCopiesAFolderOnceAndASingleFileNever() {
    List<Double> copies = new ArrayList<>();
    copies.add(copiesOfEachByte(() -> writer(shuffled(NEW)).save(OUT)));
    copies.add(copiesOfEachByte(() -> writer(shuffled(NEW)).mode("overwrite").save(OUT)));
    copies.add(copiesOfEachByte(() -> writer(shuffled(NEW)).mode("append").save(OUT)));
    s3.clear();
    copies.add(copiesOfEachByte(() -> single(shuffled(NEW)).save(OUT)));
    copies.add(copiesOfEachByte(() -> single(shuffled(NEW)).mode("overwrite").save(OUT)));
    assertEquals(List.of(1.0, 1.0, 1.0, 0.0, 0.0), copies);
    assertEquals(Set.of("job/out"), s3.files("").keySet());
  }

  @Test
  void aFailedCopyLeavesWhatWasThere() {
    s3.allows = change -> !isCopyOfPart(change, 2);
    fails(() -> writer(shuffled(NEW)).save(OUT), "AccessDenied");
    assertEquals(Set.of(), s3.files("").keySet());

    writer(shuffled(OLD)).save(OUT);
    Set<String> before = s3.files("").keySet();
    for (String mode : List.of("overwrite", "append")) {
      fails(() -> writer(shuffled(NEW)).mode(mode).save(OUT), "AccessDenied");
      assertEquals(before, s3.files("").keySet(), mode);
    }
    expect(OLD, hdf5().load(OUT));
  }

  @Test
  void aFileThatFailsToReplaceAFolderRestoresIt() {
    writer(shuffled(OLD)).save(OUT);
    Set<String> before = s3.files("").keySet();
    for (String denied : List.of(".*\\.old/part-.*1\\.h5", "job/out")) {
      s3.allows = change -> !(change.action().equals("COPY") && change.key().matches(denied));
      fails(() -> single(shuffled(NEW)).mode("overwrite").save(OUT), "AccessDenied");
      assertEquals(before, s3.files("").keySet(), denied);
    }
    s3.allows = change -> true;
    single(shuffled(NEW)).mode("overwrite").save(OUT);
    assertEquals(Set.of("job/out"), s3.files("").keySet());
    writer(hdf5().load(OUT)).mode("overwrite").save(OUT);
    expect(NEW, hdf5().load(OUT));
  }

  @Test
  void anOverwriteThatCannotCleanUpLeavesTheOldRowsOrTheNew() {
    writer(shuffled(OLD)).save(OUT);
    // Without its deletions, a job leaves what it would leave if its driver were killed.
    Predicate<S3Server.Change> isDeletion =
        change -> change.action().equals("DELETE") && change.key().matches("job/out/[^/]+");
    s3.allows = change -> !isDeletion.test(change) && !isCopyOfPart(change, 2);
    fails(() -> writer(shuffled(NEW)).mode("overwrite").save(OUT), "AccessDenied");
    assertEquals(4, s3.files("job/out/part-").size());
    expect(OLD, hdf5().load(OUT));
    expect(OLD, hdf5().load(OUT + "/*"));
    fails(() -> writer(shuffled(NEW)).mode("append").save(OUT), "overwrite it again");

    s3.allows = change -> !isDeletion.test(change);
    writer(shuffled(NEW)).mode("overwrite").save(OUT);
    assertEquals(7, s3.files("job/out/part-").size());
    expect(NEW, hdf5().load(OUT));

    s3.allows = change -> true;
    writer(shuffled(OLD)).mode("overwrite").save(OUT);
    assertEquals(2, s3.files("").size());
  }

  @Test
  void ofTwoOverwritesAtOnceTheLaterStays() {
    writer(shuffled(OLD.slice(0, 5, 0, 30))).save(OUT);
    var isFirst = new AtomicBoolean(true);
    s3.allows =
        change -> {
          if (isCopyOfPart(change, 2) && isFirst.getAndSet(false)) {
            writer(shuffled(OLD)).mode("overwrite").save(OUT);
          }
          return true;
        };
    fails(() -> writer(shuffled(NEW)).mode("overwrite").save(OUT));
    expect(OLD, hdf5().load(OUT));
    assertEquals(2, s3.files("").size());
  }

  @Test
  void aWholeBucketIsNeverOverwritten() {
    single(shuffled(OLD)).save(OUT);
    fails(() -> writer(shuffled(NEW)).mode("overwrite").save(S3Server.uri("")), "root folder");
    assertEquals(Set.of("job/out"), s3.files("").keySet());
  }

  @Test
  void hadoopFilesUploadsStraightToThePathOrNotAtAll() throws IOException {
    var path = new org.apache.hadoop.fs.Path(OUT);
    HadoopFiles.write(fs, path, out -> out.write("/data", NEW.view()));
    HadoopFiles.write(fs, path, out -> out.write("/data", OLD.view()));
    assertEquals(0, s3.bytesCopied.get());
    HadoopFiles.Content failing =
        out -> {
          throw new IOException("planned");
        };
    fails(() -> HadoopFiles.write(fs, path, failing), "planned");
    assertEquals(Set.of("job/out"), s3.files("").keySet());
    expect(OLD, hdf5().load(OUT));
  }
}
