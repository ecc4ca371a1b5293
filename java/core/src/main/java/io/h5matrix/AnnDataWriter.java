package io.h5matrix;

import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * Adds parts to an AnnData. It comes from {@link H5Writer#annData} or {@link
 * H5Writer#createAnnData}, needs no close, and can be used from any thread until that writer is
 * closed. The writer commits.
 *
 * <p>A part is named by its path within the AnnData, which says what shape it must have:
 *
 * <ul>
 *   <li>{@code X} and {@code layers/NAME} are cells by genes;
 *   <li>{@code obsm/NAME} has a row for each cell, and {@code varm/NAME} one for each gene;
 *   <li>{@code obsp/NAME} is cells by cells, and {@code varp/NAME} genes by genes;
 *   <li>{@code raw/X} has a row for each cell; if there is no {@code raw}, it makes one whose genes
 *       are numbered;
 *   <li>{@code raw/var} and {@code raw/varm/NAME} have a row for each gene of {@code raw};
 *   <li>{@code uns/NAME}, {@code uns/NAME/NAME} and so on may have any shape.
 * </ul>
 *
 * <p>A name that is taken needs {@link WriteOptions#replace}. A call that fails adds nothing.
 */
public final class AnnDataWriter {
  private final Handle handle;
  private final String root;

  AnnDataWriter(Handle handle, String root) {
    this.handle = handle;
    this.root = root;
  }

  /**
   * Writes a matrix in the view's type. It is stored as CSR if the options say {@linkplain
   * WriteOptions#sparse sparse}.
   *
   * @param name the part's path within the AnnData
   * @param values the matrix
   * @param options how to store it
   * @throws H5Exception if the shape does not suit the name, the name is taken, or the write fails
   */
  public void write(String name, DenseView values, WriteOptions options) throws H5Exception {
    write(name, new long[] {values.rows(), values.cols()}, values, options);
  }

  /**
   * Writes an array of any rank, in the view's type.
   *
   * @param name the part's path within the AnnData
   * @param shape its extents; in {@code uns}, none make a 1 x 1 view a number
   * @param values the cells
   * @param options how to store it
   * @throws H5Exception if the shape does not suit the name, the name is taken, or the write fails
   */
  public void write(String name, long[] shape, DenseView values, WriteOptions options)
      throws H5Exception {
    Native.writeArrayPart(handle, part(name, options), shape, Objects.requireNonNull(values));
  }

  /**
   * Writes a matrix as CSR.
   *
   * @param name the part's path within the AnnData
   * @param values the matrix
   * @param options how to store it
   * @throws H5Exception if the shape does not suit the name, the name is taken, or the write fails
   */
  public void write(String name, CsrArray values, WriteOptions options) throws H5Exception {
    Native.writeLinesPart(
        handle, part(name, options), values.rows(), values.cols(), false, values.lines);
  }

  /**
   * Writes a matrix as CSC.
   *
   * @param name the part's path within the AnnData
   * @param values the matrix
   * @param options how to store it
   * @throws H5Exception if the shape does not suit the name, the name is taken, or the write fails
   */
  public void write(String name, CscArray values, WriteOptions options) throws H5Exception {
    Native.writeLinesPart(
        handle, part(name, options), values.rows(), values.cols(), true, values.lines);
  }

  /**
   * Streams a matrix of an open file, in its own type, and sparse if it is.
   *
   * @param name the part's path within the AnnData
   * @param source the matrix
   * @param options how to store it
   * @throws H5Exception if the shape does not suit the name, the name is taken, or the read or the
   *     write fails
   */
  public void write(String name, H5Matrix source, WriteOptions options) throws H5Exception {
    source.readBy(
        (matrix, threads, listener) ->
            Native.writeMatrixPart(handle, part(name, options), matrix, threads, listener));
  }

  /**
   * Writes a data frame in {@code obsm}, {@code varm} or {@code uns}, or in place of {@code obs},
   * {@code var} or {@code raw/var}. A frame in {@code obsm} must have the names of {@code obs} as
   * its index, and one in {@code varm} those of {@code var}.
   *
   * @param name the part's path within the AnnData
   * @param table the columns, and the names as its index
   * @param options how to store it
   * @throws H5Exception if the shape or the index does not suit the name, the name is taken, or the
   *     write fails
   */
  public void writeTable(String name, TableBlock table, WriteOptions options) throws H5Exception {
    Native.writeTablePart(handle, part(name, options), Tables.toWire(table));
  }

  /**
   * Writes a list of strings, such as the colours of a column's categories in {@code uns}.
   *
   * @param name the part's path within the AnnData
   * @param strings the strings, which cannot hold U+0000
   * @param options how to store it
   * @throws H5Exception if the shape does not suit the name, the name is taken, or the write fails
   */
  public void writeStrings(String name, List<String> strings, WriteOptions options)
      throws H5Exception {
    Native.writeStringsPart(handle, part(name, options), Encoder.utf8(strings));
  }

  /**
   * Writes one string in {@code uns}.
   *
   * @param name the part's path within the AnnData
   * @param text the string, which cannot hold U+0000
   * @param options how to store it
   * @throws H5Exception if the name is not in {@code uns} or is taken, or the write fails
   */
  public void writeText(String name, String text, WriteOptions options) throws H5Exception {
    Native.writeTextPart(handle, part(name, options), text);
  }

  static Optional<Wire.TableBlock> frame(TableBlock table) throws H5Exception {
    return table == null ? Optional.empty() : Optional.of(Tables.toWire(table));
  }

  private Wire.Part part(String name, WriteOptions options) {
    return new Wire.Part(root, name, options.settings);
  }
}
