package io.h5matrix.spark;

import static io.h5matrix.spark.Frames.CONTEXT;
import static io.h5matrix.spark.Frames.expect;
import static io.h5matrix.spark.Frames.fails;
import static io.h5matrix.spark.Frames.hdf5;
import static io.h5matrix.spark.Frames.list;
import static io.h5matrix.spark.Frames.shuffled;
import static io.h5matrix.spark.Frames.writer;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.h5matrix.Cells;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A folder that has lost a part must not load, since its rows would be renumbered. */
class MissingPartsTest {
  private static final Cells CELLS = Cells.random(new Random(3), 1200, 30);

  @TempDir Path folder;

  /** Writes three parts, and appends two and then one. */
  private Path write() {
    Path out = folder.resolve("out");
    writer(shuffled(CELLS.slice(0, 700, 0, 30))).save(out.toString());
    writer(shuffled(CELLS.slice(700, 1100, 0, 30))).mode("append").save(out.toString());
    writer(shuffled(CELLS.slice(1100, 1200, 0, 30))).mode("append").save(out.toString());
    return out;
  }

  private static List<Path> matching(Path out, String pattern) throws IOException {
    return list(out).stream()
        .filter(file -> file.getFileName().toString().matches(pattern))
        .toList();
  }

  private void failsWithout(List<Path> lost, String missing) throws IOException {
    Path out = lost.get(0).getParent();
    for (Path file : lost) {
      Files.move(file, folder.resolve(file.getFileName()));
    }
    fails(() -> hdf5().load(out.toString()), out + ": " + missing + " is missing", "glob");
    fails(() -> hdf5().option("recursiveFileLookup", true).load(out.toString()), "is missing");
    fails(() -> SystemdsTiles.metadata(CONTEXT, out.toString(), Map.of()), "is missing");
    for (Path file : lost) {
      Files.move(folder.resolve(file.getFileName()), file);
    }
  }

  @Test
  void anyPartIsMissedAndSoIsAWholeWrite() throws IOException {
    Path out = write();
    List<Path> parts = matching(out, "part-.*");
    assertEquals(6, parts.size());
    for (Path part : parts) {
      failsWithout(List.of(part), part.getFileName().toString());
    }
    failsWithout(matching(out, ".*-000000-.*"), "part-000000-*");
    failsWithout(matching(out, ".*-000001-.*"), "part-000001-*");
    expect(CELLS, hdf5().load(out.toString()));

    Files.delete(parts.get(0));
    expect(CELLS.slice(256, 1200, 0, 30), hdf5().load(out + "/*.h5"));
    expect(CELLS.slice(256, 512, 0, 30), hdf5().load(parts.get(1).toString()));

    for (Path part : parts.subList(1, 6)) {
      Files.delete(part);
    }
    writer(shuffled(CELLS.slice(0, 5, 0, 30))).mode("append").save(out.toString());
    expect(CELLS.slice(0, 5, 0, 30), hdf5().load(out.toString()));
  }

  @Test
  void aFolderOfTheFirstReleaseLoadsAndTakesAppends() throws IOException {
    Path out = write();
    for (Path file : list(out)) {
      String name = file.getFileName().toString();
      if (name.startsWith("part-")) {
        Files.move(file, file.resolveSibling(name.replaceFirst("-of\\d+", "")));
      } else {
        Files.delete(file);
      }
    }
    expect(CELLS, hdf5().load(out.toString()));
    Path second = list(out).get(1);
    failsWithout(List.of(second), second.getFileName().toString());

    writer(shuffled(CELLS.slice(0, 5, 0, 30))).mode("append").save(out.toString());
    Dataset<Row> added = hdf5().load(out.toString()).where("row >= 1200");
    expect(CELLS.slice(0, 5, 0, 30), added.selectExpr("row - 1200 as row", "values"));
  }

  @Test
  void anAppendThatFailsBesideAnotherLeavesNoGap() {
    String out = Watched.path(folder.resolve("out"));
    writer(shuffled(CELLS.slice(0, 5, 0, 30))).save(out);
    var isFirst = new AtomicBoolean(true);
    var firstPartMoved = new CountDownLatch(1);
    Watched.afterRename = target -> firstPartMoved.countDown();
    Watched.allowsRename =
        target -> {
          if (!target.getName().endsWith("0001.h5") || !isFirst.getAndSet(false)) {
            return true;
          }
          Frames.await(firstPartMoved);
          writer(shuffled(CELLS.slice(5, 9, 0, 30))).mode("append").save(out);
          return false;
        };
    try {
      fails(() -> writer(shuffled(CELLS)).mode("append").save(out), "cannot be renamed");
    } finally {
      Watched.allowsRename = target -> true;
      Watched.afterRename = target -> {};
    }
    expect(CELLS.slice(0, 9, 0, 30), hdf5().load(out));
  }
}
