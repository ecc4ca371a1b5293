package io.h5matrix;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A list of datasets for libhdf5 to write or to judge, through the scripts in tests/. */
public final class Libhdf5 {
  public static final String CONTIGUOUS = "{}";

  private final Path folder;
  private final List<String> manifest = new ArrayList<>();

  public Libhdf5(Path folder) {
    this.folder = folder;
  }

  /** Properties of an h5py dataset, in JSON. */
  public static String gzipChunks(long... chunks) {
    return "{\"chunks\": %s, \"compression\": \"gzip\"}".formatted(Arrays.toString(chunks));
  }

  /** Adds a matrix that is stored with its own shape, in a type of numpy's spelling. */
  public Libhdf5 add(Path file, String path, String dtype, Cells cells, String storage)
      throws IOException {
    long[] shape = {cells.rows(), cells.cols()};
    return add(file, path, dtype, ElementType.FLOAT64, shape, cells, storage);
  }

  public Libhdf5 add(
      Path file, String path, ElementType type, long[] shape, Cells cells, String storage)
      throws IOException {
    return add(file, path, dtype(type), type, shape, cells, storage);
  }

  private Libhdf5 add(
      Path file,
      String path,
      String dtype,
      ElementType source,
      long[] shape,
      Cells cells,
      String storage)
      throws IOException {
    Path values = Files.createTempFile(folder, "values", ".bin");
    Files.write(values, cells.littleEndian(source));
    manifest.add(
        ("{\"file\": %s, \"path\": %s, \"dtype\": \"%s\", \"source\": \"%s\", \"shape\": %s,"
                + " \"values\": %s, \"storage\": %s}")
            .formatted(
                quote(file),
                quote(path),
                dtype,
                dtype(source),
                Arrays.toString(shape),
                quote(values),
                storage));
    return this;
  }

  /** Has libhdf5 write the datasets. */
  public void write() throws IOException {
    run("author.py");
  }

  /** Fails unless libhdf5 reads the datasets just as they were added. */
  public void judge() throws IOException {
    run("judge.py");
  }

  /** Runs Python code that has h5py at hand, and gives what it prints. */
  public static String python(String code, Path argument) throws IOException {
    return Python.run("import sys, h5py; " + code, argument);
  }

  /** Runs a Python program with {@code path} set, and with h5py and numpy; gives what it prints. */
  public static String script(Path path, String code) throws IOException {
    String start =
        """
        import sys, warnings, h5py, hdf5plugin, numpy as np
        warnings.simplefilter("ignore")
        path = sys.argv[1]
        """;
    return Python.run(start + code, path);
  }

  /** Has libhdf5 fill a folder with files of every type, layout and link. */
  public static void fixtures(Path folder) throws IOException {
    Python.run(Python.SCRIPTS.resolve("fixtures.py"), folder);
  }

  private void run(String script) throws IOException {
    Path list = Files.write(Files.createTempFile(folder, "manifest", ".jsonl"), manifest);
    Python.run(Python.SCRIPTS.resolve(script), list);
  }

  private static String dtype(ElementType type) {
    return switch (type) {
      case FLOAT64 -> "<f8";
      case FLOAT32 -> "<f4";
      case INT32 -> "<i4";
      default -> "<i8";
    };
  }

  private static String quote(Object text) {
    return '"' + text.toString().replace("\\", "\\\\").replace("\"", "\\\"") + '"';
  }
}
