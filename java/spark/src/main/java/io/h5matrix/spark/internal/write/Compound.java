package io.h5matrix.spark.internal.write;

import io.h5matrix.H5Exception;
import io.h5matrix.H5Writer;
import io.h5matrix.TableFormat;
import io.h5matrix.TableWriter;
import io.h5matrix.WriteOptions;
import io.h5matrix.spark.internal.output.OutputOptions;
import io.h5matrix.spark.internal.records.TableColumns;
import java.io.OutputStream;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;

/** The compound dataset that a frame is written as, which the driver and every task start alike. */
record Compound(TableColumns columns, long chunkRows, OutputOptions output)
    implements Serializable {
  /** That of the library's own chunks. */
  private static final long CHUNK_BYTES = 1 << 20;

  /** A member takes at least 15 bytes of the header, so more than this need no trial. */
  private static final int MAX_COLUMNS = (64 << 10) / 15;

  /** Refuses whatever the schema and the options show to be impossible. */
  static Compound of(StructType schema, OutputOptions output) throws H5Exception {
    if (output.isSparse() || output.type() != null) {
      throw output.invalid(
          "the options sparse and type are for matrices; with layout=columns, cast each column");
    }
    TableColumns columns = TableColumns.of(schema, TableFormat.COMPOUND, output);
    var compound = new Compound(columns, chunkRows(columns, output), output);
    boolean mayFit = schema.size() <= MAX_COLUMNS;
    if (mayFit && compound.fitsHeader()) {
      return compound;
    }
    Compound plain = compound.with(columns.withoutLabels());
    if (!mayFit || !plain.fitsHeader()) {
      throw output.invalid(
          "the names and types of %d columns exceed the 64 KiB in which HDF5 describes a compound"
              + " dataset; write fewer columns, or an array of numbers without layout=columns",
          schema.size());
    }
    output.warn("the labels exceed what HDF5's enums hold, so categories are stored as strings");
    return plain;
  }

  private static long chunkRows(TableColumns columns, OutputOptions output) {
    List<String> asked = output.options().list("chunks");
    if (asked.isEmpty()) {
      return Math.max(1, CHUNK_BYTES / Math.max(1, columns.recordBytes()));
    }
    if (asked.size() != 1 || !asked.get(0).matches("[1-9]\\d{0,9}")) {
      throw output.options().invalid("chunks", "a number of rows, since a table has one axis");
    }
    return Long.parseLong(asked.get(0));
  }

  /** The trial write also reports bad names and options. */
  private boolean fitsHeader() throws H5Exception {
    H5Writer trial = H5Writer.create(output.name(), OutputStream.nullOutputStream());
    try {
      forRows(1).start(trial);
      return true;
    } catch (H5Exception e) {
      if (e.kind() != H5Exception.Kind.TOO_LARGE) {
        throw e;
      }
      return false;
    } finally {
      trial.abort();
    }
  }

  Compound with(TableColumns others) {
    return new Compound(others, chunkRows, output);
  }

  /** A short table gets a short chunk, since HDF5 pads the last one. */
  Compound forRows(long rows) {
    return new Compound(columns, Math.min(chunkRows, Math.max(1, rows)), output);
  }

  TableWriter start(H5Writer out) throws H5Exception {
    WriteOptions options = columns.withMemberTypes(output.filters().chunks(chunkRows));
    return out.streamTable(output.dataset(), columns.empty(), TableFormat.COMPOUND, options);
  }

  void fill(TableWriter table, Iterator<InternalRow> rows) throws H5Exception {
    for (var blocks = columns.blocks(rows); blocks.hasNext(); ) {
      table.append(blocks.next());
    }
  }
}
