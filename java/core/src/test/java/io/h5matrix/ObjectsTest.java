package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Groups, links and descriptions, in files that libhdf5 wrote. */
class ObjectsTest {
  @TempDir static Path folder;

  @BeforeAll
  static void writeFixtures() throws IOException {
    Libhdf5.fixtures(folder);
  }

  private static H5File open(String name) throws H5Exception {
    return H5File.open(folder.resolve(name + ".h5"));
  }

  private static String tuple(long[] extents) {
    return Arrays.toString(extents);
  }

  @Test
  void everyDatasetIsDescribedAsLibhdf5Does() throws IOException {
    List<String> names =
        List.of("indexes_earliest", "indexes_latest", "types_earliest", "types_latest");
    List<String> lines = new ArrayList<>();
    for (String name : names) {
      try (H5File file = open(name)) {
        for (Entry entry : file.root().walk()) {
          if (((Entry.Found) entry).object() instanceof H5Dataset it) {
            lines.add(
                String.join(
                    " ",
                    it.path(),
                    tuple(it.shape()),
                    tuple(it.maxShape()),
                    it.layout().name(),
                    it.chunkShape().map(ObjectsTest::tuple).orElse("-"),
                    it.filters().stream()
                        .map(filter -> filter.id() + ":" + filter.parameters())
                        .toList()
                        .toString(),
                    it.storedSize()
                        + " "
                        + it.elementCount()
                        + " "
                        + it.linkCount()
                        + " "
                        + it.address()));
          }
        }
      }
    }
    String expected =
        Libhdf5.script(
            folder,
            """
        for name in "%s".split():
            file = h5py.File(f"{path}/{name}.h5")
            for key in sorted(file):
                it = h5py.h5o.open(file.id, key.encode())
                if isinstance(it, h5py.h5d.DatasetID):
                    plan, space, info = it.get_create_plist(), it.get_space(), h5py.h5o.get_info(it)
                    most = [-1 if n == h5py.h5s.UNLIMITED else n for n in space.get_simple_extent_dims(True) or ()]
                    filters = (plan.get_filter(n) for n in range(plan.get_nfilters()))
                    print("/" + key, list(it.shape or ()), most, ["COMPACT", "CONTIGUOUS", "CHUNKED"][plan.get_layout()],
                          list(plan.get_chunk()) if plan.get_layout() == 2 else "-",
                          "[" + ", ".join(f"{f[0]}:{list(f[2])}" for f in filters) + "]",
                          it.get_storage_size(), space.get_simple_extent_npoints(), info.rc, info.addr)
        """
                .formatted(String.join(" ", names)));
    assertEquals(expected.lines().toList(), lines);
  }

  @ParameterizedTest
  @ValueSource(strings = {"links_earliest", "links_latest"})
  void linksAreListedAndFollowed(String name) throws IOException {
    try (H5File file = open(name)) {
      H5Group b = file.group("/a/b");
      H5Dataset x = b.dataset("x");
      assertEquals(
          List.of(
              new Link("again", new LinkTarget.Hard(file.group("a").address())),
              new Link("relative", new LinkTarget.Soft("x")),
              new Link("x", new LinkTarget.Hard(x.address()))),
          b.links());
      assertEquals(2, x.linkCount());
      for (String path : List.of("relative", "/soft", "/größe/数据", "again/b/x")) {
        assertEquals(x.address(), b.object(path).address(), path);
      }
      assertEquals(300, file.group("many").links().size());
      assertArrayEquals(new int[] {1}, file.dataset("caf\uFFFD").readInts());
      assertEquals(List.of(), file.group("empty").links());

      H5Dataset beside = file.dataset("beside");
      Expect.mentions(beside.fileName(), "sizes_8_8_0.h5");
      assertArrayEquals(x.readDoubles(), beside.readDoubles());

      Expect.failure(Kind.NOT_FOUND, () -> file.object("dangling"), name, "nowhere");
      Expect.failure(Kind.FILE_NOT_FOUND, () -> file.object("lost"), name, "lost.h5");
      Expect.mentions(
          assertThrows(H5Exception.class, () -> file.object("loop")).getMessage(), "/loop");
      Expect.failure(Kind.WRONG_KIND, () -> file.dataset("a"), "/a", "not a dataset");
      Expect.failure(Kind.WRONG_KIND, () -> file.group("soft"), "not a group");
    }
  }

