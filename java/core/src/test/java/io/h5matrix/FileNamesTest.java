package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** File names that the JVM's locale cannot spell. */
@EnabledOnOs(value = OS.LINUX, disabledReason = "only Linux has file names that are not Unicode")
class FileNamesTest {
  @TempDir Path folder;

  /** Runs in the folder, in a JVM of its own. */
  private String runUnder(String locale, Class<?> main) throws IOException {
    String classPath = Programs.JAR + File.pathSeparator + Programs.home(main);
    var builder = new ProcessBuilder("env", "LC_ALL=" + locale, Programs.JAVA);
    builder.command().add("--enable-native-access=ALL-UNNAMED");
    builder.command().addAll(List.of(Programs.NO_COUNTER_FILE, "-cp", classPath, main.getName()));
    return Programs.run(builder.directory(folder.toFile()));
  }

  static final class UseListedNames {
    private static Path only(Path folder) throws IOException {
      try (Stream<Path> files = Files.list(folder)) {
        return files.findFirst().orElseThrow();
      }
    }

    public static void main(String[] args) throws IOException {
      Path inner = only(Path.of("data"));
      Path relative = only(inner);
      Path name = relative.getFileName();
      for (Path path :
          List.of(relative, relative.toAbsolutePath(), Path.of("data/..").resolve(relative))) {
        try (H5File file = H5File.open(path);
            H5RootObject root = H5.H5Fopen(path)) {
          H5.H5Dopen(root, "x");
          System.out.print(file.matrix("x").readDense().get(0, 0) + " " + root.getRow() + " ");
        }
      }
      OpenOptions allowing = OpenOptions.defaults().allowFolder(inner);
      try (H5File file = H5File.open(Path.of("links/link.h5"), allowing)) {
        System.out.print(file.matrix("x").readDense().get(0, 0));
      }
      try (H5Writer out = H5Writer.create(relative)) {
        out.write("/created", DenseArray.wrap(1, 1, new double[] {1}));
        out.commit();
      }
      try (H5Writer out = H5Writer.append(relative)) {
        out.write("/added", DenseArray.wrap(1, 1, new double[] {2}));
        out.commit();
      }
      try (H5RootObject root = H5.H5Screate(Path.of("calls").resolve(name), 1, 1)) {
        H5.H5Dcreate(root, 1, 1, "called");
        H5.H5WriteHeaders(root);
        H5.H5Dwrite(root, new double[] {3});
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"C, utf-8", "C, latin-1", "C.UTF-8, utf-8", "C.UTF-8, latin-1"})
  void aListedNameIsTheFileThatIsReadAndWritten(String locale, String encoding) throws IOException {
    String start =
        "import os\nos.chdir(path)\nname = 'donn\\xe9es +%41 ?#'.encode('"
            + encoding
            + "')\nfile = os.path.join(b'data', name, name)\n";
    Libhdf5.script(
        folder,
        start
            + """
            for made in os.path.dirname(file), 'links', 'calls':
                os.makedirs(made)
            with h5py.File(file, 'w') as out:
                out['x'] = [[7.0]]
            with h5py.File('links/link.h5', 'w') as out:
                out.id.links.create_external(b'x', b'../' + file, b'x')
            """);
    assertEquals("7.0 1 7.0 1 7.0 1 7.0", runUnder(locale, UseListedNames.class));
    String judge =
        """
        assert os.listdir(os.path.dirname(file)) == os.listdir(b'calls') == [name]
        for written in file, b'calls/' + name:
            print(*(f'{key}={x[0, 0]}' for key, x in h5py.File(written).items()))
        """;
    assertEquals("added=2.0 created=1.0\ncalled=3.0", Libhdf5.script(folder, start + judge));
  }

  static final class UseUnspellableProperties {
    private interface Call {
      void run() throws IOException;
    }

    private static void attempt(String property, Call call) throws IOException {
      System.setProperty(property, "donn\u00e9es");
      try {
        call.run();
      } catch (H5Exception e) {
        boolean isClear = e.getMessage().contains(property) && e.getMessage().contains("locale");
        System.out.println(isClear ? e.kind() : e);
      }
      System.clearProperty(property);
    }

    public static void main(String[] args) throws IOException {
      attempt("h5matrix.library.path", () -> H5File.open(Path.of("in.h5")));
      attempt("h5matrix.tmpdir", () -> H5File.open(Path.of("in.h5")));
      System.out.println(H5File.isAvailable());
      attempt("h5matrix.tmpdir", () -> H5File.open("in", new ByteArrayInputStream(new byte[0])));
      attempt("h5matrix.tmpdir", () -> H5Writer.create("out", OutputStream.nullOutputStream()));
    }
  }

  @Test
  void aPropertyThatTheLocaleCannotSpellIsNamedInTheError() throws IOException {
    assertEquals(
        List.of("UNAVAILABLE", "UNAVAILABLE", "true", "UNAVAILABLE", "UNAVAILABLE"),
        runUnder("C", UseUnspellableProperties.class).lines().toList());
  }
}
