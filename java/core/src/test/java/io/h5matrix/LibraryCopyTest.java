package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.ByteArrayInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** The temporary copies of the native library. Unix keeps none, and Windows those in use. */
class LibraryCopyTest {
  private static final boolean ON_WINDOWS = OS.WINDOWS.isCurrentOs();

  @TempDir Path folder;
  private final List<Process> running = new ArrayList<>();

  @AfterEach
  void killAll() throws IOException {
    running.forEach(jvm -> jvm.destroyForcibly().onExit().join());
    running.clear();
    Programs.awaitUnloading(folder);
  }

  private static void expectCopies(int onWindows, Path folder) {
    assertEquals(ON_WINDOWS ? onWindows : 0, folder.toFile().list().length);
  }

  static final class LoadAndStay {
    public static void main(String[] args) throws IOException {
      NativeLibrary.require();
      System.out.println(Native.count());
      System.in.read();
    }
  }

  private void startAtOnce(int jvms, String... more) throws IOException {
    List<String> options = new ArrayList<>(List.of(more));
    options.add("-Dh5matrix.tmpdir=" + folder);
    var builder =
        new ProcessBuilder(Programs.javaCommand(Programs.JAVA, options, LoadAndStay.class));
    for (int count = 0; count < jvms; count++) {
      running.add(builder.redirectErrorStream(true).start());
    }
    for (Process jvm : running.subList(running.size() - jvms, running.size())) {
      assertEquals("0", jvm.inputReader().readLine());
    }
  }

  @Test
  void copiesDoNotPileUpAfterKilledJvms() throws IOException {
    startAtOnce(3);
    startAtOnce(2, "--limit-modules=java.base");
    expectCopies(5, folder);
    killAll();
    startAtOnce(1);
    expectCopies(1, folder);
  }

  @Test
  void filesThatWereThereAreNotLoadedAndOnlyCopiesAreDeleted() throws IOException {
    List<Path> others =
        List.of(folder.resolve("h5matrix_jni.dll"), folder.resolve("h5matrix_jni-0.2.0.dll"));
    for (Path other : others) {
      Files.writeString(other, "no library");
    }
    Path halfWritten = Files.writeString(folder.resolve("h5matrix_jni-0123456789abcdef.dll"), "MZ");
    startAtOnce(1);
    assertEquals(!ON_WINDOWS, Files.deleteIfExists(halfWritten));
    for (Path other : others) {
      Files.delete(other);
    }
    expectCopies(1, folder);
  }

  /** Deletes the first two copies once they are written, and tries it while any is compared. */
  static final class LoseCopies {
    private static int lost;

    private static void sweep(Path folder) {
      for (var copy : folder.toFile().listFiles()) {
        lost += copy.delete() ? 1 : 0;
      }
    }

    public static void main(String[] args) throws IOException {
      Path folder = Path.of(args[0]);
      String name = System.mapLibraryName("h5matrix_jni");
      String resource = "native/" + NativeLibrary.platform() + "/" + name;
      LibraryCopy.load(
          () -> {
            sweep(folder);
            InputStream library = H5File.class.getResourceAsStream(resource);
            return new FilterInputStream(library) {
              @Override
              public void close() throws IOException {
                super.close();
                if (lost < 2) {
                  sweep(folder);
                }
              }
            };
          },
          folder,
          true);
      System.out.println(lost);
    }
  }

  @Test
  void aJvmWhoseCopyIsDeletedWritesAnother() throws IOException {
    String lost = Programs.java(List.of(), LoseCopies.class, folder.toString());
    assertEquals(ON_WINDOWS ? "2" : "0", lost);
    expectCopies(1, folder);
  }

  static final class LoadFromOddFolders {
    public static void main(String[] args) throws IOException {
      // No single-byte or double-byte code page has both of these letters.
      String name = args[1].equals("long") ? "d".repeat(230) : "\u0905\u10d0";
      String odd = Files.createDirectories(Path.of(args[0], name)).toString();
      System.setProperty(args[2], odd);
      try {
        NativeLibrary.require();
        System.out.println("loaded");
      } catch (H5Exception e) {
        System.out.println(e.getMessage());
      }
    }
  }

  private String loadFrom(String kind, String property) throws IOException {
    var builder =
        new ProcessBuilder(
            Programs.javaCommand(
                Programs.JAVA, List.of(), LoadFromOddFolders.class, folder + "", kind, property));
    builder.environment().keySet().removeIf("ProgramData"::equalsIgnoreCase);
    builder.environment().put("ProgramData", folder.toString());
    return Programs.run(builder);
  }

  @Test
  void aTemporaryFolderMayHaveAnyName() throws IOException {
    assertEquals("loaded", loadFrom("foreign", "java.io.tmpdir"));
    assertEquals("loaded", loadFrom("long", "java.io.tmpdir"));
    String[] copies = folder.toFile().list((parent, name) -> name.endsWith(".dll"));
    assertEquals(ON_WINDOWS, copies.length > 0);
    Expect.mentions(loadFrom("long", "h5matrix.tmpdir"), ON_WINDOWS ? "260 characters" : "loaded");
  }

  @Test
  void aCopyThatWasChangedIsNotLoaded() throws IOException {
    byte[] original = new byte[1 << 16];
    for (byte[] changed : List.of(new byte[0], new byte[] {1}, new byte[original.length + 1])) {
      Path copy = Files.write(folder.resolve("copy"), changed);
      var refusal =
          assertThrows(
              IOException.class,
              () -> LibraryCopy.loadUnchanged(() -> new ByteArrayInputStream(original), copy));
      Expect.mentions(refusal.getMessage(), "has changed this copy");
    }
  }
}
