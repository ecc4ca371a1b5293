package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Open files keep their state until they are refreshed. */
class RefreshTest {
  @TempDir Path folder;

  private static DenseView column(int rows, int value) {
    return DenseView.of(rows, 1, IntStream.generate(() -> value).limit(rows).toArray());
  }

  @Test
  void whatWasOpenedBeforeARefreshKeepsItsStateUntilTheFileIsClosed() throws IOException {
    Path path = folder.resolve("log.h5");
    long[] shape = {H5Writer.UNKNOWN_ROWS, 1};
    try (H5Writer out = H5Writer.open(path)) {
      RowWriter log = out.stream("/log", ElementType.INT32, shape, WriteOptions.defaults());
      log.append(column(2, 7));
      out.checkpointWithoutSync();
      H5File file = H5File.open(path);
      H5Dataset before = file.dataset("/log");
      log.append(column(1, 8));
      out.checkpointWithoutSync();
      assertEquals(2, file.matrix("/log").rows());

      file.refresh();
      assertEquals(3, file.matrix("/log").rows());
      assertArrayEquals(new long[] {7, 7, 8}, file.dataset("/log").readLongs());
      assertArrayEquals(new long[] {7, 7}, before.readLongs());
      file.close();
      Expect.failure(Kind.CLOSED, before::readLongs, "log.h5");
      Expect.failure(Kind.CLOSED, file::refresh, "log.h5");
    }
  }

  @Test
  void overwrittenElementsAreStaleAndAFailedRefreshChangesNothing() throws IOException {
    Path path = folder.resolve("grid.h5");
    try (H5Writer out = H5Writer.create(path)) {
      out.write("/x", column(5000, 1), WriteOptions.defaults());
      out.commit();
    }
    try (H5File file = H5File.open(path)) {
      try (H5Writer out = H5Writer.open(path)) {
        out.update("/x").write(0, 0, column(5000, 2));
        out.commit();
      }
      Expect.failure(Kind.STALE, () -> file.matrix("/x").readDense(), "grid.h5", "/x", "refresh");
      file.refresh();
      // A file that is deleted while it is open keeps its name on some of Windows's file systems.
      Files.move(path, folder.resolve("elsewhere.h5"));
      Expect.failure(Kind.FILE_NOT_FOUND, file::refresh, "grid.h5");
      assertEquals(2, file.dataset("/x").readLongs()[4999]);
    }
  }
}
