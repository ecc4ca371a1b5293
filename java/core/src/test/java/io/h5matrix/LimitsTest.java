package io.h5matrix;

import static io.h5matrix.H5Exception.Kind.INTERNAL;
import static io.h5matrix.H5Exception.Kind.INVALID_ARGUMENT;
import static io.h5matrix.H5Exception.Kind.TOO_LARGE;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Files at and beyond the limits, and faults in the library itself. */
class LimitsTest {
  @TempDir static Path folder;
  private static Path path;

  @BeforeAll
  static void writeFile() throws IOException {
    path = folder.resolve("deep.h5");
    Libhdf5.script(
        path,
        """
        def nested(depth):
            return np.dtype([("a", nested(depth - 1))]) if depth else np.dtype("<i4")

        with h5py.File(path, "w") as file:
            shape = (1,) * 31 + (2,)
            for name, dtype in {"numbers": nested(0), "types": nested(64)}.items():
                values = np.array([3, 4], "<i4").view(dtype).reshape(shape)
                file.create_dataset(f"{name}0", data=values, compression="gzip").attrs["a"] = values
                for level in range(1, 9):
                    layout = h5py.VirtualLayout(shape, dtype)
                    layout[...] = h5py.VirtualSource(".", f"{name}{level - 1}", shape)
                    file.create_virtual_dataset(f"{name}{level}", layout)
            group = file
            for level in range(2000):
                group = group.create_group("g")
            for level in range(64):
                file[f"link{level}"] = h5py.SoftLink(f"link{level - 1}" if level else "numbers8")
            file["long"] = np.array([b"x" * 9000], h5py.string_dtype())
        """);
  }

  static final class OnASmallStack {
    public static void main(String[] args) throws Exception {
      var read = new FutureTask<>(() -> read(Path.of(args[0])));
      new Thread(null, read, "small", 256 << 10).start();
      System.out.println(read.get());
    }

    private static String read(Path path) throws IOException {
      try (H5File file = H5File.open(path, OpenOptions.defaults().maxTypeDepth(1000));
          H5Writer out = H5Writer.create(path.resolveSibling("copy.h5"))) {
        out.copy(file.root(), "/copy");
        out.commitWithoutSync();
        Value value = file.dataset("types8").readValues().get(1);
        assertSame(value, file.dataset("types0").attribute("a").readValues().get(1));
        assertSame(file.dataset("types8").datatype(), file.dataset("types0").datatype());
        for (int level = 0; level < 64; level++) {
          value = value.member("a");
        }
        return "%d %s %s %d"
            .formatted(
                value.asLong(),
                file.matrix("types8").readDense().get(1, 0),
                file.matrix("link63").readCsr().get(0, 0),
                file.root().walk().size());
      }
    }

    private static void assertSame(Object first, Object second) {
      if (!first.equals(second) || !first.toString().equals(second.toString())) {
        throw new AssertionError(first + " is not " + second);
      }
    }
  }

  @Test
  void theDeepestFileOpensOnASmallStack() throws IOException {
    assertEquals("4 4.0 3.0 2084", Programs.java(List.of(), OnASmallStack.class, path.toString()));
  }

  @Test
  void eachLimitCanBeLoweredAndSparesTheRestOfTheFile() throws IOException {
    OpenOptions usual = OpenOptions.defaults();
    refused(usual, "types0", "max type depth");
    refused(usual.maxRank(31), "numbers0", "max rank");
    refused(usual.maxChunkBytes(7), "numbers8", "max chunk bytes");
    refused(usual.maxMetadataBytes(8000), "long", "max metadata bytes");
    Expect.illegal(() -> usual.maxExpansion(0), "positive");
  }

  private static void refused(OpenOptions options, String name, String limit) throws IOException {
    try (var stream = Files.newInputStream(path);
        H5File local = H5File.open(path, options);
        H5File streamed = H5File.open("deep.h5", stream, options)) {
      for (H5File file : List.of(local, streamed)) {
        Expect.failure(TOO_LARGE, () -> file.dataset(name).readValues(), "deep.h5", name, limit);
        assertEquals(1, file.group("g").links().size());
      }
    }
  }

  @Test
  void aReadOfCountlessUnwrittenChunksIsRefusedBeforeItIsPlanned() throws IOException {
    Path tiny = folder.resolve("tiny.h5");
    Libhdf5.script(
        tiny,
        """
        with h5py.File(path, "w") as file:
            file.create_dataset("many", (300_000,), "u1", chunks=(1,), fillvalue=7)
            file.create_dataset("countless", (20_000_000,), "u1", chunks=(1,), fillvalue=7)
        """);
    try (H5File usual = H5File.open(tiny);
        H5File strict = H5File.open(tiny, OpenOptions.defaults().maxMetadataBytes(1 << 20))) {
      assertEquals(2_100_000, Arrays.stream(usual.dataset("many").readInts()).sum());
      Expect.failure(TOO_LARGE, strict.dataset("many")::readInts, "tiny.h5: /many", "the plan");
      Expect.failure(TOO_LARGE, usual.dataset("countless")::readInts, "/countless", "the plan");
    }
  }

  @Test
  void aSystemPropertyChangesTheDefault() throws IOException {
    try {
      System.setProperty("h5matrix.maxRank", "2");
      refused(OpenOptions.defaults(), "numbers0", "max rank");
      try (H5RootObject root = H5.H5Fopen(path);
          H5File file = H5File.open(path, OpenOptions.defaults().maxRank(32))) {
        Expect.unchecked(TOO_LARGE, () -> H5.H5Dopen(root, "numbers0"), "max rank");
        assertEquals(32, file.dataset("numbers0").shape().length);
      }
      System.setProperty("h5matrix.maxRank", "many");
      Expect.failure(INVALID_ARGUMENT, () -> H5File.open(path), "-Dh5matrix.maxRank", "many");
    } finally {
      System.clearProperty("h5matrix.maxRank");
    }
  }

  @Test
  void aPanicOnAnyThreadIsAnExceptionAndTheLibraryGoesOn() throws IOException {
    try (H5File file = H5File.open(path)) {
      for (boolean onThePool : new boolean[] {false, true}) {
        Expect.failure(INTERNAL, () -> Native.panic(onThePool), "a bug", "asked for this panic");
        assertEquals(3, file.matrix("numbers0").readDense().get(0, 0));
      }
    }
  }
}
