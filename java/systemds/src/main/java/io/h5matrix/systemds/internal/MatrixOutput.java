package io.h5matrix.systemds.internal;

import io.h5matrix.DenseArray;
import io.h5matrix.DenseOrCsr;
import io.h5matrix.DenseView;
import io.h5matrix.H5;
import io.h5matrix.H5RootObject;
import io.h5matrix.H5RuntimeException;
import io.h5matrix.H5Writer;
import io.h5matrix.WriteOptions;
import io.h5matrix.hadoop.internal.Locations;
import io.h5matrix.hadoop.internal.Replacement;
import io.h5matrix.hadoop.internal.StorageSettings;
import io.h5matrix.spark.internal.tiles.BlockBands;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import org.apache.sysds.runtime.compress.CompressedMatrixBlock;
import org.apache.sysds.runtime.data.DenseBlockFP64;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;

/** Writes a matrix as a dataset, stored as the system properties say. */
public record MatrixOutput(String dataset, int threads) {
  public void write(MatrixBlock block, String file, long rows, long cols) throws IOException {
    if (block.getNumRows() != rows || block.getNumColumns() != cols) {
      throw new IOException(
          "%s: %s: the matrix is %d x %d, but its metadata says %d x %d"
              .formatted(file, dataset, block.getNumRows(), block.getNumColumns(), rows, cols));
    }
    var output = new OutputFile(file, dataset);
    StorageSettings settings = output.settings;
    if (Locations.isLocal(output.fs) || !settings.isPlain() || OutputFile.appends()) {
      output.write(out -> write(block, out, settings.options().threads(threads)));
      return;
    }
    try {
      output.writeWhole(
          path -> Replacement.write(output.fs, path, settings.sync(), out -> stream(block, out)));
    } catch (H5RuntimeException e) {
      throw new IOException(file + ": " + e.getMessage(), e);
    }
  }

  /** Writes a matrix of zeros. */
  public void writeZeros(String file, long rows, long cols) throws IOException {
    // SystemDS's other writers also use 1 for an unknown size.
    int height = Math.toIntExact(rows < 0 ? 1 : rows);
    int width = Math.toIntExact(cols < 0 ? 1 : cols);
    write(new MatrixBlock(height, width, true), file, height, width);
  }

  private void write(MatrixBlock block, H5Writer out, WriteOptions options) throws IOException {
    int rows = block.getNumRows();
    int cols = block.getNumColumns();
    if (!(block instanceof CompressedMatrixBlock)
        && !block.isInSparseFormat()
        && block.getDenseBlock() instanceof DenseBlockFP64 dense) {
      out.write(dataset, DenseView.of(rows, cols, dense.valuesAt(0)), options);
    } else {
      Iterable<DenseOrCsr> bands = () -> new BlockBands(block, false);
      out.write(dataset, rows, cols, bands, options);
    }
  }

  /** Contiguous data can be streamed after its header, so it needs no local temporary file. */
  private void stream(MatrixBlock block, OutputStream out) throws IOException {
    var buffered = new BufferedOutputStream(out);
    try (H5RootObject root = H5.H5Screate(buffered, block.getNumRows(), block.getNumColumns())) {
      H5.H5Dcreate(root, block.getNumRows(), block.getNumColumns(), dataset);
      H5.H5WriteHeaders(root);
      for (var bands = new BlockBands(block, true); block.getLength() > 0 && bands.hasNext(); ) {
        H5.H5Dwrite(root, ((DenseArray) bands.next()).arrays()[0]);
      }
    }
    buffered.flush();
  }
}
