package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.Reference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The jar as a guest in a JVM. Each test runs a nested class as a program of its own. */
class JvmTest {
  private static final Cells DATA = Cells.random(new Random(1), 1000, 400);
  private static final String NON_ZEROS = Long.toString(DATA.nonZeros());

  @TempDir static Path folder;
  private static String input;

  @BeforeAll
  static void writeFile() throws IOException {
    Path path = folder.resolve("in.h5");
    new Libhdf5(folder).add(path, "/data", "<f8", DATA, Libhdf5.gzipChunks(50, 400)).write();
    input = path.toString();
  }

  public static final class Read {
    public static void main(String[] args) throws IOException {
      try (H5File file = H5File.open(Path.of(args[0]))) {
        System.out.println(file.matrix().readDense().nonZeros());
      }
    }
  }

  @Test
  void theJvmEndsAfterAReadAndLeavesNoFileThatItCanDelete(@TempDir Path temporary)
      throws IOException {
    assertEquals(
        NON_ZEROS, Programs.java(List.of("-Dh5matrix.tmpdir=" + temporary), Read.class, input));
    assertEquals(OS.WINDOWS.isCurrentOs() ? 1 : 0, temporary.toFile().list().length);
    Programs.awaitUnloading(temporary);
  }

  static final class EndDuringRead {
    public static void main(String[] args) throws Exception {
      CountDownLatch reading = new CountDownLatch(10);
      H5Matrix matrix =
          H5File.open(Path.of(args[0]))
              .matrix()
              .progress(
                  (done, total) -> {
                    reading.countDown();
                    return true;
                  });
      Thread reader =
          new Thread(
              () -> {
                try {
                  while (true) {
                    matrix.readDense();
                  }
                } catch (H5Exception e) {
                  // Workers may be turned away by a JVM that is ending.
                }
              });
      reader.setDaemon(true);
      reader.start();
      reading.await();
      System.out.println("ending");
      if (args[1].equals("exit")) {
        System.exit(0);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"return", "exit"})
  void theJvmEndsDuringARead(String how) throws IOException {
    assertEquals("ending", Programs.java(List.of(), EndDuringRead.class, input, how));
  }

  static final class SeveralLoaders {
    public static void main(String[] args) throws Exception {
      URL[] classPath = {Path.of(args[1]).toUri().toURL(), Path.of(args[2]).toUri().toURL()};
      Read.main(args);
      for (int round = 0; round < 2; round++) {
        try (URLClassLoader loader =
            new URLClassLoader(classPath, ClassLoader.getPlatformClassLoader())) {
          loader
              .loadClass(Read.class.getName())
              .getMethod("main", String[].class)
              .invoke(null, (Object) args);
        }
        System.gc();
      }
      Read.main(args);
    }
  }

  @Test
  void classLoadersCoexistWithTheBundledLibraryOrAChosenOne() throws IOException {
    String name = System.mapLibraryName("h5matrix_jni");
    String platform = NativeLibrary.platform();
    try (InputStream library =
        H5File.class.getResourceAsStream("native/" + platform + "/" + name)) {
      Files.copy(library, folder.resolve(name));
    }
    List<String> chosen =
        List.of("-Dh5matrix.library.path=" + folder.resolve(name), "-Dos.arch=abacus");
    for (List<String> options : List.of(List.<String>of(), chosen)) {
      String output =
          Programs.java(
              options,
              SeveralLoaders.class,
              input,
              Programs.JAR.toString(),
              Programs.home(JvmTest.class).toString());
      assertEquals(List.of(NON_ZEROS, NON_ZEROS, NON_ZEROS, NON_ZEROS), output.lines().toList());
    }
    Programs.awaitUnloading(folder);
  }

  static final class Availability {
    public static void main(String[] args) {
      System.out.println(H5File.isAvailable());
      try {
        Read.main(args);
      } catch (IOException e) {
        System.out.println(((H5Exception) e).kind() + " " + e.getMessage());
      }
    }
  }

  @Test
  void withoutALibraryTheErrorSaysWhatToDo() throws IOException {
    Expect.mentions(availability("-Dunrelated"), "true", NON_ZEROS);
    Expect.mentions(
        availability("-Dos.arch=abacus"), "false", "UNAVAILABLE", "-abacus", "cargo build");
    Path absent = folder.resolve("absent");
    Expect.mentions(
        availability("-Dh5matrix.tmpdir=" + absent), "false", "absent", "-Dh5matrix.tmpdir");
    Expect.mentions(
        availability("-Dh5matrix.library.path=" + absent),
        "false",
        "absent",
        "-Dh5matrix.library.path");
    Expect.mentions(
        availability("-Dh5matrix.library.path=" + input), "false", "UNAVAILABLE", "in.h5");
  }

