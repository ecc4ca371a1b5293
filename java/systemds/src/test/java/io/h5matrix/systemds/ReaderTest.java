package io.h5matrix.systemds;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.Cells;
import io.h5matrix.Expect;
import io.h5matrix.H5Exception.Kind;
import io.h5matrix.H5File;
import io.h5matrix.Libhdf5;
import io.h5matrix.spark.internal.tiles.BlockReader;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.sysds.runtime.data.DenseBlockLDRB;
import org.apache.sysds.runtime.data.DenseBlockLFP64;
import org.apache.sysds.runtime.io.FileFormatPropertiesHDF5;
import org.apache.sysds.runtime.io.ReaderHDF5;
import org.apache.sysds.runtime.io.ReaderHDF5Parallel;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ReaderTest {
  private static final Cells CELLS = Blocks.random(90, 40, 0.9);

  @TempDir Path folder;

  private static ReaderHDF5 reader(String dataset) {
    return new ReaderHDF5Parallel(new FileFormatPropertiesHDF5(dataset));
  }

  private static MatrixBlock read(Path file, String dataset) throws IOException {
    return reader(dataset).readMatrixFromHDFS(file.toString(), -1, -1, 1000, -1);
  }

  private static void refused(Path file, long rows, long cols, String... mentions) {
    var failure =
        assertThrows(
            IOException.class,
            () -> reader("X").readMatrixFromHDFS(file.toString(), rows, cols, 1000, -1));
    Expect.mentions(failure.getMessage(), mentions);
  }

  private Path author(String name, Cells cells) throws IOException {
    Path file = folder.resolve(name);
    Files.createDirectories(file.getParent());
    new Libhdf5(folder).add(file, "/X", "<f8", cells, Libhdf5.CONTIGUOUS).write();
    return file;
  }

  @ParameterizedTest
  @ValueSource(doubles = {0, 0.001, 0.1, 0.39, 0.41, 1})
  void theFormFollowsTheRuleOfSystemdsAndTheCountIsExact(double density) throws IOException {
    Cells cells = Blocks.random(1500, 700, density);
    Path file = folder.resolve("in.h5");
    Path parts = Files.createDirectory(folder.resolve("parts"));
    new Libhdf5(folder)
        .add(file, "/X", "<f4", cells, Libhdf5.gzipChunks(128, 100))
        .add(parts.resolve("a.h5"), "/X", "<f8", cells.slice(0, 333, 0, 700), Libhdf5.CONTIGUOUS)
        .add(parts.resolve("b.h5"), "/X", "<f8", cells.slice(0, 0, 0, 700), Libhdf5.CONTIGUOUS)
        .add(parts.resolve("c.h5"), "/X", "<i2", cells.slice(333, 1500, 0, 700), Libhdf5.CONTIGUOUS)
        .write();
    Files.createFile(parts.resolve("_SUCCESS"));
    Blocks.expect(cells, read(file, "X"));
    Blocks.expect(cells, read(parts, "*"));
    // A stale count of non-zeros changes nothing.
    Blocks.expect(
        cells, new ReaderHDF5(null).readMatrixFromHDFS(file.toString(), 1500, 700, 1000, 5));
  }

  @Test
  void conventionsApplyAndStoredZerosDoNotCount() throws IOException {
    Path file = folder.resolve("in.h5ad");
    Libhdf5.script(
        file,
        """
        import anndata, scipy.sparse
        x = scipy.sparse.csr_matrix(([2.0, 0.0, 3.0], [1, 2, 99], [0, 2, 2, 3]), shape=(3, 100))
        anndata.AnnData(x).write_h5ad(path)
        """);
    double[] values = new double[300];
    values[1] = 2;
    values[299] = 3;
    Blocks.expect(new Cells(3, 100, values), read(file, "*"));
  }

  @Test
  void fillsABlockOfSeveralArrays() throws IOException {
    int usual = DenseBlockLDRB.MAX_ALLOC;
    DenseBlockLDRB.MAX_ALLOC = 7 * 40 + 3;
    try (H5File file = H5File.open(author("in.h5", CELLS))) {
      var target = new DenseBlockLFP64(new int[] {90, 40});
      assertEquals(13, target.numBlocks());
      var parts = List.of(file.matrix().slice(0, 31, 0, 40), file.matrix().slice(31, 90, 0, 40));
      var block = new MatrixBlock(90, 40, target);
      block.setNonZeros(BlockReader.fill(target, parts));
      for (int cell = 0; cell < 90 * 40; cell++) {
        assertEquals(CELLS.values()[cell], block.get(cell / 40, cell % 40));
      }
      assertEquals(CELLS.nonZeros(), block.getNonZeros());
    } finally {
      DenseBlockLDRB.MAX_ALLOC = usual;
    }
  }

  @Test
  void readsAStreamAndClosesIt() throws IOException {
    InputStream stream = Files.newInputStream(author("in.h5", CELLS));
    Blocks.expect(CELLS, reader("X").readMatrixFromInputStream(stream, 90, -1, 1000, -1));
    assertThrows(IOException.class, stream::read);
  }

  @Test
  void computesTheSizeOfStackedFiles() throws IOException {
    var file = new org.apache.hadoop.fs.Path(author("in.h5", CELLS).toUri());
    FileSystem fs = FileSystem.getLocal(new Configuration());
    MatrixBlock block = ReaderHDF5.computeHDF5Size(List.of(file, file), fs, "X", -1);
    assertEquals("180 x 40", block.getNumRows() + " x " + block.getNumColumns());
    assertFalse(block.isInSparseFormat());
    assertTrue(ReaderHDF5.computeHDF5Size(List.of(file), fs, "X", 3).isInSparseFormat());
  }

  @Test
  void joinsThePiecesOfOneFile() throws IOException {
    byte[] whole = Files.readAllBytes(author("whole.h5", CELLS));
    Path pieces = Files.createDirectory(folder.resolve("pieces.h5"));
    int[] cuts = {0, 5000, 5008, whole.length};
    for (int piece = 0; piece < 3; piece++) {
      Files.write(
          pieces.resolve("0-m-0000" + piece),
          Arrays.copyOfRange(whole, cuts[piece], cuts[piece + 1]));
    }
    Blocks.expect(CELLS, read(pieces, "X"));
    Files.move(pieces.resolve("0-m-00002"), pieces.resolve("0-m-00003"));
    refused(pieces, -1, -1, "pieces.h5", "part 2 is missing");
    Files.delete(pieces.resolve("0-m-00003"));
    Expect.failure(Kind.TRUNCATED, () -> read(pieces, "X"), "pieces.h5");
  }

  @Test
  void stacksPartsAsSparkDoes() throws IOException {
    Path parts = folder.resolve("parts");
    Path blank = author("parts/part-000000-0000000a-of1-0000000000.h5", CELLS.slice(0, 0, 0, 0));
    Path first = author("parts/part-000001-0000000b-of2-0000000000.h5", CELLS.slice(0, 9, 0, 40));
    Path last = author("parts/part-000001-0000000b-of2-0000000001.h5", CELLS.slice(9, 90, 0, 40));
    Files.copy(first, parts.resolve("more.h5._COPYING_"));
    Blocks.expect(CELLS, read(parts, "X"));

    Path aside = Files.move(last, folder.resolve("aside"));
    refused(parts, -1, -1, last.getFileName() + " is missing");
    Blocks.expect(CELLS.slice(0, 9, 0, 40), read(first, "X"));
    Files.move(aside, last);
    Files.delete(blank);
    refused(parts, -1, -1, "part-000000-* is missing");
  }

  @Test
  void aPartThatIsMissingFromAFolderOfTheFirstReleaseIsAnError() throws IOException {
    Path first = author("parts/part-000000-0000000a-0000000000.h5", CELLS.slice(0, 9, 0, 40));
    author("parts/part-000000-0000000a-0000000002.h5", CELLS.slice(20, 90, 0, 40));
    refused(first.getParent(), -1, -1, "part-000000-0000000a-0000000001.h5 is missing");
    author("parts/part-000000-0000000a-0000000001.h5", CELLS.slice(9, 20, 0, 40));
    Blocks.expect(CELLS, read(first.getParent(), "X"));
  }

  @Test
  void wrongSizesAndFilesAreNamed() throws IOException {
    Path file = author("parts/a.h5", CELLS);
    refused(file, 91, 40, "a.h5: X", "90 x 40", ".mtd", "91 x 40");
    refused(file, -1, 4, "? x 4");
    refused(folder.resolve("absent.h5"), -1, -1, "absent.h5");
    Expect.failure(Kind.NOT_FOUND, () -> read(file, "Y"), "a.h5", "Y");
    author("parts/b.h5", CELLS.slice(0, 5, 0, 39));
    refused(file.getParent(), -1, -1, "b.h5", "39 columns", "a.h5");
    Files.writeString(file.resolveSibling("b.h5"), "notes");
    refused(file.getParent(), -1, -1, "b.h5");
    refused(Files.createDirectory(folder.resolve("none")), -1, -1, "none", "no data files");
  }

  @Test
  void whatDoesNotFitIsAnException() throws IOException {
    Path file = folder.resolve("huge.h5");
    String create =
        "h5py.File(path, 'w').create_dataset('X', %s, 'f8', chunks=(100, 100), fillvalue=1)";
    Libhdf5.script(file, create.formatted("(30000, 30000)"));
    refused(file, -1, -1, "huge.h5", "30000 x 30000", "heap");
    Libhdf5.script(file, create.formatted("(2**32, 100)"));
    refused(file, -1, -1, "huge.h5", "more than SystemDS holds");
  }
}
