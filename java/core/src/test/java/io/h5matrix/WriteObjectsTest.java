package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Labels, storage options, sparse matrices, adding and copying, with libhdf5 as the judge. */
class WriteObjectsTest {
  private static final WriteOptions PLAIN = WriteOptions.defaults();
  private static final DenseArray SMALL = DenseArray.wrap(2, 3, new double[] {0, 0, 3, 0, 5, 200});

  @TempDir Path folder;

  private Path out() {
    return folder.resolve("out.h5");
  }

  /** The checks are Python's assertions, on the open {@code file}. */
  private void judge(String checks) throws IOException {
    Libhdf5.script(out(), "file = h5py.File(path)\nsmall = [[0, 0, 3], [0, 5, 200]]\n" + checks);
  }

  @Test
  void attributesStringsGroupsAndLinks() throws IOException {
    try (H5Writer out = H5Writer.create(out())) {
      out.write("/X", SMALL);
      out.attribute("/X", "flag", AttributeValue.of(true));
      out.attribute("/X", "int", AttributeValue.of(-1));
      out.attribute("/X", "long", AttributeValue.of(1L << 60));
      out.attribute("/X", "float", AttributeValue.of(0.5f));
      out.attribute("/X", "double", AttributeValue.of(0.1));
      out.attribute("/X", "grid", AttributeValue.of(new int[] {1, 2, 3, 4, 5, 6}).reshape(2, 3));
      out.attribute("/X", "none", AttributeValue.of(new double[0]));
      out.attribute("/", "größe", AttributeValue.of("数据 😀"));
      out.attribute("/", "units", AttributeValue.of(List.of("m", "")));
      out.writeStrings(
          "/names", IntStream.range(0, 5000).mapToObj(row -> "ü" + row).toList(), PLAIN.gzip(1));
      out.group("/empty/inner");
      out.softLink("/alias", "/X");

      Expect.failure(
          Kind.NOT_FOUND, () -> out.attribute("/Y", "a", AttributeValue.of(1)), "out.h5: /Y");
      Expect.failure(
          Kind.INVALID_ARGUMENT,
          () -> out.attribute("/X", "a", AttributeValue.of(1).reshape(2)),
          "shape");
      Expect.failure(
          Kind.INVALID_ARGUMENT,
          () -> out.writeStrings("/s", List.of("a", "\0"), PLAIN),
          "element 1");
      Expect.failure(
          Kind.INVALID_ARGUMENT,
          () -> out.writeStrings("/s", List.of("\uD83D"), PLAIN),
          "surrogate");
      assertThrows(
          NullPointerException.class,
          () -> out.writeStrings("/s", Arrays.asList("a", null), PLAIN));
      Expect.failure(Kind.ALREADY_EXISTS, () -> out.group("/X"), "/X");
      Expect.failure(Kind.INVALID_ARGUMENT, () -> out.softLink("/s", ""), "target");
      out.commit();
    }
    judge(
        """
        found = {name: (value.dtype.name, value.tolist()) for name, value in file["X"].attrs.items()}
        assert found == {"flag": ("bool", True), "int": ("int32", -1), "long": ("int64", 2**60), "float": ("float32", 0.5),
                         "double": ("float64", 0.1), "grid": ("int32", [[1, 2, 3], [4, 5, 6]]), "none": ("float64", [])}, found
        assert file.attrs["größe"] == "数据 😀" and list(file.attrs["units"]) == ["m", ""]
        assert list(file["names"].asstr()[...]) == [f"ü{row}" for row in range(5000)]
        assert list(file) == ["X", "alias", "empty", "names"] and list(file["empty/inner"]) == []
        assert file.get("alias", getlink=True).path == "/X"
        """);
  }