  @Test
  void aWalkEntersEachGroupOnce() throws IOException {
    try (H5File file = open("links_latest")) {
      List<Entry> entries = file.group("/a").walk();
      assertEquals(
          List.of("/a", "/a/b", "/a/b/again", "/a/b/relative", "/a/b/x"),
          entries.stream().map(Entry::path).toList());
      assertEquals("/a", ((Entry.Again) entries.get(2)).firstPath());
      assertEquals(ObjectKind.GROUP, ((Entry.Again) entries.get(2)).object().kind());
      assertEquals(new Entry.Link("/a/b/relative", new LinkTarget.Soft("x")), entries.get(3));
      assertEquals(ObjectKind.DATASET, ((Entry.Found) entries.get(4)).object().kind());
      assertTrue(
          file.root()
              .walk()
              .contains(new Entry.Link("/lost", new LinkTarget.External("lost.h5", "/x"))));
    }
  }

  @Test
  void whatCannotBeReadHidesNothingElse(@TempDir Path own) throws IOException {
    Path path = own.resolve("damaged.h5");
    Libhdf5.script(
        path,
        """
        with h5py.File(path, "w") as file:
            file["a_header"], file["b_group/x"], file["d_sound"] = [1], [2], [3]
            odd = file.create_dataset("c_filter", (4,), "i4", compression=40000, allow_unknown_filter=True)
            odd.id.write_direct_chunk((0,), bytes(16))
            file.attrs.update(broken=np.uint16(1), sound=7)
            header, group = (h5py.h5o.get_info(file[name].id).addr for name in ("a_header", "b_group"))
        data = bytearray(open(path, "rb").read())
        data[header] = 99
        data[data.index(b"HEAP", group)] = 0
        data[data.index(b"broken") + 8] = 0x1F
        open(path, "wb").write(data)
        """);
    try (H5File file = H5File.open(path)) {
      List<Entry> entries = file.root().walk();
      assertEquals(
          List.of("/", "/a_header", "/b_group", "/b_group", "/c_filter", "/d_sound"),
          entries.stream().map(Entry::path).toList());
      Expect.mentions(
          ((Entry.Unreadable) entries.get(1)).error().getMessage(), "damaged.h5: /a_header: ");
      assertEquals(Kind.CORRUPT, ((Entry.Unlistable) entries.get(3)).error().kind());
      assertEquals(40000, file.dataset("c_filter").filters().get(0).id());
      Expect.failure(Kind.UNSUPPORTED, file.dataset("c_filter")::readInts, "/c_filter", "40000");
      assertArrayEquals(
          new long[] {3}, ((H5Dataset) ((Entry.Found) entries.get(5)).object()).readLongs());

      assertEquals(List.of("broken", "sound"), file.root().attributeNames());
      Expect.mentions(
          assertThrows(H5Exception.class, () -> file.root().attribute("broken")).getMessage(),
          "attribute \"broken\"");
      assertArrayEquals(new long[] {7}, file.root().attribute("sound").readLongs());
    }
  }

  @Test
  void otherFoldersAreReadOnlyWhenAllowed() throws IOException {
    Path path = folder.resolve("inner/reaching_out.h5");
    try (H5File shut = H5File.open(path);
        H5File allowed = H5File.open(path, OpenOptions.defaults().allowFolder(folder));
        H5File source = open("sizes_8_8_0")) {
      for (String name : List.of("link", "raw", "virtual")) {
        Expect.failure(
            Kind.FORBIDDEN, () -> shut.dataset(name).readDoubles(), "reaching_out.h5", name);
        assertArrayEquals(source.dataset("x").readDoubles(), allowed.dataset(name).readDoubles());
      }
      assertEquals(Layout.EXTERNAL, shut.dataset("raw").layout());
      assertEquals(Layout.VIRTUAL, allowed.dataset("virtual").layout());
      Expect.failure(
          Kind.FILE_NOT_FOUND, () -> allowed.dataset("half_missing").readDoubles(), "gone.h5");
    }
  }

  @Test
  void objectsEndWithTheirFile() throws IOException {
    H5File file = open("types_latest");
    H5Group root = file.root();
    H5Dataset text = file.dataset("text");
    H5Attribute scale = root.attribute("scale");
    Reference reference =
        file.dataset("references").readValues().get(0).asReference().orElseThrow();
    Values values = text.values();
    values.next();
    file.close();
    for (Executable call :
        List.<Executable>of(
            file::root,
            file::matrices,
            root::links,
            root::walk,
            root::attributeNames,
            text::readStrings,
            text::storedSize,
            scale::readDoubles,
            reference::follow,
            values::next)) {
      Expect.failure(Kind.CLOSED, call, "types_latest.h5: the file is closed");
    }
    assertArrayEquals(new long[] {3}, text.shape());
  }
}
