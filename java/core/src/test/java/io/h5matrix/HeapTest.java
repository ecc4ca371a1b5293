package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A small file asks for more than the heap has, in a JVM that ends when its heap runs out. */
class HeapTest {
  static final class Greedy {
    public static void main(String[] args) throws IOException {
      try (H5File file = H5File.open(Path.of(args[0]))) {
        H5Dataset numbers = file.dataset("numbers");
        refused("/numbers", numbers::readDoubles);
        refused("/numbers", numbers::readFloats);
        refused("/numbers", numbers::readValues);
        refused("/numbers", numbers.asMatrix()::readDense);
        refused("/numbers", numbers.asMatrix()::readCsr);
        refused("/numbers", numbers.asMatrix()::readAuto);
        refused("/large integers", file.dataset("large integers")::readValues);
        refused("/records", file.dataset("records")::readValues);
        refused("/strings", file.dataset("strings")::readStrings);
        refused("/one array", file.dataset("one array").values()::next);
        refused("/one string", file.dataset("one string").values()::next);
        refused("/short names", file.matrix("short names")::colNames);
        refused("/long names", file.matrix("long names")::colNames);
        for (String table : List.of("records", "short texts", "long texts")) {
          refused("/" + table, file.table(table)::read, "at least", "in blocks");
        }
        System.out.print(file.table("long at first").read().rows() + " ");
        System.out.println(file.dataset("modest").readStrings().size());
      }
    }

    private static void refused(String object, Reading.Call<?> read, String... parts) {
      try {
        read.run();
        throw new AssertionError(object + " is read");
      } catch (H5Exception e) {
        String message = e.getMessage();
        boolean isClear = message.contains("greedy.h5: " + object) && message.contains("-Xmx");
        isClear &= List.of(parts).stream().allMatch(message::contains);
        if (e.kind() != H5Exception.Kind.TOO_LARGE || !isClear) {
          throw new AssertionError(e);
        }
      }
    }
  }

  @Test
  void whatCannotFitIsRefusedBeforeTheHeapRunsOut(@TempDir Path folder) throws IOException {
    Path path = folder.resolve("greedy.h5");
    Libhdf5.script(
        path,
        """
        with h5py.File(path, "w") as file:
            file.create_dataset("numbers", (10_000, 4000), "f8", fillvalue=1)
            file.create_dataset("large integers", (10**6,), "i8", fillvalue=1000)
            file.create_dataset("records", (10**5,), ",".join(["f8"] * 50))
            file.create_dataset("strings", data=np.full(10**6, b"x" * 100), compression="gzip")
            file.create_dataset("modest", data=np.full(200_000, b"x" * 20), compression="gzip")
            file.create_dataset("one array", (1,), ("u1", (10**7,)), compression="gzip")
            file.create_dataset("one string", data=[np.bytes_(b"x" * 10**8)], compression="gzip")
            file.create_dataset("short texts", (10**6,), [("text", "S1")])
            texts = np.full(20_000, b"x" * 1000).view([("text", "S1000")])
            file.create_dataset("long texts", data=texts, compression="gzip")
            texts["text"][1000:] = b"x"
            file.create_dataset("long at first", data=texts, compression="gzip")
            for name, count, length in ("short names", 2 * 10**6, 1), ("long names", 10**5, 1000):
                group = file.create_group(name)
                group["data"], group["indices"], group["shape"] = np.zeros(0), np.zeros(0, "i4"), [1, count]
                group.create_dataset("indptr", (count + 1,), "i4")
                group.create_dataset("barcodes", data=np.full(count, b"x" * length), compression="gzip")
        """);
    List<String> options = List.of("-Xmx64m", "-XX:+ExitOnOutOfMemoryError");
    assertEquals("20000 200000", Programs.java(options, Greedy.class, path.toString()));
  }
}
