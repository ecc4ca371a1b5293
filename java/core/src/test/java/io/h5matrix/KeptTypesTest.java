package io.h5matrix;

import static io.h5matrix.ElementType.FLOAT32;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Narrow and unsigned integers, and sparse floats, keep their type from file to file. */
class KeptTypesTest {
  private static final WriteOptions PLAIN = WriteOptions.defaults();
  private static final int ROWS = 600;
  private static final int COLS = 6;
  private static final List<ElementType> INTEGERS =
      List.of(ElementType.values()).stream().filter(type -> type.name().contains("INT")).toList();

  @TempDir static Path folder;
  private static Path input;

  @BeforeAll
  static void writeInput() throws IOException {
    input = folder.resolve("in.h5");
    Libhdf5.script(
        input,
        """
        with h5py.File(path, "w") as file:
            for name in [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]:
                low, high = np.iinfo(name).min, np.iinfo(name).max
                values = np.resize(np.array([low, high, 0, 1, high - 1, low + 1, high // 2 + 1], name), (600, 6))
                file.create_dataset(name, data=values, chunks=(100, 4), compression="gzip")
            file["floats"] = np.array([[0, 0.1, 0], [3.4028235e38, 0, 1e-45]], "f4")
            file["many"] = (np.arange(600_000).reshape(1000, 600) % 7).astype("f4")
            file["huge"] = [[1e300]]
        """);
  }

  private static String name(ElementType type) {
    return type.name().toLowerCase(Locale.ROOT);
  }

  /** A view of an array, the same in column order with gaps, and a view of a buffer. */
  private static List<DenseView> views(ElementType type) {
    int cells = (ROWS + 1) * COLS + 1;
    ByteBuffer bytes = ByteBuffer.allocateDirect(8 * cells).order(ByteOrder.nativeOrder());
    List<DenseView> signed =
        switch (type) {
          case INT8, UINT8 ->
              List.of(DenseView.of(ROWS, COLS, new byte[cells]), DenseView.of(ROWS, COLS, bytes));
          case INT16, UINT16 ->
              List.of(
                  DenseView.of(ROWS, COLS, new short[cells]),
                  DenseView.of(ROWS, COLS, bytes.asShortBuffer()));
          case INT32, UINT32 ->
              List.of(
                  DenseView.of(ROWS, COLS, new int[cells]),
                  DenseView.of(ROWS, COLS, bytes.asIntBuffer()));
          default ->
              List.of(
                  DenseView.of(ROWS, COLS, new long[cells]),
                  DenseView.of(ROWS, COLS, bytes.asLongBuffer()));
        };
    return List.of(signed.get(0), signed.get(0).columnOrder(1, ROWS + 1), signed.get(1)).stream()
        .map(view -> type.name().startsWith("U") ? view.unsigned() : view)
        .toList();
  }

  @Test
  void everyWayOfWritingKeepsTheLimitsOfEachInteger() throws IOException {
    Path output = folder.resolve("integers.h5");
    long[] shape = {ROWS, COLS};
    try (H5File file = H5File.open(input)) {
      try (H5Writer out = H5Writer.create(output)) {
        for (ElementType type : INTEGERS) {
          H5Matrix x = file.matrix(name(type));
          assertEquals(type, x.elementType());
          out.write(name(type) + "/kept", x, PLAIN.keepType());
          int number = 0;
          for (DenseView view : views(type)) {
            assertEquals(type, view.type());
            x.readInto(view);
            String path = name(type) + "/" + number++;
            out.write(path + "whole", view);
            out.stream(path + "rows", type, shape, PLAIN.gzip(1)).append(view);
            out.tiles(path + "tiles", type, shape, PLAIN.chunks(64, 4)).write(0, 0, view);
          }
          out.stream(name(type) + "/extended", type, new long[] {-1, COLS}, PLAIN);
          out.tiles(name(type) + "/updated", type, shape, PLAIN.chunks(64, 4));
        }
        out.commitWithoutSync();
      }
      try (H5Writer out = H5Writer.open(output)) {
        for (ElementType type : INTEGERS) {
          DenseView view = views(type).get(1);
          file.dataset(name(type)).readInto(Slab.all(), view);
          out.extend(name(type) + "/extended").append(view);
          out.update(name(type) + "/updated").write(0, 0, view);
        }
        out.commitWithoutSync();
      }
    }
    String judge =
        """
        with h5py.File(path) as file, h5py.File(path.replace("integers.h5", "in.h5")) as source:
            for name, group in file.items():
                for dataset in group.values():
                    np.testing.assert_array_equal(dataset[()], source[name][()], dataset.name, strict=True)
            print(sum(map(len, file.values())))
        """;
    assertEquals("96", Libhdf5.script(output, judge));
  }

