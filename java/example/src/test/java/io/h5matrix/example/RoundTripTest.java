package io.h5matrix.example;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.h5matrix.Libhdf5;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RoundTripTest {
  @Test
  void theCopyNeverReplacesTheInput(@TempDir Path folder) throws IOException {
    Path copy = folder.resolve("copy.h5");
    Libhdf5.script(copy, "with h5py.File(path, 'w') as file: file['a'], file['b'] = [1, 2], [3]");
    byte[] before = Files.readAllBytes(copy);

    System.setProperty("copy", copy.toString());
    RoundTrip.main(new String[] {folder.resolve("./copy.h5").toString(), "/a"});

    assertArrayEquals(before, Files.readAllBytes(copy));
    String print = "print(h5py.File(path)['data'][:].tolist())";
    assertEquals("[[1.0], [2.0]]", Libhdf5.script(folder.resolve("second-copy.h5"), print));
  }
}
