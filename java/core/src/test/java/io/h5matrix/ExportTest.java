package io.h5matrix;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;

import io.h5matrix.H5Exception.Kind;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Matrices and tables go to streams, and plain matrices keep their names. */
class ExportTest {
  private static final ExportOptions NAMED = ExportOptions.defaults().names();

  @TempDir static Path folder;
  private static Path input;

  @BeforeAll
  static void writeInput() throws IOException {
    input = folder.resolve("in.h5");
    Libhdf5.script(
        input,
        """
        with h5py.File(path, "w") as file:
            file["x"], file["rows"] = np.array([[0.1, 0], [3, 4]], "f4"), ["a", "=b"]
            file["x"].dims[0].attach_scale(file["rows"])
            file["people"] = np.array([(b"ann", 31)], [("name", "S3"), ("age", "u1")])
        """);
  }

  @Test
  void matricesAndTablesGoToStreams() throws IOException {
    try (H5File file = H5File.open(input)) {
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      file.matrix("/x").export(bytes, NAMED.keepType().gzip(1));
      try (GZIPInputStream in =
          new GZIPInputStream(new ByteArrayInputStream(bytes.toByteArray()))) {
        String header = "\"\",\"0\",\"1\"\n";
        assertEquals(header + "a,0.1,0\n'=b,3,4\n", new String(in.readAllBytes(), UTF_8));
      }
      bytes.reset();
      file.table("/people").export(bytes, NAMED.format(ExportFormat.TSV));
      assertEquals("\tname\tage\n0\tann\t31\n", bytes.toString(UTF_8));
    }
  }

  @Test
  void failuresReachTheCaller() throws IOException {
    IOException full = new IOException("full");
    OutputStream nowhere = OutputStream.nullOutputStream();
    OutputStream failing =
        new OutputStream() {
          @Override
          public void write(int b) throws IOException {
            throw full;
          }
        };
    try (H5File file = H5File.open(input)) {
      H5Matrix x = file.matrix("/x");
      assertSame(full, Expect.failure(Kind.IO, () -> x.export(failing, NAMED)).getCause());
      Expect.failure(
          Kind.CANCELLED, () -> x.progress((done, total) -> false).export(nowhere, NAMED));
      Expect.failure(Kind.CONVERSION, () -> x.export(nowhere, NAMED.storedAs(ElementType.INT8)));
      Expect.failure(
          Kind.INVALID_ARGUMENT, () -> x.export(nowhere, NAMED.format(ExportFormat.NPY)), "names");
    }
  }

  @Test
  void namesFollowTheirMatrixWithinOneWriter() throws IOException {
    Path path = folder.resolve("named.h5");
    WriteOptions named = WriteOptions.defaults().keepNames();
    try (H5File file = H5File.open(input);
        H5Writer out = H5Writer.create(path)) {
      out.write("/a", file.matrix("/x"), named);
      out.write("/a", file.matrix("/x").transposed(), named.replace());
      out.move("/a", "/b");
      out.write("/gone", file.matrix("/x"), named);
      out.delete("/gone");
      out.commitWithoutSync();
    }
    try (H5File file = H5File.open(path)) {
      assertEquals(List.of("=b"), file.matrix("*").slice(0, 2, 1, 2).colNames().orElseThrow());
    }
    Libhdf5.script(path, "assert list(h5py.File(path)) == ['b', 'b_col_names']");
  }
}
