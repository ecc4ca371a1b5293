package io.h5matrix.hadoop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.h5matrix.DenseView;
import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.H5Writer;
import io.h5matrix.NetCdfWriter;
import io.h5matrix.WriteOptions;
import io.h5matrix.hadoop.internal.RowStack;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RowStackTest {
  @Test
  void netCdfVariablesStackWhateverTheirCoordinates(@TempDir Path folder) throws IOException {
    var stack = new RowStack("air", true);
    for (int latitude : new int[] {45, 50}) {
      Path path = folder.resolve(latitude + ".nc");
      try (H5Writer out = H5Writer.create(path)) {
        NetCdfWriter nc = out.netcdf();
        nc.dimension("time", 1);
        nc.dimension("lat", 1);
        var cell = DenseView.of(1, 1, new int[] {latitude});
        nc.write("lat", List.of("lat"), cell, WriteOptions.defaults());
        nc.write("air", List.of("time", "lat"), cell, WriteOptions.defaults());
        out.commitWithoutSync();
      }
      try (H5File file = H5File.open(path)) {
        H5Matrix air = file.matrix("air");
        assertEquals(List.of(Integer.toString(latitude)), air.colNames().orElseThrow());
        stack.add(path.toString(), air);
      }
    }
    assertEquals(2, stack.rows());
  }
}
