package io.h5matrix.spark.internal.write;

import io.h5matrix.Convention;
import io.h5matrix.H5File;
import io.h5matrix.H5Table;
import io.h5matrix.TableWriter;
import io.h5matrix.internal.Distributed;
import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.ColumnType;
import io.h5matrix.spark.internal.FrameSchema;
import io.h5matrix.spark.internal.output.Destination;
import io.h5matrix.spark.internal.output.OutputOptions;
import io.h5matrix.spark.internal.output.PartJoiner;
import io.h5matrix.spark.internal.output.StagingFolder;
import io.h5matrix.spark.internal.output.TaskFiles;
import io.h5matrix.spark.internal.records.TableColumns;
import io.h5matrix.spark.internal.shuffle.NumberedFrame;
import io.h5matrix.spark.internal.shuffle.RowPartitioner;
import io.h5matrix.spark.internal.shuffle.ShuffledRecords;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Writes a frame as a compound dataset, in the parts of a folder or joined into one file. */
@SuppressWarnings("serial") // javac takes any subpackage of "internal" for one of the JDK's.
record TableParts(ShuffledRecords rows, Compound compound) implements FolderParts {
  static void write(
      Dataset<Row> frame, Destination destination, Cluster cluster, OutputOptions output)
      throws IOException {
    StructField[] stored =
        Arrays.stream(frame.schema().fields())
            .filter(field -> !field.name().equalsIgnoreCase(FrameSchema.ROW))
            .toArray(StructField[]::new);
    Compound checked = Compound.of(new StructType(stored), output);
    if (destination.mode() != SaveMode.Append && !destination.mayReplace()) {
      return;
    }
    try (NumberedFrame numbered = NumberedFrame.of(frame, output)) {
      Compound compound = checked.forRows(numbered.rows());
      ShuffledRecords rows =
          ShuffledRecords.of(
              numbered.frame(),
              numbered.rows(),
              compound.chunkRows(),
              compound.columns().rowBytes(),
              output,
              cluster);
      var table = new TableParts(rows, compound);
      if (output.options().isOn("singleFile")) {
        try (StagingFolder staging = StagingFolder.beside(destination, cluster, output)) {
          table.writeFile(staging, destination);
        }
      } else {
        new FolderWriter(table, destination, cluster, output).run();
      }
    }
  }

  @Override
  public RowPartitioner parts() {
    return rows.parts();
  }

  @Override
  public FolderParts below(H5File last, String name) throws IOException {
    H5Table table = last.table(compound.output().dataset());
    if (table.convention() != Convention.COMPOUND) {
      throw compound.output().invalid("%s has a table that is not a compound dataset", name);
    }
    List<Map.Entry<String, ColumnType>> stored = ColumnType.ofColumns(table);
    return new TableParts(rows, compound.with(compound.columns().below(stored, name)));
  }

  /** Settles the types and masks, with a pass over the rows if their values can matter. */
  static TableColumns fitted(TableColumns columns, ShuffledRecords rows) {
    if (!columns.needsSurvey()) {
      return columns;
    }
    List<long[]> surveys = rows.run((part, own) -> columns.survey(own));
    TableColumns fitted = columns.fittedTo(surveys);
    columns.warn(surveys);
    return fitted;
  }

  private Compound fitted() {
    return compound.with(fitted(compound.columns(), rows));
  }

  @Override
  public long[] writeParts(TaskFiles taskFiles) {
    Compound fitted = fitted();
    RowPartitioner parts = parts();
    return run(
        (part, own) -> {
          Compound file = fitted.forRows(parts.end(part) - parts.start(part));
          taskFiles.write(TaskFiles.PART, out -> file.fill(file.start(out), own));
          return TaskFiles.attempt();
        });
  }

  /**
   * A string in a chunk is the address of its text. So the room for each part's text is measured
   * first, and all text lies before the parts, where its addresses do not depend on compression.
   */
  private void writeFile(StagingFolder staging, Destination destination) throws IOException {
    Compound file = fitted();
    TaskFiles taskFiles = staging.taskFiles;
    RowPartitioner parts = parts();
    long[] rooms =
        file.columns().hasText()
            ? run((part, own) -> file.columns().stringRoom(own))
            : new long[parts.numPartitions()];
    long[] ends = rooms.clone();
    Arrays.parallelPrefix(ends, Long::sum);
    long[] attempts =
        run(
            (part, own) -> {
              long room = rooms[part];
              taskFiles.writePartWithText(
                  room > 0,
                  (out, text) -> {
                    TableWriter table = file.start(out);
                    Distributed.calls().divertStrings(table, text, ends[part] - room, room);
                    file.fill(table, own);
                  });
              return TaskFiles.attempt();
            });
    PartJoiner.run(
        staging,
        attempts,
        part -> rooms[part] > 0,
        destination,
        out -> {
          TableWriter table = file.start(out);
          String path = file.output().dataset();
          return (part, opened, offset) ->
              Distributed.calls().adoptRows(table, opened.dataset(path), offset, parts.start(part));
        });
  }

  private long[] run(ShuffledRecords.Work<Long> work) {
    return rows.run(work).stream().mapToLong(Long::longValue).toArray();
  }
}
