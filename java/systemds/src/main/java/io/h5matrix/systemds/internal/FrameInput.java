package io.h5matrix.systemds.internal;

import io.h5matrix.H5Exception;
import io.h5matrix.H5File;
import io.h5matrix.H5Table;
import io.h5matrix.OpenOptions;
import io.h5matrix.TableBlock;
import io.h5matrix.TableBlocks;
import io.h5matrix.hadoop.HadoopFiles;
import io.h5matrix.hadoop.internal.HadoopSource;
import io.h5matrix.hadoop.internal.PartFolder;
import io.h5matrix.hadoop.internal.RowStack;
import io.h5matrix.internal.Distributed;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.sysds.common.Types.ValueType;
import org.apache.sysds.hops.OptimizerUtils;
import org.apache.sysds.runtime.frame.data.FrameBlock;
import org.apache.sysds.runtime.frame.data.columns.Array;

/** The table of a file, or those of a folder stacked by rows, as a SystemDS frame. */
final class FrameInput {
  /** SystemDS's own frame blocks on Spark have about as many cells. */
  private static final int BLOCK_CELLS = 1_000_000;

  record Part(Path file, long rows) {}

  private final String subject;
  private final String dataset;
  private final FileSystem fs;
  private final OpenOptions options = Engine.readSettings().options();
  private final List<Part> parts = new ArrayList<>();
  private List<String> names;
  private List<ValueType> types;

  /** Reads the names and the types of the columns, in which all parts must agree. */
  FrameInput(String file, String dataset) throws IOException {
    this.dataset = dataset;
    subject = RowStack.subject(file, dataset);
    Path path = new Path(file);
    fs = Engine.fileSystem(path);
    FileStatus status = fs.getFileStatus(path);
    for (FileStatus part :
        status.isDirectory() ? new PartFolder(fs, path).parts() : List.of(status)) {
      try (H5File opened = HadoopSource.open(fs, part, options)) {
        H5Table table = tableOf(opened, dataset);
        requireSameColumns(opened.name(), table.slice(0, 0).read());
        parts.add(new Part(part.getPath(), table.rows()));
      }
    }
  }

  /** A frame has no row names, so the index is left out. */
  static H5Table tableOf(H5File file, String dataset) throws H5Exception {
    boolean isMain = dataset.equals(Engine.MAIN_DATASET);
    return file.table(isMain ? Distributed.calls().mainPath(file) : dataset).withoutIndex();
  }

  private void requireSameColumns(String file, TableBlock block) throws IOException {
    List<String> ownNames = block.columns().stream().map(Map.Entry::getKey).toList();
    List<ValueType> ownTypes =
        block.columns().stream().map(column -> FrameColumns.typeOf(column.getValue())).toList();
    if (parts.isEmpty()) {
      names = ownNames;
      types = ownTypes;
    } else if (!ownNames.equals(names) || !ownTypes.equals(types)) {
      throw new IOException(
          "%s: the columns have other %s than those of %s"
              .formatted(
                  RowStack.subject(file, dataset),
                  ownNames.equals(names) ? "types" : "names",
                  parts.get(0).file.getName()));
    }
  }

  List<Part> parts() {
    return parts;
  }

  List<String> names() {
    return names;
  }

  ValueType[] types() {
    return types.toArray(ValueType[]::new);
  }

  long rows() {
    return parts.stream().mapToLong(Part::rows).sum();
  }

  int blockHeight() {
    return Math.max(1, BLOCK_CELLS / Math.max(1, names.size()));
  }

  /** A size below zero is unknown. */
  void requireShape(long rows, long cols, ValueType[] schema) throws IOException {
    String shape = "%s: the table is %d x %d".formatted(subject, rows(), names.size());
    if ((rows >= 0 && rows != rows()) || (cols >= 0 && cols != names.size())) {
      throw new IOException("%s, but the script says %d x %d".formatted(shape, rows, cols));
    }
    if (schema.length != names.size()) {
      throw new IOException("%s, but the schema has %d types".formatted(shape, schema.length));
    }
  }

  FrameBlock read(ValueType[] schema) throws IOException {
    if (rows() > Integer.MAX_VALUE) {
      throw new IOException(subject + ": " + rows() + " rows are more than one FrameBlock holds");
    }
    var frame = new FrameBlock(schema.clone(), names.toArray(String[]::new), (int) rows());
    if (names.isEmpty()) {
      return frame;
    }
    int row = 0;
    for (Part part : parts) {
      try (H5File file = HadoopFiles.open(fs, part.file, options);
          TableBlocks blocks =
              tableOf(file, dataset)
                  .slice(0, part.rows)
                  .threads(OptimizerUtils.getParallelBinaryReadParallelism())
                  .blocks(blockHeight())) {
        while (blocks.next()) {
          FrameBlock block = toFrame(blocks.block(), schema, subject);
          if (block.getNumRows() == frame.getNumRows()) {
            return block;
          }
          frame.copy(row, row + block.getNumRows() - 1, 0, schema.length - 1, block);
          row += block.getNumRows();
        }
      }
    }
    return frame;
  }

  static FrameBlock toFrame(TableBlock block, ValueType[] schema, String subject)
      throws IOException {
    String[] names = block.columns().stream().map(Map.Entry::getKey).toArray(String[]::new);
    if (block.rows() == 0 || names.length == 0) {
      return new FrameBlock(schema.clone(), names, block.rows());
    }
    Array<?>[] columns = new Array<?>[names.length];
    for (int col = 0; col < names.length; col++) {
      String column = "%s: column \"%s\"".formatted(subject, names[col]);
      Array<?> stored = FrameColumns.toArray(block.columns().get(col).getValue(), column);
      try {
        columns[col] = stored.changeTypeWithNulls(schema[col]);
      } catch (RuntimeException e) {
        throw new IOException(column + " cannot be read as " + schema[col] + ": " + e, e);
      }
    }
    return new FrameBlock(columns, names);
  }
}
