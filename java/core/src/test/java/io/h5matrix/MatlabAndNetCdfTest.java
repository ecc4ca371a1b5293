package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MatlabAndNetCdfTest {
  private static final WriteOptions PLAIN = WriteOptions.defaults();

  @TempDir Path folder;

  @Test
  void matlabsReadersLoadWhatIsWritten() throws IOException {
    Path source = folder.resolve("source.h5");
    try (H5Writer out = H5Writer.create(source)) {
      out.write("/x", DenseView.of(2, 3, new int[] {0, 1, 0, 2, 0, 3}));
      out.commitWithoutSync();
    }
    Path path = folder.resolve("out.mat");
    try (H5File file = H5File.open(source);
        H5Writer out = H5Writer.create(path)) {
      H5Matrix x = file.matrix("/x");
      MatlabWriter mat = out.matlab();
      mat.write("streamed", x, PLAIN.gzip(1));
      mat.write("csr", x.readCsr(), PLAIN);
      mat.write("csc", x.readCsc(), PLAIN);
      var eight = DenseView.of(2, 4, new float[] {0, 1, 2, 3, 4, 5, 6, 7});
      mat.write("cube", new long[] {2, 2, 2}, eight, PLAIN);
      mat.write("flags", DenseView.of(1, 2, new int[] {1, 0}), PLAIN.storedAs(ElementType.BOOL));
      var ones = DenseView.of(2, 4, new float[] {1, 1, 1, 1, 1, 1, 1, 1});
      mat.writeComplex("complex", new long[] {2, 4}, eight, ones, PLAIN);
      mat.writeText("text", "a😀b");
      Expect.failure(Kind.INVALID_ARGUMENT, () -> mat.write("end", eight, PLAIN), "keyword");
      out.commitWithoutSync();
      Expect.failure(Kind.CLOSED, () -> mat.writeText("late", ""));
    }
    Libhdf5.script(
        path,
        """
        import scipy.sparse, judge_matlab
        x = np.array([[0, 1, 0], [2, 0, 3]], "int32")
        sparse = scipy.sparse.csc_matrix(x.astype(float))
        judge_matlab.assert_loads(path, {
            "streamed": x, "csr": sparse, "csc": sparse, "text": "a\\U0001f600b",
            "complex": np.arange(8, dtype="complex64").reshape(2, 4) + 1j,
            "cube": np.arange(8, dtype="float32").reshape(2, 2, 2), "flags": np.array([[True, False]])})
        """);
  }

  @Test
  void netCdfLoadsWhatIsWrittenAndVariablesReadIt() throws IOException {
    Path path = folder.resolve("out.nc");
    try (H5Writer out = H5Writer.create(path)) {
      NetCdfWriter nc = out.netcdf();
      nc.dimension("time", H5Dataset.UNLIMITED);
      nc.dimension("lev", 2);
      nc.dimension("lat", 2);
      nc.write("lat", List.of("lat"), DenseView.of(2, 1, new double[] {45, 50.5}), PLAIN);
      nc.writeStrings("lev", List.of("lev"), List.of("low", "high"), PLAIN);
      List<String> all = List.of("time", "lev", "lat");
      nc.write("air", all, DenseView.of(1, 4, new float[] {1, 2, 3, 4}), PLAIN);
      out.extend("air").append(DenseView.of(1, 4, new float[] {5, 6, 7, 8}));
      nc.stream("time", List.of("time"), ElementType.INT32, PLAIN.fillValue(Value.of(-1)))
          .append(DenseView.of(2, 1, new int[] {0, 6}));
      nc.group("g");
      nc.tiles("g/tiled", List.of("lev", "lat"), ElementType.INT32, new long[] {2, 2}, PLAIN)
          .write(1, 0, DenseView.of(1, 1, new int[] {9}));
      nc.attribute("air", "units", AttributeValue.of("K"));
      nc.attribute("air", "scale_factor", AttributeValue.of(2.0));
      var three = DenseView.of(1, 3, new int[3]);
      Expect.failure(Kind.INVALID_ARGUMENT, () -> nc.write("bad", all, three, PLAIN), "lev");
      Expect.illegal(() -> nc.dimension("bad", -2), "-2");
      out.commitWithoutSync();
    }
    Path copy = folder.resolve("copy.nc");
    try (H5File file = H5File.open(path);
        H5Writer out = H5Writer.create(copy)) {
      NetCdfVariable high = file.variable("air").select("lev", 1);
      assertEquals(
          List.of(List.of("time", 2L, true), List.of("lat", 2L, false)),
          high.dimensions().stream()
              .map(it -> List.<Object>of(it.name(), it.length(), it.isUnlimited()))
              .toList());
      assertArrayEquals(new double[] {8, 16}, high.select("lat", 1, 2).readDoubles());
      assertEquals(List.of("high"), high.coordinates("lev").orElseThrow().readStrings());
      assertArrayEquals(new long[] {2, 2, 2}, high.dataset().shape());
      assertEquals(Optional.of(List.of("45.0", "50.5")), high.matrix("lat").rowNames());
      assertTrue(Double.isNaN(file.variable("g/tiled").readDoubles()[0]));
      Expect.failure(Kind.NOT_FOUND, () -> high.matrix("lev"), "/air", "lev");
      out.netcdf().write("high", high.matrix("lat"), PLAIN);
      out.commitWithoutSync();
    }
    Libhdf5.script(
        copy,
        """
        import judge_netcdf
        judge_netcdf.assert_loads(path, {
            "high": ("lat time", "float32", [[6, 14], [8, 16]]), "lev": ("", "U", "high"),
            "lat": ("lat", "float64", [45, 50.5]), "time": ("time", "int32", [0, 6])})
        original = path.replace("copy.nc", "out.nc")
        assert h5py.File(original)["air"].attrs["units"] == b"K"
        """);
  }
}
