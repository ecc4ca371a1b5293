package io.h5matrix.hadoop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.h5matrix.DenseArray;
import io.h5matrix.Expect;
import io.h5matrix.H5File;
import io.h5matrix.hadoop.internal.Locations;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Local paths as the system spells them. On Windows, this needs no winutils.exe. */
class LocalPathsTest {
  private final Configuration hadoop = new Configuration();

  @Test
  void aPathNeedsNoSchemeEvenWithADriveLetter(@TempDir java.nio.file.Path folder)
      throws IOException {
    var file = folder.resolve("a b.h5");
    for (Path path : List.of(new Path(file.toString()), new Path(file.toUri()))) {
      FileSystem fs = path.getFileSystem(hadoop);
      HadoopFiles.write(fs, path, out -> out.write("/x", DenseArray.wrap(1, 1, new double[] {7})));
      Expect.files(folder, "a b.h5");
      try (H5File written = HadoopFiles.open(fs, path)) {
        assertEquals(7, written.matrix("/x").readDense().get(0, 0));
      }
      assertEquals(file.toString(), Locations.name(fs, path));
      Files.delete(file);
    }
  }

  /** Only the text is looked at, so no server is asked. */
  @Test
  void onWindowsAUncNameKeepsItsServer() throws IOException {
    assertEquals(
        Path.WINDOWS ? "\\\\server.invalid\\share\\x.h5" : "/share/x.h5",
        Locations.name(FileSystem.getLocal(hadoop), new Path("//server.invalid/share/x.h5")));
  }
}
