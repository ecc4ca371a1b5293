package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.logging.Logger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Integers that a double cannot hold stay exact, or are rounded with a warning. */
class LargeIntegersTest {
  private static final WriteOptions PLAIN = WriteOptions.defaults();
  private static final long[] SIGNED = {Long.MIN_VALUE + 1, 0, (1L << 60) + 1, Long.MAX_VALUE};

  @TempDir Path folder;
  private Path input;
  private Path output;

  @BeforeEach
  void writeInput() throws IOException {
    input = folder.resolve("in.h5");
    output = folder.resolve("out.h5");
    Libhdf5.script(
        input,
        """
        with h5py.File(path, "w") as file:
            file["signed"] = file.attrs["signed"] = np.array([[1 - 2**63, 0], [2**60 + 1, 2**63 - 1]])
            file["unsigned"] = np.array([[2**64 - 1, 0], [2**63 + 1, 1]], "u8")
            file["small"] = [[2**53, -(2**60)]]
        """);
  }

  @Test
  void readsAreExact() throws IOException {
    try (H5File file = H5File.open(input)) {
      long[] cells = new long[4];
      file.matrix("/signed").readInto(DenseView.of(2, 2, cells));
      assertArrayEquals(SIGNED, cells);
      assertArrayEquals(SIGNED, file.dataset("/signed").readLongs());
      assertArrayEquals(SIGNED, file.root().attribute("signed").readLongs());
      assertEquals(
          new Value.OfInteger(new BigInteger("18446744073709551615")),
          file.dataset("/unsigned").readValues().get(0));
    }
  }

  @Test
  void writesAreExact() throws IOException {
    try (H5File file = H5File.open(input);
        H5Writer out = H5Writer.create(output)) {
      for (String form : List.of("dense", "sparse")) {
        WriteOptions options = form.equals("sparse") ? PLAIN.sparse() : PLAIN;
        H5Matrix signed = file.matrix("/signed");
        H5Matrix unsigned = file.matrix("/unsigned");
        out.write("/signed/packed " + form, signed, options.pack());
        out.write("/signed/typed " + form, signed, options.storedAs(ElementType.INT64));
        out.write("/signed/view " + form, DenseView.of(2, 2, SIGNED), options.pack());
        out.write("/unsigned/packed " + form, unsigned, options.pack());
        out.write("/unsigned/typed " + form, unsigned, options.storedAs(ElementType.UINT64));
      }
      out.attribute("/", "signed", AttributeValue.of(SIGNED));
      out.commit();
    }
    Libhdf5.script(
        output,
        """
        from anndata.io import read_elem
        file, source = h5py.File(path), h5py.File(path.replace("out.h5", "in.h5"))
        assert [len(group) for group in file.values()] == [6, 4]
        for kind, group in file.items():
            for name, item in group.items():
                found = read_elem(item).toarray() if "sparse" in name else item[:]
                assert found.tolist() == source[kind][:].tolist(), (kind, name, found)
        assert file.attrs["signed"].tolist() == source["signed"][:].ravel().tolist()
        """);
  }

  @Test
  void doublesThatWereNotAskedForWarnOfRounding() throws IOException {
    List<String> warnings = new ArrayList<>();
    Logger logger = Logger.getLogger("io.h5matrix");
    logger.setFilter(record -> !warnings.add(record.getMessage()));
    try (H5File file = H5File.open(input);
        H5Writer out = H5Writer.create(output)) {
      out.write("/asked", file.matrix("/signed"), PLAIN.storedAs(ElementType.FLOAT64));
      out.write("/exact", file.matrix("/small"), PLAIN);
      file.matrix("/signed").readDense();
      file.matrix("/small").readPacked().close();
      assertEquals(List.of(), warnings);

      out.write("/rounded", file.matrix("/signed"), PLAIN);
      file.matrix("/unsigned").readPacked().close();
      out.commit();
    } finally {
      logger.setFilter(null);
    }
    assertEquals(2, warnings.size(), warnings.toString());
    Expect.mentions(warnings.get(0), "in.h5: /signed: ", "rounded to float64");
    Expect.mentions(warnings.get(1), "in.h5: /unsigned: ", "rounded to float64");
    assertEquals("float64", Libhdf5.script(output, "print(h5py.File(path)['rounded'].dtype)"));
  }
}
