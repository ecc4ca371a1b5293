package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.h5matrix.H5Exception.Kind;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Matrices that come in blocks of rows, and files that go to a stream. */
class WriteBlocksTest {
  private static final Cells CELLS = Cells.random(new Random(2), 900, 410);
  private static final WriteOptions PLAIN = WriteOptions.defaults();

  @TempDir Path folder;

  private static DenseArray dense(int top, int bottom) {
    return DenseArray.wrap(bottom - top, 410, CELLS.slice(top, bottom, 0, 410).values());
  }

  private static List<DenseOrCsr> mixedBlocks() {
    var middle = DenseArray.wrap(500, 410, CELLS.slice(100, 600, 0, 410).values());
    return List.of(
        dense(0, 100), new CsrArray(Lines.of(middle), 410), dense(600, 600), dense(600, 900));
  }

  @Test
  void denseAndSparseBlocksMakeOneMatrixInEveryStorage() throws IOException {
    Path path = folder.resolve("out.h5");
    try (H5Writer out = H5Writer.create(path)) {
      out.write("/plain", 900, 410, mixedBlocks(), PLAIN);
      out.write("/gzip", 900, 410, mixedBlocks(), PLAIN.gzip(1).chunks(64, 100));
      out.write("/packed", 900, 410, mixedBlocks(), PLAIN.pack());
      out.write("/sparse", 900, 410, mixedBlocks(), PLAIN.sparse().pack());
      out.commit();
    }
    new Libhdf5(folder)
        .add(path, "/plain", "<f8", CELLS, Libhdf5.CONTIGUOUS)
        .add(path, "/gzip", "<f8", CELLS, Libhdf5.gzipChunks(64, 100))
        .judge();
    String found =
        Libhdf5.script(
            path,
            """
            import scipy.sparse
            file = h5py.File(path)
            parts = tuple(file["sparse"][name][:] for name in ("data", "indices", "indptr"))
            sparse = scipy.sparse.csr_array(parts, file["sparse"].attrs["shape"]).toarray()
            plain = file["plain"][:]
            print(file["packed"].dtype, (file["packed"][:] == plain).all(), (sparse == plain).all())
            """);
    assertEquals("int8 True True", found);
  }

  @Test
  void blocksThatMissTheShapeAreRefused() throws IOException {
    try (H5Writer out = H5Writer.create(folder.resolve("out.h5"))) {
      Expect.failure(
          Kind.INVALID_ARGUMENT,
          () -> out.write("/a", 901, 410, mixedBlocks(), PLAIN),
          "out.h5: /a",
          "900 rows instead of 901");
      out.abort();
    }
    for (long[] shape : new long[][] {{899, 410}, {900, 411}}) {
      try (H5Writer out = H5Writer.create(folder.resolve("out.h5"))) {
        Expect.failure(
            Kind.INVALID_ARGUMENT,
            () -> out.write("/a", shape[0], shape[1], mixedBlocks(), PLAIN),
            "instead of");
        out.abort();
      }
    }
    Expect.files(folder);
  }

  @Test
  void anExceptionFromTheBlocksArrivesAsItIs() throws IOException {
    var thrown = new IllegalStateException();
    Iterable<DenseArray> failing =
        () -> {
          throw thrown;
        };
    try (H5Writer out = H5Writer.create(folder.resolve("out.h5"))) {
      assertSame(
          thrown,
          assertThrows(IllegalStateException.class, () -> out.write("/a", 1, 1, failing, PLAIN)));
      out.abort();
    }
  }

  @Test
  void aStreamGetsTheFileAtTheCommit() throws IOException {
    var stream = new ByteArrayOutputStream();
    try (H5Writer out = H5Writer.create("stream", stream)) {
      out.write("/data", CELLS.view(), PLAIN.gzip(1).chunks(64, 100));
      assertEquals(0, stream.size());
      out.commit();
    }
    Path path = Files.write(folder.resolve("out.h5"), stream.toByteArray());
    new Libhdf5(folder).add(path, "/data", "<f8", CELLS, Libhdf5.gzipChunks(64, 100)).judge();
  }

  @Test
  void anExceptionInTheStreamIsTheCause() throws IOException {
    var thrown = new IOException("quota");
    var full =
        new OutputStream() {
          @Override
          public void write(int value) throws IOException {
            throw thrown;
          }
        };
    try (H5Writer out = H5Writer.create("stream", full)) {
      out.write("/data", CELLS.view());
      assertSame(thrown, Expect.failure(Kind.IO, out::commit, "stream", "quota").getCause());
    }
  }
}