  private static String availability(String option) throws IOException {
    return Programs.java(List.of(option), Availability.class, input);
  }

  @Test
  void platformsHaveTheirUsualNames() {
    assertEquals("linux-x86_64", NativeLibrary.platform("Linux", "amd64", ""));
    assertEquals("macos-aarch64", NativeLibrary.platform("Mac OS X", "aarch64", ""));
    assertEquals("windows-x86_64", NativeLibrary.platform("Windows 11", "amd64", ""));
    assertEquals("windows-aarch64", NativeLibrary.platform("Windows Server 2022", "arm64", ""));
  }

  @ParameterizedTest
  @CsvSource({
    "linux-musl-x86_64, /lib/ld-musl-x86_64.so.1",
    "linux-musl-x86_64, /usr/lib/x86_64-linux-musl/libc.so",
    "linux-musl-x86_64, /usr/lib/libc.so /usr/lib/libz.so.1",
    "linux-musl-x86_64, /lib/libgcompat.so.0 /lib/ld-musl-x86_64.so.1",
    "linux-x86_64, /opt/musl/app.jar /usr/lib/x86_64-linux-gnu/libc.so.6",
    "linux-x86_64, /lib/ld-musl-x86_64.so.1 /usr/glibc-compat/lib/libc.so.6",
    "linux-x86_64, /lib/ld-musl-x86_64.so.1 /usr/lib64/libc-2.17.so"
  })
  void theCLibraryIsTheOneThatTheJvmRunsOn(String platform, String mappedFiles) {
    assertEquals(platform, NativeLibrary.platform("Linux", "amd64", mappedFiles));
  }

  @Test
  void theJarHasTheLicencesOfTheCratesForEveryPlatform() throws IOException {
    try (FileSystem jar = FileSystems.newFileSystem(Programs.JAR)) {
      String notices = Files.readString(jar.getPath("META-INF/THIRD-PARTY.txt"));
      Expect.mentions(notices, "Eric Biggers", "Microsoft Corporation", "mingw-w64");
    }
  }

  static final class Lifetimes {
    public static void main(String[] args) throws Exception {
      H5File file = H5File.open(Path.of(args[0]));
      H5Matrix kept = file.matrix().slice(0, 1000, 0, 400);
      for (int count = 0; count < 1000; count++) {
        file.matrix().rowBlocks(10);
        H5File.open(Path.of(args[0])).matrix();
      }
      collectUntil(2);
      file.close();
      System.out.println(Native.count());
      Reference.reachabilityFence(kept);

      H5Matrix orphan = H5File.open(Path.of(args[0])).matrix();
      H5Writer.create(Path.of(args[1]));
      collectUntil(2);
      System.out.println(orphan.readDense().nonZeros());
    }

    private static void collectUntil(int objects) throws InterruptedException {
      while (Native.count() > objects) {
        System.gc();
        Thread.sleep(10);
      }
    }
  }

  @Test
  void nativeStateEndsWithItsFileOrWhenUnreachable() throws IOException {
    String output =
        Programs.java(List.of(), Lifetimes.class, input, folder.resolve("never.h5").toString());
    assertEquals(List.of("0", NON_ZEROS), output.lines().toList());
  }

  static final class UnusualPath {
    public static void main(String[] args) throws IOException {
      Path deep = Path.of(args[0], "данные ".repeat(10) + "1", "d".repeat(200));
      Path path = Files.createDirectories(deep).resolve("größe \uD83D\uDE00.h5");
      try (H5Writer out = H5Writer.create(path)) {
        out.write("/data", DenseArray.wrap(1, 2, new double[] {1, 2}));
        out.commit();
      }
      try (H5Writer out = H5Writer.open(path)) {
        out.update("/data").write(0, 0, DenseView.of(1, 1, new double[] {0}));
        out.commit();
      }
      Read.main(new String[] {path.toString()});
      H5File.open(path.toUri()).close();
      System.out.println(Files.exists(path));
    }
  }

  @Test
  void aPathMayHaveSpacesAccentsEmojiAndMoreThan260Characters(@TempDir Path own)
      throws IOException {
    assertEquals(
        List.of("1", "true"),
        Programs.java(List.of(), UnusualPath.class, own.toString()).lines().toList());
  }
}