  @Test
  void storageOptions() throws IOException {
    try (H5Writer out = H5Writer.create(out())) {
      out.write("/lz4", SMALL, PLAIN.gzip(1).lz4());
      out.write("/zstd", SMALL, PLAIN.zstd(19).shuffle().fletcher32().threads(1));
      out.write("/grows", SMALL, PLAIN.maxShape(H5Dataset.UNLIMITED, 9));
      out.write("/packed", SMALL, PLAIN.pack());
      for (ElementType type : ElementType.values()) {
        out.write("/types/" + type, DenseView.of(1, 2, new int[] {0, 1}), PLAIN.storedAs(type));
      }
      Expect.failure(
          Kind.CONVERSION,
          () -> out.write("/x", SMALL, PLAIN.storedAs(ElementType.INT8)),
          "/x",
          "200");
      Expect.failure(
          Kind.INVALID_ARGUMENT, () -> out.write("/x", SMALL, PLAIN.maxShape(1, 3)), "/x");
      Expect.illegal(() -> PLAIN.zstd(0), "1 to 22");
      Expect.illegal(() -> PLAIN.maxShape(-2), "-2");
      out.commit();
    }
    judge(
        """
        for name, wanted in {"lz4": [32004], "zstd": [2, 32015, 3], "grows": []}.items():
            plan = file[name].id.get_create_plist()
            assert [plan.get_filter(n)[0] for n in range(plan.get_nfilters())] == wanted, name
            assert file[name][...].tolist() == small, name
        assert file["grows"].maxshape == (None, 9)
        assert (file["packed"].dtype, file["packed"].compression, file["packed"][...].tolist()) == ("u1", "gzip", small)
        assert len(file["types"]) == 11
        for name, dataset in file["types"].items():
            assert (dataset.dtype.name, dataset[...].tolist()) == (name.lower(), [[0, 1]]), name
        """);
  }

  @Test
  void sparseMatricesAreWrittenDenseOrForAnnData() throws IOException {
    // Unsorted, with a repeat, a zero and spare room.
    var csr =
        CsrArray.wrap(
            2,
            3,
            new int[] {0, 2, 5},
            new int[] {2, 0, 2, 1, 2, 7},
            new double[] {3, 0, 150, 5, 50, 7});
    var csc =
        CscArray.wrap(2, 3, new int[] {0, 0, 1, 3}, new int[] {1, 0, 1}, new double[] {5, 3, 200});
    int count = 2_400_000;
    var bands =
        CsrArray.wrap(
            count / 2,
            3,
            IntStream.rangeClosed(0, count / 2).map(row -> 2 * row).toArray(),
            IntStream.range(0, count).map(at -> at % 2 * 2).toArray(),
            IntStream.rangeClosed(1, count).asDoubleStream().toArray());
    try (H5Writer out = H5Writer.create(out())) {
      for (var form :
          Map.of("dense", PLAIN, "sparse", PLAIN.sparse(), "packed", PLAIN.sparse().pack())
              .entrySet()) {
        out.write(form.getKey() + "/csr", csr, form.getValue());
        out.write(form.getKey() + "/csc", csc, form.getValue());
        out.write(form.getKey() + "/cells", SMALL, form.getValue());
      }
      out.write("/bands", bands, PLAIN.sparse());
      out.write("/dense_bands", bands, PLAIN);
      out.write(
          "/no_rows", CsrArray.wrap(0, 3, new int[1], new int[0], new double[0]), PLAIN.sparse());
      out.commit();
    }
    judge(
        """
        from anndata.io import read_elem
        for name, form in {"csr": "csr", "csc": "csc", "cells": "csr"}.items():
            assert file["dense"][name][...].tolist() == small, name
            for group, dtype in {"sparse": "f8", "packed": "u1"}.items():
                x = read_elem(file[group][name])
                assert (x.format, x.dtype, x.nnz, x.toarray().tolist()) == (form, dtype, 3, small), (group, name)
        bands = np.insert(np.arange(1, 2_400_001).reshape(-1, 2), 1, 0, axis=1)
        assert (read_elem(file["bands"]).toarray() == bands).all() and (file["dense_bands"][...] == bands).all()
        assert read_elem(file["no_rows"]).shape == (0, 3)
        """);
  }

