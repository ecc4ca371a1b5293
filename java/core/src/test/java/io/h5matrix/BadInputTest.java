package io.h5matrix;

import static io.h5matrix.H5Exception.Kind.CLOSED;
import static io.h5matrix.H5Exception.Kind.FILE_NOT_FOUND;
import static io.h5matrix.H5Exception.Kind.INVALID_ARGUMENT;
import static io.h5matrix.H5Exception.Kind.NOT_FOUND;
import static io.h5matrix.H5Exception.Kind.NOT_HDF5;
import static io.h5matrix.H5Exception.Kind.OUT_OF_RANGE;
import static io.h5matrix.H5Exception.Kind.TOO_LARGE;
import static io.h5matrix.H5Exception.Kind.TRUNCATED;
import static io.h5matrix.H5Exception.Kind.UNSUPPORTED;
import static io.h5matrix.H5Exception.Kind.WRONG_KIND;
import static io.h5matrix.H5Exception.Kind.WRONG_TYPE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BadInputTest {
  private static final Cells DATA = Cells.random(new Random(1), 40, 30);

  @TempDir static Path folder;
  private static Path path;
  private static H5File file;

  @BeforeAll
  static void writeFile() throws IOException {
    path = folder.resolve("in.h5");
    new Libhdf5(folder).add(path, "/data", "<f8", DATA, Libhdf5.CONTIGUOUS).write();
    Libhdf5.python(
        "f = h5py.File(sys.argv[1], 'a'); f['words'] = [b'a', b'b']; f.create_group('group');"
            + " f.create_dataset('vast', (2**30, 2**30), 'f8', chunks=(8, 8));"
            + " f.create_dataset('large', (2**13, 2**13), 'f8', chunks=(8, 8)); f.close()",
        path);
    file = H5File.open(path);
  }

  @AfterAll
  static void closeFile() throws IOException {
    file.close();
  }

  @Test
  void aMissingFile() {
    Expect.failure(FILE_NOT_FOUND, () -> H5File.open(folder.resolve("absent.h5")), "absent.h5");
  }

  @Test
  void aFileThatIsNotHdf5() throws IOException {
    Path text = Files.writeString(folder.resolve("notes.txt"), "1,2,3\n".repeat(500));
    Expect.failure(NOT_HDF5, () -> H5File.open(text), "notes.txt", "HDF5");
  }

  @Test
  void writingToAnotherFileSystem() throws IOException {
    try (FileSystem zip = FileSystems.newFileSystem(Programs.JAR)) {
      Expect.failure(
          UNSUPPORTED, () -> H5Writer.create(zip.getPath("/in.h5")), "in.h5", "file system");
    }
  }

  @Test
  void aTruncatedFile() throws IOException {
    Path cut = Files.write(folder.resolve("cut.h5"), Arrays.copyOf(Files.readAllBytes(path), 5000));
    Expect.failure(
        TRUNCATED,
        () -> {
          try (H5File part = H5File.open(cut)) {
            part.matrix("/data").readDense();
          }
        },
        "cut.h5",
        "truncated");
  }

  @Test
  void aWrongName() {
    Expect.failure(NOT_FOUND, () -> file.matrix("/dota"), "in.h5", "dota", "data", "words");
    Expect.failure(INVALID_ARGUMENT, file::matrix, "in.h5", "several", "/data", "/large", "/vast");
    Expect.failure(INVALID_ARGUMENT, () -> file.matrix("/half\uD83D"), "surrogate");
  }

  @Test
  void somethingThatIsNoMatrix() {
    Expect.failure(WRONG_TYPE, () -> file.matrix("/words"), "in.h5", "/words", "string");
    Expect.failure(WRONG_KIND, () -> file.matrix("/group"), "in.h5", "/group");
  }

  @Test
  void aSliceOutOfRange() throws IOException {
    H5Matrix matrix = file.matrix("/data");
    Expect.failure(OUT_OF_RANGE, () -> matrix.slice(0, 41, 0, 30), "in.h5", "/data", "41", "40");
    Expect.failure(OUT_OF_RANGE, () -> matrix.slice(0, 40, 0, 31), "31", "30");
    Expect.failure(OUT_OF_RANGE, () -> matrix.slice(-1, 4, 0, 3), "in.h5", "/data", "-1");
    Expect.failure(OUT_OF_RANGE, () -> matrix.slice(5, 4, 0, 3), "5", "4");
    Expect.failure(OUT_OF_RANGE, () -> matrix.slice(0, 9, 0, 9).slice(0, 10, 0, 1), "10", "9");
    Expect.illegal(() -> matrix.threads(0), "0");
    Expect.illegal(() -> matrix.rowBlocks(0), "0");
  }

  @Test
  void aViewThatCannotTakeTheMatrix() throws IOException {
    H5Matrix matrix = file.matrix("/data");
    DenseView swapped = DenseView.of(30, 40, new double[1200]);
    Expect.failure(INVALID_ARGUMENT, () -> matrix.readInto(swapped), "/data", "30 x 40", "40 x 30");

    DoubleBuffer buffer =
        ByteBuffer.allocateDirect(9600).order(ByteOrder.nativeOrder()).asDoubleBuffer();
    DenseView readOnly = DenseView.of(40, 30, buffer.asReadOnlyBuffer());
    Expect.illegal(() -> matrix.readInto(readOnly), "read-only");
    try (RowBlocks blocks = matrix.rowBlocks(40)) {
      Expect.mentions(
          assertThrows(IllegalStateException.class, blocks::readDense).getMessage(), "next()");
      assertTrue(blocks.next());
      Expect.illegal(() -> blocks.readInto(readOnly), "read-only");
      Expect.failure(INVALID_ARGUMENT, () -> blocks.readInto(swapped), "30 x 40");
    }
    assertEquals(DoubleBuffer.allocate(1200), buffer);
  }

  @Test
  void aResultTooLargeForTheHeap() throws IOException {
    Expect.failure(TOO_LARGE, file.matrix("/vast")::readDense, "in.h5", "/vast", "-Xmx");
    // A little less than the tests' whole heap, so that only the attempt shows it to be too much.
    H5Matrix large = file.matrix("/large").slice(0, 8191, 0, 8192);
    Expect.failure(TOO_LARGE, large::readDense, "/large", "8191 x 8192", "512 MiB");
    long far = 1L << 29;
    assertEquals(0, file.matrix("/vast").slice(far, far + 9, far, far + 9).readDense().nonZeros());
  }

  @Test
  void aClosedFile() throws IOException {
    H5File closed = H5File.open(path);
    H5Matrix matrix = closed.matrix("/data");
    RowBlocks blocks = matrix.rowBlocks(5);
    assertTrue(blocks.next());
    closed.close();
    closed.close();
    String message = "in.h5: the file is closed";
    Expect.failure(CLOSED, () -> closed.matrix("/data"), message);
    Expect.failure(CLOSED, matrix::readDense, message);
    Expect.failure(CLOSED, () -> matrix.slice(0, 1, 0, 1), message);
    Expect.failure(CLOSED, blocks::readDense, message);
    assertEquals(40, matrix.rows());
  }

  @Test
  void closedRowBlocks() throws IOException {
    H5Matrix matrix = file.matrix("/data");
    RowBlocks blocks = matrix.rowBlocks(5);
    blocks.close();
    Expect.failure(CLOSED, blocks::next, "row block");
    Expect.matrix(DATA, matrix.readDense());
  }

  @Test
  void damageAnywhereIsAnExceptionOrAMatrix() throws IOException {
    byte[] whole = Files.readAllBytes(path);
    Random random = new Random(2);
    int refused = 0;
    for (int round = 0; round < 400; round++) {
      byte[] damaged = whole.clone();
      for (int change = 0; change < 4; change++) {
        damaged[random.nextInt(1400)] = (byte) random.nextInt(256);
      }
      try (H5File other = H5File.open(Files.write(folder.resolve("damaged.h5"), damaged))) {
        other.matrix("/data").readDense();
      } catch (H5Exception e) {
        assertTrue(e.kind() != H5Exception.Kind.INTERNAL, e.getMessage());
        refused++;
      }
    }
    assertTrue(refused > 0);
  }
}