  @Test
  void narrowArraysHoldTheBitsAndRefuseWhatDoesNotFit() throws IOException {
    try (H5File file = H5File.open(input)) {
      Slab first = Slab.all().index(0);
      assertArrayEquals(
          new byte[] {-128, 127, 0, 1, 126, -127}, file.dataset("int8").readBytes(first));
      assertArrayEquals(
          new short[] {0, 255, 0, 1, 254, 1}, file.dataset("uint8").readShorts(first));
      byte[] bytes = new byte[COLS];
      DenseView row = DenseView.of(1, COLS, bytes);
      file.matrix("uint8").slice(0, 1, 0, COLS).readInto(row.unsigned());
      assertArrayEquals(new byte[] {0, -1, 0, 1, -2, 1}, bytes);
      String remedy = ".unsigned()";
      Expect.failure(Kind.CONVERSION, file.dataset("uint8")::readBytes, "255", "int8", remedy);
      Expect.failure(Kind.CONVERSION, file.dataset("uint16")::readShorts, "65535", "int16", remedy);
      H5Matrix negative = file.matrix("int8").slice(0, 1, 0, COLS);
      Expect.failure(Kind.CONVERSION, () -> negative.readInto(row.unsigned()), "-128", "uint8");
    }
  }

  @Test
  void sparseFloatsAreReadWholeInBlocksAndInBatches() throws IOException {
    float[] values = {0.1f, Float.MAX_VALUE, Float.MIN_VALUE};
    try (H5File file = H5File.open(input)) {
      H5Matrix x = file.matrix("floats");
      CsrArray csr = x.readCsr(FLOAT32);
      assertEquals(FLOAT32, csr.type());
      assertArrayEquals(values, csr.floatValues());
      assertArrayEquals(new int[] {1, 0, 2}, csr.indices());
      assertEquals(0.1f, csr.get(0, 1));
      assertArrayEquals(
          new float[] {values[1], values[0], values[2]}, x.readCsc(FLOAT32).floatValues());
      try (RowBlocks blocks = x.rowBlocks(2);
          RowBatches batches = x.slice(1, 2, 0, 3).rowBatches(BatchOptions.defaults())) {
        blocks.next();
        assertArrayEquals(values, blocks.readCsr(FLOAT32).floatValues());
        batches.next();
        assertArrayEquals(
            new float[] {values[1], values[2]}, batches.readCsr(FLOAT32).floatValues());
      }
      CsrArray many = file.matrix("many").readCsr(FLOAT32);
      double[] doubles = file.matrix("many").readCsr().values();
      assertArrayEquals(doubles, many.lines.widened().doubles());

      assertThrows(IllegalStateException.class, csr::values);
      assertThrows(IllegalStateException.class, x.readCsr()::floatValues);
      Expect.illegal(() -> x.readCsr(ElementType.INT32), "INT32");
      Expect.failure(Kind.CONVERSION, () -> file.matrix("huge").readCsr(FLOAT32), "float32");
    }
  }

  @Test
  void sparseFloatsAreWrittenAsFloats() throws IOException {
    int[] pointers = {0, 2, 4};
    int[] indices = {1, 1, 2, 0, 99};
    float[] values = {0.05f, 0.05f, Float.MIN_VALUE, Float.MAX_VALUE, 99};
    CsrArray csr = CsrArray.wrap(2, 3, pointers, indices, values);
    assertEquals(3, csr.nonZeros());
    Path output = folder.resolve("floats.h5");
    try (H5Writer out = H5Writer.create(output)) {
      out.write("dense", csr, PLAIN);
      out.write("csr", csr, PLAIN.sparse());
      out.write("csc", CscArray.wrap(3, 2, pointers, indices, values), PLAIN.sparse());
      out.stream("rows", FLOAT32, new long[] {2, 3}, PLAIN.sparse()).append(csr);
      out.write("blocks", 2, 3, List.of(csr), PLAIN.storedAs(FLOAT32));
      out.commitWithoutSync();
    }
    Libhdf5.script(
        output,
        """
        expected = np.array([[0, 0.1, 0], [3.4028235e38, 0, 1e-45]], "f4")
        with h5py.File(path) as file:
            for name in "dense", "blocks":
                np.testing.assert_array_equal(file[name][()], expected, strict=True)
            for name in "csr", "csc", "rows":
                np.testing.assert_array_equal(file[name]["data"][()], expected[expected != 0], strict=True)
                assert file[name]["indices"][()].tolist() == [1, 0, 2]
        """);
  }
}