  @Test
  void arraysThatChangedAfterWrappingAreRefused() throws IOException {
    var csr = CsrArray.wrap(1, 3, new int[] {0, 1}, new int[] {2}, new double[] {3});
    csr.indices()[0] = -1;
    try (H5Writer out = H5Writer.create(out())) {
      Expect.failure(
          Kind.OUT_OF_RANGE, () -> out.write("/x", csr, PLAIN.sparse()), "out.h5: /x", "index 0");
      out.abort();
    }
    Expect.files(folder);
    csr.pointers()[1] = Integer.MAX_VALUE;
    try (H5Writer out = H5Writer.create(out())) {
      Expect.failure(
          Kind.INVALID_ARGUMENT, () -> out.write("/x", csr, PLAIN), "out.h5: /x", "pointers");
      out.commit();
    }
    Libhdf5.script(out(), "assert list(h5py.File(path)) == []");
  }

  @ParameterizedTest
  @ValueSource(strings = {"earliest", "latest"})
  void addingReplacingAndCopying(String format) throws IOException {
    Libhdf5.script(
        out(),
        """
        with h5py.File(path, "w", libver="%s") as file:
            file.create_dataset("old/x", data=np.eye(4), compression=7).attrs["unit"] = "m"
            file["taken"], file["also_taken"] = [1], [2]
        """
            .formatted(format));
    byte[] before = Files.readAllBytes(out());
    try (H5Writer out = H5Writer.append(out())) {
      out.write("/dropped", SMALL);
      Expect.failure(Kind.LOCKED, () -> H5Writer.append(out()), "out.h5");
      out.abort();
    }
    assertArrayEquals(before, Arrays.copyOf(Files.readAllBytes(out()), before.length));

    try (H5File in = H5File.open(out());
        H5Writer out = H5Writer.append(out())) {
      Expect.failure(Kind.ALREADY_EXISTS, () -> out.write("/taken", SMALL), "/taken");
      out.write("/taken", SMALL, PLAIN.replace());
      Expect.failure(Kind.ALREADY_EXISTS, () -> out.copy(in.object("/old"), "/also_taken"));
      out.setReplace(true);
      out.copy(in.object("/old"), "/also_taken");
      out.write("/part", in.matrix("/old/x").slice(1, 3, 0, 4), PLAIN);
      out.write("/as_sparse", in.matrix("/old/x"), PLAIN.sparse());
      out.commit();
    }
    judge(
        """
        assert sorted(file) == ["also_taken", "as_sparse", "old", "part", "taken"]
        assert file["taken"][...].tolist() == small and (file["part"][...] == np.eye(4)[1:3]).all()
        assert list(file["as_sparse/indices"]) == [0, 1, 2, 3]
        for x in file["old/x"], file["also_taken/x"]:
            assert (x[...] == np.eye(4)).all() and (x.compression_opts, x.attrs["unit"]) == (7, "m")
        """);
    Expect.failure(
        Kind.FILE_NOT_FOUND, () -> H5Writer.append(folder.resolve("missing.h5")), "missing.h5");
  }

  @Test
  void aSourceThatIsClosedOrCallsTheWriterIsRefused() throws IOException {
    Path source = folder.resolve("in.h5");
    new Libhdf5(folder)
        .add(source, "x", "<f8", Cells.random(new Random(1), 9, 9), Libhdf5.CONTIGUOUS)
        .write();
    H5File in = H5File.open(source);
    try (H5Writer out = H5Writer.create(out())) {
      List<H5Exception> refusals = new ArrayList<>();
      H5Matrix meddling =
          in.matrix()
              .progress(
                  (done, total) ->
                      refusals.add(assertThrows(H5Exception.class, () -> out.group("/g"))));
      out.write("/x", meddling, PLAIN);
      Expect.mentions(refusals.get(0).getMessage(), "out.h5", "its own calls");
      H5Object x = in.object("x");
      in.close();
      Expect.failure(Kind.CLOSED, () -> out.copy(x, "/y"), "in.h5: the file is closed");
      Expect.failure(
          Kind.CLOSED, () -> out.write("/y", meddling, PLAIN), "in.h5: the file is closed");
      out.commit();
    }
    judge("assert list(file) == ['x']");
  }
}
