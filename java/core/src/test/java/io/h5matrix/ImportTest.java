package io.h5matrix;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.H5Exception.Kind;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ImportTest {
  private static final String ENTRIES =
      "%%MatrixMarket matrix coordinate integer general\n2 2 2\n2 1 7\n1 2 5\n";
  private static final ImportOptions DEFAULTS = ImportOptions.defaults();

  @TempDir Path folder;

  private static InputStream stream(String text) {
    return new ByteArrayInputStream(text.getBytes(UTF_8));
  }

  @Test
  void importsAFileAndAddsAStream() throws IOException {
    Path in = Files.writeString(folder.resolve("in.mtx"), ENTRIES), out = folder.resolve("out.h5");
    List<Long> left = new ArrayList<>();
    WriteOptions storage = WriteOptions.defaults().gzip(4).storedAs(ElementType.INT16);
    H5Import.from(
        in, out, "/a/X", DEFAULTS.progress((done, all) -> left.add(all - done)).storage(storage));
    assertEquals(0, left.get(left.size() - 1));
    H5Import.from(
        "more", stream(ENTRIES), out, "/a/X", DEFAULTS.append().format(ImportFormat.MATRIX_MARKET));
    Libhdf5.script(
        out,
        """
        with h5py.File(path) as file:
            data = file["a/X/data"]
            assert (data.dtype, data.compression, list(data)) == ("i2", "gzip", [5, 7, 5, 7])
        """);
  }

  @Test
  void everyOptionForTextReachesTheParser() throws IOException {
    Path out = folder.resolve("out.h5");
    ImportOptions options =
        DEFAULTS
            .encoding("windows-1252")
            .skipLines(1)
            .delimiter(':')
            .decimal(',')
            .thousands(' ')
            .missing("?", "-9")
            .hasHeader(true)
            .rowNames(true)
            .keepEmpty(false)
            .padRows();
    String text = "Title\nid:1:2\n7:1 234,5:?\n::\n\u00e9:-9\n";
    H5Import.from(
        "in", new ByteArrayInputStream(text.getBytes("windows-1252")), out, "/X", options);
    H5Import.from("in", stream("town,age\nOslo,3\n"), out, "/T", DEFAULTS.table());
    Libhdf5.script(
        out,
        """
        with h5py.File(path) as file:
            x = file["X"]
            assert str(x[...].tolist()) == "[[1234.5, nan], [nan, nan]]"
            assert [list(axis[0].asstr()) for axis in x.dims] == [["7", chr(0xE9)], ["1", "2"]]
            assert file["T"][...].tolist() == [(b"Oslo", 3)]
        """);
  }

  @Test
  void errorsNameOptionsAsJavaWritesThem() {
    Path out = folder.resolve("out.h5");
    Map.of(
            "1,2\n3\n", "pass padRows() if",
            "x,y\n1,2\n3,?\n", "pass missing(\"?\");",
            "0.5,9007199254740993\n", "pass storedAs(INT64) or storedAs(UINT64) to")
        .forEach(
            (text, remedy) -> {
              String message = failure(stream(text), out, DEFAULTS).getMessage();
              assertTrue(message.contains(remedy), message);
            });
  }

  @Test
  void aFailureOrACancellationChangesNothing() throws IOException {
    Path out = folder.resolve("out.h5");
    ImportOptions cancelled = DEFAULTS.progress((done, all) -> done < ENTRIES.length());
    assertEquals(Kind.CANCELLED, failure(stream(ENTRIES), out, cancelled).kind());
    assertFalse(Files.exists(out));

    H5Import.from("in", stream(ENTRIES), out, "/X", DEFAULTS);
    byte[] before = Files.readAllBytes(out);
    assertEquals(Kind.ALREADY_EXISTS, failure(stream(ENTRIES), out, DEFAULTS).kind());
    assertEquals(
        "in: line 3: \"x\" is not a number",
        failure(stream(ENTRIES.replace('7', 'x')), out, DEFAULTS.append()).getMessage());
    IOException own = new IOException("the stream failed");
    InputStream failing =
        new InputStream() {
          @Override
          public int read() throws IOException {
            throw own;
          }
        };
    assertSame(own, failure(failing, out, DEFAULTS.append()).getCause());
    assertArrayEquals(before, Files.readAllBytes(out));
  }

  private static H5Exception failure(InputStream input, Path out, ImportOptions options) {
    return assertThrows(H5Exception.class, () -> H5Import.from("in", input, out, "/X", options));
  }
}
