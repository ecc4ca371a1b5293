package io.h5matrix.systemds.internal;

import io.h5matrix.H5Exception;
import io.h5matrix.H5Writer;
import io.h5matrix.TableBlock;
import io.h5matrix.TableFormat;
import io.h5matrix.TableWriter;
import io.h5matrix.WriteOptions;
import io.h5matrix.hadoop.internal.StorageSettings;
import java.io.IOException;
import java.util.BitSet;
import org.apache.sysds.common.Types.FileFormat;
import org.apache.sysds.common.Types.ValueType;
import org.apache.sysds.runtime.controlprogram.caching.FrameObject;
import org.apache.sysds.runtime.frame.data.FrameBlock;
import org.apache.sysds.runtime.util.HDFSTool;

/** Writes a frame as a compound dataset, or as AnnData's data frame if that cannot hold it. */
final class FrameOutput {
  private static final int BLOCK_CELLS = 1 << 20;

  private final FrameBlock frame;
  private final ValueType[] types;
  private final BitSet masked = new BitSet();

  private FrameOutput(FrameBlock frame) {
    this.frame = frame;
    types = frame.getSchema().clone();
    for (int col = 0; col < types.length && frame.getNumRows() > 0; col++) {
      // A frame that was collected from Spark may state other types than its columns have.
      types[col] = frame.getColumn(col).getValueType();
      masked.set(col, FrameColumns.needsMask(frame.getColumn(col), frame.getNumRows()));
    }
  }

  /** A frame that lives on Spark is collected first. */
  static void write(FrameObject variable, String file, String dataset) throws IOException {
    var output = new OutputFile(file, dataset);
    FrameBlock frame = variable.acquireRead();
    try {
      var table = new FrameOutput(frame);
      output.write(out -> table.writeTo(out, dataset));
      if (!OutputFile.appends()) {
        HDFSTool.writeMetaDataFileFrame(
            file + ".mtd", table.types, frame.getDataCharacteristics(), FileFormat.HDF5);
      }
    } finally {
      variable.release();
    }
  }

  private void writeTo(H5Writer out, String dataset) throws IOException {
    WriteOptions options =
        StorageSettings.parse(
                Engine.PROPERTIES,
                name -> name.matches(".*\\.(pack|sparse)") ? null : System.getProperty(name))
            .options();
    if (masked.isEmpty()) {
      try {
        writeTo(out, dataset, TableFormat.COMPOUND, options);
        return;
      } catch (H5Exception e) {
        // A compound's type must fit in 64 KiB, which is checked before anything is added.
        if (e.kind() != H5Exception.Kind.TOO_LARGE) {
          throw e;
        }
      }
    }
    writeTo(out, dataset, TableFormat.ANNDATA, options);
  }

  private void writeTo(H5Writer out, String dataset, TableFormat format, WriteOptions options)
      throws H5Exception {
    int rows = frame.getNumRows();
    int height = Math.max(1, BLOCK_CELLS / Math.max(1, types.length));
    if (rows <= height) {
      out.writeTable(dataset, block(0, rows), format, options);
      return;
    }
    TableWriter table = out.streamTable(dataset, block(0, height), format, options);
    for (long first = height; first < rows; first += height) {
      table.append(block((int) first, (int) Math.min(height, rows - first)));
    }
  }

  private TableBlock block(int first, int rows) {
    TableBlock block = TableBlock.empty();
    for (int index = 0; index < types.length; index++) {
      int col = index;
      block =
          block.with(
              frame.getColumnName(col),
              FrameColumns.toColumn(
                  types[col], rows, row -> frame.get(first + row, col), masked.get(col)));
    }
    return block;
  }
}
