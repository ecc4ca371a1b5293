package io.h5matrix.internal;

import io.h5matrix.H5Dataset;
import io.h5matrix.H5Exception;
import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.H5Table;
import io.h5matrix.H5Writer;
import io.h5matrix.TableWriter;
import io.h5matrix.TileWriter;
import java.io.OutputStream;

/** The calls by which an engine shares one file among machines. */
public interface Distributed {
  /**
   * Gives the implementation, which is package-private because it uses the API's internal fields.
   */
  static Distributed calls() {
    try {
      var constructor = Class.forName("io.h5matrix.DistributedCalls").getDeclaredConstructor();
      constructor.setAccessible(true);
      return (Distributed) constructor.newInstance();
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("the h5matrix jar is incomplete", e);
    }
  }

  /**
   * For each of these rows, the byte offset in the file of its first cell or of the chunk with that
   * cell; in sparse storage, of the first value in that cell's stored line. It is -1 where nothing
   * was written, and where the matrix is made of several datasets or kept elsewhere. Only the parts
   * of the index that lead to the rows are read.
   */
  long[] rowOffsets(H5Matrix matrix, long[] rows) throws H5Exception;

  /** The same for the first column of a table. */
  long[] rowOffsets(H5Table table, long[] rows) throws H5Exception;

  /** As {@link H5Matrix#rowsPerChunk}, for the column with the tallest chunks. */
  long rowsPerChunk(H5Table table) throws H5Exception;

  /** The places of the columns that are stored as float16, and read as wider floats. */
  long[] float16Columns(H5Table table) throws H5Exception;

  /** Whether all cells are stored as float16. */
  boolean isFloat16(H5Matrix matrix) throws H5Exception;

  /** Selects columns by their places, which tells apart those of one name. */
  H5Table columnsAt(H5Table table, long[] places) throws H5Exception;

  /** The path of the file's main matrix, or else of its only table or matrix. */
  String mainPath(H5File file) throws H5Exception;

  /**
   * Starts a file that is joined from parts, which are {@code gap} bytes together. Each part is an
   * HDF5 file with some tiles of a dataset, which this writer {@linkplain #adopt adopts}. The
   * joined file is what {@code head} gets at the commit, then the parts end to end, then what
   * {@code tail} gets. It takes no copies, and the streams stay the caller's to close.
   */
  H5Writer createAround(String name, OutputStream head, long gap, OutputStream tail)
      throws H5Exception;

  /**
   * Marks the dataset or the sparse group at this path in an AnnData as an {@code AnnDataWriter}
   * would have. The caller answers for its shape, since a joined file cannot be read back.
   */
  void markAnnDataPart(H5Writer writer, String path, long[] shape) throws H5Exception;

  /**
   * Takes the chunks of a part, which has the same shape, type, chunks and filters, and lies at
   * {@code offset} in the gap. Only its index is read. Of a chunk that is given twice the later one
   * counts, and after a failure none is taken.
   */
  void adopt(TileWriter tiles, H5Dataset part, long offset) throws H5Exception;

  /**
   * As {@link #adopt}, for a streamed compound table that is given no rows itself. The part has the
   * rows from {@code firstRow} on, which starts a chunk.
   */
  void adoptRows(TableWriter table, H5Dataset part, long offset, long firstRow) throws H5Exception;

  /**
   * Enough bytes of a joined file for strings with these lengths in UTF-8. Those for several arrays
   * may be added up.
   */
  long stringRoom(long[] lengths) throws H5Exception;

  /**
   * Sends the text of a part's later strings to a stream, which gets exactly {@code room} bytes by
   * the commit. They must lie at {@code offset} in the gap, and the part's strings can be read only
   * in the joined file.
   */
  void divertStrings(TableWriter part, OutputStream text, long offset, long room)
      throws H5Exception;
}
