package io.h5matrix.spark.internal.tiles;

import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.spark.internal.HadoopSettings;
import io.h5matrix.spark.internal.input.InputFile;
import io.h5matrix.spark.internal.input.Selection;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;
import org.apache.sysds.runtime.matrix.data.MatrixIndexes;
import scala.Tuple2;

/** Gives a task the tiles of its rectangle. It reads a band of them at a time, and splits it. */
final class RectangleReader implements Iterator<Tuple2<MatrixIndexes, MatrixBlock>> {
  /** A smaller band would not keep enough requests to a remote file in flight. */
  private static final long BAND_BYTES = 4 << 20;

  private final Source source;
  private final long bottom;
  private final long left;
  private final int width;
  private final List<H5File> files = new ArrayList<>();
  private final List<Part> parts = new ArrayList<>();

  private MatrixBlock band;
  private long bandTop;

  // These say where the next tile starts, in the matrix's rows and the rectangle's columns.
  private long row;
  private int col;

  record Source(List<InputFile> files, Selection selection, HadoopSettings hadoop, int side)
      implements Serializable {}

  private record Part(InputFile file, H5Matrix matrix) {}

  /** The edges are the top, the bottom, the left and the right. */
  RectangleReader(Source source, long[] edges) throws IOException {
    this.source = source;
    row = edges[0];
    bottom = edges[1];
    left = edges[2];
    width = (int) (edges[3] - left);
    TaskContext.get().addTaskCompletionListener((TaskCompletionListener) task -> close());
    Configuration hadoop = source.hadoop.toConfiguration();
    for (InputFile stored : source.files) {
      if (stored.firstRow() < bottom && row < stored.firstRow() + stored.rows()) {
        files.add(stored.open(hadoop));
        H5Matrix whole = source.selection.open(files.get(files.size() - 1));
        parts.add(new Part(stored, source.selection.pickColumns(whole)));
      }
    }
  }

  @Override
  public boolean hasNext() {
    return row < bottom;
  }

  @Override
  public Tuple2<MatrixIndexes, MatrixBlock> next() {
    if (band == null) {
      readBand();
    }
    int side = source.side;
    var place = new MatrixIndexes(row / side + 1, (left + col) / side + 1);
    int top = (int) (row - bandTop);
    int height = Math.min(side, band.getNumRows() - top);
    int cols = Math.min(side, width - col);
    MatrixBlock tile =
        height == band.getNumRows() && cols == width
            ? band
            : band.slice(top, top + height - 1, col, col + cols - 1, new MatrixBlock());
    tile.examSparsity();
    col = (col + cols) % width;
    row += col == 0 ? height : 0;
    if (row == bandTop + band.getNumRows()) {
      band = null;
    }
    return new Tuple2<>(place, tile);
  }

  private void readBand() {
    boolean isSparse = parts.stream().anyMatch(part -> part.file.sparse());
    // Sparse rectangles are sized by their entries, and tall chunks would be decoded for each band.
    boolean isWhole =
        isSparse || parts.stream().anyMatch(part -> part.file.rowsPerChunk() > source.side);
    long tiles = Math.max(1, BAND_BYTES / Double.BYTES / width / source.side);
    long end = isWhole ? bottom : Math.min(bottom, row + tiles * source.side);
    try {
      List<H5Matrix> slices = new ArrayList<>();
      for (Part part : parts) {
        long from = Math.max(0, row - part.file.firstRow());
        long to = Math.min(part.file.rows(), end - part.file.firstRow());
        if (from < to) {
          slices.add(part.matrix.slice(from, to, left, left + width));
        }
      }
      band =
          isSparse
              ? BlockReader.read(slices, source.selection.threads())
              : BlockReader.readDense(slices, (int) (end - row), width);
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
    bandTop = row;
    // SystemDS may put many rectangles into one task.
    if (end == bottom) {
      close();
    }
  }

  private void close() {
    try {
      for (H5File file : files) {
        file.close();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    } finally {
      files.clear();
    }
  }
}
