package io.h5matrix;

import java.io.Closeable;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

/**
 * Writes a new HDF5 file or changes one, all or nothing: until {@link #commit()} or {@link
 * #checkpoint()} succeeds, the destination stays as it was. It may be shared among threads.
 *
 * <pre>{@code
 * try (H5Writer out = H5Writer.create(Path.of("out.h5"))) {
 *   out.write("/data", DenseArray.wrap(rows, cols, values), WriteOptions.defaults().gzip(4));
 *   out.commit();
 * }
 * }</pre>
 *
 * <p>The groups in a dataset's path are made as needed. Where a call takes a {@code shape}, it may
 * have any rank, and views hold it as {@link H5File#matrix(String)} would give it back: one row for
 * each index of the first axis, with the other axes laid along the row.
 *
 * <p>A call that fails adds nothing to the file and leaves the writer usable. The exceptions are
 * the rows of a {@link RowWriter} and the tiles of a {@link TileWriter}: if the disk fails while
 * they are being written, their dataset is incomplete, and the commit is refused.
 */
public final class H5Writer implements Closeable {
  /** As the first extent of a {@linkplain #stream stream}: as many rows as are appended. */
  public static final long UNKNOWN_ROWS = -1;

  final Handle handle;

  H5Writer(Handle handle) {
    this.handle = handle;
  }

  /**
   * Starts a new file, which replaces any file of that name when it is committed.
   *
   * @param path a file of the default file system
   * @return the writer
   * @throws H5Exception if a file cannot be made in the folder
   */
  public static H5Writer create(Path path) throws H5Exception {
    return start(path, Wire.WriterMode.CREATE);
  }

  /**
   * Starts a file for a stream that cannot seek. The file is built in an anonymous temporary file.
   * The commit copies it to the stream, and flushes that.
   *
   * @param name the file's name in error messages
   * @param stream receives the bytes; you must close it
   * @return the writer
   * @throws H5Exception if a file cannot be made in the temporary folder
   */
  public static H5Writer create(String name, OutputStream stream) throws H5Exception {
    Objects.requireNonNull(stream);
    NativeLibrary.require();
    long id =
        Native.openStreamWriter(name, ByteChannel.to(stream), NativeLibrary.temporaryFolder());
    return new H5Writer(new Handle(id, name, "writer"));
  }

  /**
   * Opens an HDF5 file to change it, or starts one if there is no file at the path or an empty one.
   *
   * <p>Other writers are locked out until this one ends. Programs that use libhdf5 can read the
   * file, except while a commit is being made. Whenever the process is killed, the file has all of
   * each commit or none of it.
   *
   * @param path a file of the default file system
   * @return the writer
   * @throws H5Exception if the file is locked or damaged, or cannot be made or kept consistent
   */
  public static H5Writer open(Path path) throws H5Exception {
    return start(path, Wire.WriterMode.OPEN);
  }

  /**
   * As {@link #open}, for a file that must exist. Programs that use libhdf5 must not have it open,
   * and are locked out until the first checkpoint, so a commit without one never waits for them.
   *
   * @param path a file of the default file system
   * @return the writer
   * @throws H5Exception if the file is missing, locked or damaged, or cannot be kept consistent
   */
  public static H5Writer append(Path path) throws H5Exception {
    return start(path, Wire.WriterMode.APPEND);
  }

  private static H5Writer start(Path path, Wire.WriterMode mode) throws H5Exception {
    NativeLibrary.require();
    long id = Native.openWriter(path, mode);
    return new H5Writer(new Handle(id, path.toString(), "writer"));
  }

  /**
   * Writes a matrix of doubles, uncompressed.
   *
   * @param path the dataset's path in the file
   * @param values the matrix
   * @throws H5Exception if the path is taken or the write fails
   */
  public void write(String path, DenseArray values) throws H5Exception {
    write(path, values.view());
  }

  /**
   * Writes a matrix of doubles.
   *
   * @param path the dataset's path in the file
   * @param values the matrix
   * @param options how to store it
   * @throws H5Exception if the path is taken, the options do not suit or the write fails
   */
  public void write(String path, DenseArray values, WriteOptions options) throws H5Exception {
    write(path, values.view(), options);
  }

  /**
   * Writes a matrix from your own array or buffer, in the view's type, uncompressed.
   *
   * @param path the dataset's path in the file
   * @param values the matrix
   * @throws H5Exception if the path is taken or the write fails
   */
  public void write(String path, DenseView values) throws H5Exception {
    write(path, values, WriteOptions.defaults());
  }

  /**
   * Writes a matrix from your own array or buffer, in the view's type.
   *
   * @param path the dataset's path in the file
   * @param values the matrix
   * @param options how to store it
   * @throws H5Exception if the path is taken, the options do not suit or the write fails
   */
  public void write(String path, DenseView values, WriteOptions options) throws H5Exception {
    write(path, new long[] {values.rows(), values.cols()}, values, options);
  }

  /**
   * Writes a dataset of any rank, in the view's type.
   *
   * @param path the dataset's path in the file
   * @param shape its extents: {@code {n}} stores an n x 1 view as a vector
   * @param values the cells
   * @param options how to store them
   * @throws H5Exception if the path is taken, the view or the options do not suit the shape, or the
   *     write fails
   */
  public void write(String path, long[] shape, DenseView values, WriteOptions options)
      throws H5Exception {
    Native.write(handle, path, shape, Objects.requireNonNull(values), options.settings);
  }

  /**
   * Writes a CSR matrix as an ordinary dense dataset, or with {@link WriteOptions#sparse} as a
   * group of CSR arrays.
   *
   * @param path the path in the file
   * @param values the matrix
   * @param options how to store it
   * @throws H5Exception if the path is taken, the options do not suit or the write fails
   */
  public void write(String path, CsrArray values, WriteOptions options) throws H5Exception {
    Native.writeLines(
        handle, path, values.rows(), values.cols(), false, values.lines, options.settings);
  }

  /**
   * Writes a CSC matrix as an ordinary dense dataset, or with {@link WriteOptions#sparse} as a
   * group of CSC arrays. For a dense one, the entries are copied outside the heap first.
   *
   * @param path the path in the file
   * @param values the matrix
   * @param options how to store it
   * @throws H5Exception if the path is taken, the options do not suit or the write fails
   */
  public void write(String path, CscArray values, WriteOptions options) throws H5Exception {
    Native.writeLines(
        handle, path, values.rows(), values.cols(), true, values.lines, options.settings);
  }

  /**
   * Writes a matrix of doubles that comes in blocks of rows, each dense or CSR, with any options.
   * Each block is written before the next is asked for, so they may share their arrays. {@linkplain
   * WriteOptions#pack Packing} iterates twice. Blocks of floats stay exact floats if they are
   * {@linkplain WriteOptions#storedAs stored as} {@code FLOAT32}.
   *
   * @param path the path in the file
   * @param rows the number of rows in all blocks together
   * @param cols the number of columns in each block
   * @param blocks the rows, from the top; an exception from it reaches you as it is
   * @param options how to store them
   * @throws H5Exception if the path is taken, the blocks or the options do not suit the shape, or
   *     the write fails
   */
  public void write(
      String path,
      long rows,
      long cols,
      Iterable<? extends DenseOrCsr> blocks,
      WriteOptions options)
      throws H5Exception {
    DenseView.cells(rows, cols);
    var supply = new BandSupply(handle.file() + ": " + path, rows, cols, blocks);
    Native.writeBands(handle, path, rows, cols, supply, options.settings);
  }

  /**
   * Streams a matrix of an open file into this one, in bounded memory, dense unless it is written
   * {@linkplain WriteOptions#sparse sparse}. The values are doubles, unless they are {@linkplain
   * WriteOptions#storedAs stored as} another type or {@linkplain WriteOptions#pack packed}, which
   * reads them at least twice. If an integer is rounded to a double that was not asked for, that
   * logs a warning.
   *
   * @param path the path in the file
   * @param source the matrix
   * @param options how to store it
   * @throws H5Exception if the path is taken, the options do not suit, or the read or the write
   *     fails
   */
  public void write(String path, H5Matrix source, WriteOptions options) throws H5Exception {
    source.readBy(
        (matrix, threads, listener) ->
            Native.writeMatrix(handle, path, matrix, options.settings, threads, listener));
  }

  /**
   * Writes an AnnData in bounded memory. Its {@code X} is the matrix, in its own type and sparse if
   * that is, and {@code obs} and {@code var} have its names and annotations. If the matrix is
   * {@code X}, a layer or {@code raw/X} of an AnnData, all other parts come along with the same
   * rows and columns, as in Python's {@code adata[rows, cols].copy()}. What cannot be subset is
   * left out with a warning. An AnnData without {@code X} is subset through the matrix at its own
   * path, and the result has no {@code X} either.
   *
   * @param path where it goes, which is {@code /} for an {@code .h5ad} file
   * @param source the matrix
   * @param options how to store {@code X}; the filters apply to all parts
   * @throws H5Exception if the path is taken, a part is malformed, or the read or the write fails
   */
  public void writeAnnData(String path, H5Matrix source, WriteOptions options) throws H5Exception {
    source.readBy(
        (matrix, threads, listener) ->
            Native.writeAnnData(handle, path, matrix, options.settings, threads, listener));
  }

  /**
   * Starts an AnnData. The index of each table has the names; without one, they are the numbers
   * from 0.
   *
   * @param path where it goes, which is {@code /} for an {@code .h5ad} file
   * @param rows the number of cells
   * @param cols the number of genes
   * @param obs a row for each cell, or null
   * @param var a row for each gene, or null
   * @param options how to store the tables
   * @return the writer for {@code X} and the other parts
   * @throws H5Exception if the path is taken, a table has the wrong length, or the write fails
   */
  public AnnDataWriter createAnnData(
      String path, long rows, long cols, TableBlock obs, TableBlock var, WriteOptions options)
      throws H5Exception {
    DenseView.cells(rows, cols);
    Native.createAnnData(
        handle,
        path,
        rows,
        cols,
        AnnDataWriter.frame(obs),
        AnnDataWriter.frame(var),
        options.settings);
    return new AnnDataWriter(handle, path);
  }

  /**
   * Opens an AnnData to add layers, embeddings and other parts to it. {@link #addColumn} adds to
   * its {@code obs} and {@code var}.
   *
   * @param path where it is, which is {@code /} in an {@code .h5ad} file
   * @return the writer for the parts
   * @throws H5Exception if there is no AnnData at the path
   */
  public AnnDataWriter annData(String path) throws H5Exception {
    Native.checkAnnData(handle, path);
    return new AnnDataWriter(handle, path);
  }

  /**
   * Copies a dataset, a committed type, or a group with everything below it, keeping attributes,
   * layout and filters. Chunks are not recompressed unless they hold variable-length values or
   * references. Soft and external links are copied, not followed. A group that is copied to {@code
   * /} gives its members and attributes to the root, so copying {@code /} to {@code /} of a new
   * file copies the whole file, with its user block.
   *
   * <p>Within one file, a reference to an object outside the source keeps its target. From another
   * file, it leads to the copy that this writer makes of its target, before or after this call. If
   * there is none, the commit makes it null, or drops it if it attaches a dimension scale, and logs
   * a warning.
   *
   * @param source the object, which may be in the file that is being added to; a {@linkplain
   *     H5Dataset#member member} stands for its whole dataset
   * @param path the path of the copy
   * @throws H5Exception if the path is taken, or the source cannot be read; nothing is then added
   */
  public void copy(H5Object source, String path) throws H5Exception {
    Native.copy(handle, source.handle, path);
  }

  /**
   * Starts a dataset whose rows come in order, a few at a time. Several may be open at once.
   *
   * @param path the dataset's path in the file
   * @param type the type of its cells, to which views of another are converted
   * @param shape its extents; the first may be {@link #UNKNOWN_ROWS}, and otherwise that many rows
   *     must come before the commit
   * @param options how to store it
   * @return the writer for the rows
   * @throws H5Exception if the path is taken or the options do not suit the shape
   */
  public RowWriter stream(String path, ElementType type, long[] shape, WriteOptions options)
      throws H5Exception {
    return RowWriter.start(handle, path, type, shape, options);
  }

  /**
   * Starts a dataset whose cells come as tiles, in any order. Those never given read as the
   * {@linkplain WriteOptions#fillValue fill value}.
   *
   * @param path the dataset's path in the file
   * @param type the type of its cells, to which tiles of another are converted
   * @param shape its extents
   * @param options how to store it; where that is in chunks, a {@linkplain WriteOptions#chunks
   *     chunk shape} that divides your tiles is the fastest
   * @return the writer for the tiles
   * @throws H5Exception if the path is taken or the options do not suit the shape
   */
  public TileWriter tiles(String path, ElementType type, long[] shape, WriteOptions options)
      throws H5Exception {
    long id = Native.startTiles(handle, path, type, shape, options.settings);
    return new TileWriter(handle.derive(id, "tile writer"));
  }

  /**
   * Opens a dataset to add rows to it, whoever wrote it. It keeps its type, filters, fill value and
   * attributes, and values are converted to its type. Calling this again is cheap, and the rows of
   * both writers then follow each other in the order in which they come.
   *
   * <p>The values for a netCDF variable are those that {@link H5File#matrix} gives: they are stored
   * scaled and offset, and NaN as the fill value.
   *
   * @param path the path of a dataset whose first axis can grow, or of a CSR group as AnnData
   *     stores it; a vector takes views of n x 1
   * @return the writer for the rows
   * @throws H5Exception if there is no such dataset, or it holds no numbers or cannot grow
   */
  public RowWriter extend(String path) throws H5Exception {
    return new RowWriter(handle.derive(Native.extend(handle, path), "stream"));
  }

  /**
   * Opens a dataset to overwrite any rectangles or slabs of it. Values are converted to its type.
   *
   * @param path the dataset's path in the file
   * @return the writer for the tiles
   * @throws H5Exception if there is no such dataset, or it holds no numbers, is virtual or lies in
   *     other files
   */
  public TileWriter update(String path) throws H5Exception {
    return new TileWriter(handle.derive(Native.update(handle, path), "tile writer"));
  }

  /**
   * Writes a vector of variable-length UTF-8 strings, such as the names of rows. HDF5 keeps the
   * text outside the dataset, so filters compress only the pointers to it.
   *
   * @param path the dataset's path in the file
   * @param strings the strings, which cannot hold U+0000
   * @param options how to store them
   * @throws H5Exception if the path is taken, a string or the options do not suit, or the write
   *     fails
   */
  public void writeStrings(String path, List<String> strings, WriteOptions options)
      throws H5Exception {
    Native.writeStrings(handle, path, Encoder.utf8(strings), options.settings);
  }

  /**
   * Writes a table. With a {@linkplain WriteOptions#maxShape maximum shape} it can be extended. If
   * {@link WriteOptions#datatype} is a compound type, a compound dataset takes from it the members
   * that it names.
   *
   * @param path the table's path in the file
   * @param block the columns, which may take 1 GiB
   * @param format how the table is laid out
   * @param options the filters and chunks of its datasets
   * @throws H5Exception if the path is taken, the format cannot hold a column, or the write fails
   */
  public void writeTable(String path, TableBlock block, TableFormat format, WriteOptions options)
      throws H5Exception {
    Native.writeTable(handle, path, Tables.toWire(block), format, options.settings);
  }

  /**
   * Starts a table that is given in blocks.
   *
   * @param path the table's path in the file
   * @param first any number of rows, which set the columns' names and types, and which have a mask
   * @param format how the table is laid out
   * @param options the filters and chunks of its datasets
   * @return the writer for the other rows
   * @throws H5Exception as {@link #writeTable} does
   */
  public TableWriter streamTable(
      String path, TableBlock first, TableFormat format, WriteOptions options) throws H5Exception {
    long id = Native.streamTable(handle, path, Tables.toWire(first), format, options.settings);
    return new TableWriter(handle.derive(id, "table writer"));
  }

  /**
   * Opens a table to add rows to it, whoever wrote it.
   *
   * @param path the path of a compound dataset or an AnnData data frame
   * @return the writer for the rows
   * @throws H5Exception if there is no such table, or its datasets cannot grow
   */
  public TableWriter extendTable(String path) throws H5Exception {
    return new TableWriter(handle.derive(Native.extendTable(handle, path), "table writer"));
  }

  /**
   * Streams a table of an open file into this one, in bounded memory.
   *
   * @param path the table's path in this file
   * @param source the table, or a part of one
   * @param format how the table is laid out
   * @param options the filters and chunks of its datasets
   * @throws H5Exception if a column cannot be read, or as {@link #writeTable} does
   */
  public void copyTable(String path, H5Table source, TableFormat format, WriteOptions options)
      throws H5Exception {
    source.writeTo(handle, path, format, options);
  }

  /**
   * Adds a column to an AnnData data frame, which may be one that the file had.
   *
   * @param frame the frame's path, such as {@code /obs}
   * @param name the column's name, which may be taken if the options say {@code replace}
   * @param column a value for each row
   * @param options the filters and chunks of its datasets
   * @throws H5Exception if there is no such frame, the column does not suit it, or the write fails
   */
  public void addColumn(String frame, String name, Column column, WriteOptions options)
      throws H5Exception {
    var named = new Wire.NamedColumn(name, Tables.toWire(column));
    Native.addColumn(handle, frame, named, options.settings);
  }

  /**
   * Writes a dataset of any type from its elements. They are taken as they come, so memory stays
   * bounded.
   *
   * @param path the dataset's path in the file
   * @param datatype the type of the elements
   * @param shape the extent of each axis; none for a scalar
   * @param values the elements, flat and in row order; an exception from it reaches you as it is
   * @param options how to store them
   * @throws H5Exception if the path is taken, a value does not fit, their number or the options do
   *     not suit the shape, or the write fails; nothing is then added
   */
  public void writeValues(
      String path,
      Datatype datatype,
      long[] shape,
      Iterable<? extends Value> values,
      WriteOptions options)
      throws H5Exception {
    ValueWriter.writeAll(handle, path, datatype, shape, values, options);
  }

  /**
   * As {@link #stream}, for a dataset of any type.
   *
   * @param path the dataset's path in the file
   * @param datatype the type of the elements
   * @param shape its extents; the first may be {@link #UNKNOWN_ROWS}
   * @param options how to store it
   * @return the writer for the rows
   * @throws H5Exception if the path is taken or the options do not suit the shape
   */
  public ValueWriter streamValues(
      String path, Datatype datatype, long[] shape, WriteOptions options) throws H5Exception {
    return ValueWriter.start(handle, path, datatype, shape, options);
  }

  /**
   * As {@link #extend}, for a dataset of any type. Values are stored as they are given, whatever
   * the conventions of netCDF or R make of them.
   *
   * @param path the path of a dataset whose first axis can grow
   * @return the writer for the rows
   * @throws H5Exception if there is no such dataset, or it cannot grow
   */
  public ValueWriter extendValues(String path) throws H5Exception {
    return new ValueWriter(Native.extendValues(handle, path));
  }

  /**
   * Writes a dataset that has a type but no shape and no element, which is h5py's {@code Empty}.
   *
   * @param path the dataset's path in the file
   * @param datatype the type
   * @throws H5Exception if the path is taken
   */
  public void writeNull(String path, Datatype datatype) throws H5Exception {
    Native.writeNull(handle, path, datatype);
  }

  /**
   * Gives a type a name in the file, which makes it a committed type. Datasets and attributes that
   * are written with it have an equal type of their own.
   *
   * @param path the type's path in the file
   * @param datatype the type
   * @throws H5Exception if the path is taken
   */
  public void writeDatatype(String path, Datatype datatype) throws H5Exception {
    Native.writeDatatype(handle, path, datatype);
  }

  /**
   * Makes a reference, for the values that this writer is given. It follows its object through
   * moves, and keeps leading to it if it is replaced or deleted.
   *
   * @param path the path of the object; if there is none yet, it must be written before the next
   *     checkpoint or commit, and cannot be a copy
   * @return the reference
   * @throws H5Exception if no object can have the path
   */
  public Reference reference(String path) throws H5Exception {
    return new Reference(handle, Native.reference(handle, path));
  }

  /**
   * Makes a dataset a dimension scale, such as the coordinates along an axis.
   *
   * @param path the dataset's path in the file
   * @param name the scale's own name, which may be empty
   * @throws H5Exception if there is no such dataset, or it has scales itself
   */
  public void makeScale(String path, String name) throws H5Exception {
    Native.makeScale(handle, path, name);
  }

  /**
   * Attaches a dimension scale to an axis of a dataset. An axis can have several, of any length.
   *
   * @param path the dataset's path in the file
   * @param axis the number of the axis, from 0
   * @param scale the path of a {@linkplain #makeScale scale}
   * @throws H5Exception if there is no such dataset, axis or scale, or the dataset is a scale
   *     itself
   */
  public void attachScale(String path, int axis, String scale) throws H5Exception {
    Native.attachScale(handle, path, axis, scale);
  }

  /**
   * Gives the calls that write MATLAB's variables. A new file gets MATLAB's header, so this must
   * come before anything else is written to it.
   *
   * @return a view of this writer
   * @throws H5Exception if the file has content, but not that header
   */
  public MatlabWriter matlab() throws H5Exception {
    Native.startMatlab(handle);
    return new MatlabWriter(handle);
  }

  /**
   * Gives the calls that write netCDF's dimensions, variables and attributes. A new file becomes
   * netCDF's, so this must come before anything else is written to it.
   *
   * @return a view of this writer
   * @throws H5Exception if the file has content, and is not netCDF's
   */
  public NetCdfWriter netcdf() throws H5Exception {
    Native.startNetcdf(handle);
    return new NetCdfWriter(handle);
  }

  /**
   * Sets an attribute, and replaces any of that name.
   *
   * @param path the path of the object that gets it
   * @param name the attribute's name
   * @param value its value
   * @throws H5Exception if there is no such object, the name or the value is invalid, or the write
   *     fails
   */
  public void attribute(String path, String name, AttributeValue value) throws H5Exception {
    value.write(handle, new Wire.AttributeKey(path, name, false));
  }

  /**
   * Removes an attribute.
   *
   * @param path the path of the object that has it
   * @param name the attribute's name
   * @throws H5Exception if there is no such object or attribute
   */
  public void deleteAttribute(String path, String name) throws H5Exception {
    Native.deleteAttribute(handle, path, name);
  }

  /**
   * Makes an empty group, and the groups above it. A group that is there already stays as it is.
   *
   * @param path the group's path in the file
   * @throws H5Exception if something else has the path
   */
  public void group(String path) throws H5Exception {
    Native.group(handle, path);
  }

  /**
   * Makes a soft link.
   *
   * @param path the link's path in the file
   * @param target a path that need not exist; a relative one starts at the link's group
   * @throws H5Exception if the path is taken or the target is invalid
   */
  public void softLink(String path, String target) throws H5Exception {
    Native.softLink(handle, path, target);
  }

  /**
   * Makes a link to an object of another file. Neither needs to exist.
   *
   * @param path the link's path in the file
   * @param file the other file; readers look for a relative one beside this one
   * @param target the object's path there
   * @throws H5Exception if the path is taken, or the file or target is invalid
   */
  public void externalLink(String path, String file, String target) throws H5Exception {
    Native.externalLink(handle, path, file, target);
  }

  /**
   * Gives an object one more name.
   *
   * @param path the new name
   * @param target a path of the object
   * @throws H5Exception if the path is taken or there is no such object
   */
  public void hardLink(String path, String target) throws H5Exception {
    Native.hardLink(handle, path, target);
  }

  /**
   * Moves an object or a link, and makes the groups above its new path. References to the object
   * stay true, and so do its row and tile writers. Soft links are text, and are not changed.
   *
   * @param path where it is
   * @param newPath where it goes
   * @throws H5Exception if nothing has the path, the new one is taken or lies below the object, or
   *     netCDF or anndata could no longer load the file
   */
  public void move(String path, String newPath) throws H5Exception {
    Native.rename(handle, path, newPath);
  }

  /**
   * Removes a name. If that is a link, its target stays. An object goes with its last name, and a
   * group takes its members along. The file does not get smaller. A column of an AnnData leaves its
   * frame's {@code column-order}.
   *
   * @param path the name
   * @throws H5Exception if nothing has the path, or netCDF or anndata cannot do without it
   */
  public void delete(String path) throws H5Exception {
    Native.delete(handle, path);
  }

  /**
   * Tells whether a path leads to an object, counting what has been added and deleted so far.
   *
   * @param path a path in the file
   * @return whether there is such an object
   * @throws H5Exception if the file is damaged on the way to it
   */
  public boolean contains(String path) throws H5Exception {
    return Native.contains(handle, path);
  }

  /**
   * Sets {@link WriteOptions#replace} for every later call, those that take no options too.
   *
   * @param replace whether a new object replaces an existing one at its path
   * @throws H5Exception if the writer is closed
   */
  public void setReplace(boolean replace) throws H5Exception {
    Native.setReplace(handle, replace);
  }

  /**
   * Starts a new file with bytes that HDF5 leaves to other programs, such as the header of a MAT
   * file.
   *
   * @param content the bytes, which are padded with zeros to a power of two, at least 512
   * @throws H5Exception if the file is not new, or something was written already
   */
  public void setUserBlock(byte[] content) throws H5Exception {
    Native.setUserBlock(handle, Objects.requireNonNull(content));
  }

  /**
   * Says whether the objects that are made from now on track the order in which their members and
   * attributes are created, as h5py's {@code track_order} does. Until a new file's first commit,
   * that holds for its root too. The groups within such a group always track it.
   *
   * @param track whether they do
   * @throws H5Exception if the writer is closed
   */
  public void setTrackOrder(boolean track) throws H5Exception {
    Native.setTrackOrder(handle, track);
  }

  /**
   * Sets how long a checkpoint or commit waits for programs that have the file open through
   * libhdf5. The default is ten seconds. Meanwhile, the other calls of this writer and of its row
   * and tile writers wait too. An interrupt does not end the wait.
   *
   * @param timeout the longest wait, which may be zero
   * @throws H5Exception if the writer is closed
   */
  public void setLockTimeout(Duration timeout) throws H5Exception {
    if (timeout.isNegative()) {
      throw new IllegalArgumentException("the lock timeout is negative: " + timeout);
    }
    Native.setLockTimeout(handle, TimeUnit.NANOSECONDS.convert(timeout));
  }

  /**
   * As {@link #commit()}, but the writer goes on, and its row and tile writers stay open. A dataset
   * that is given in rows shows those that it has so far. Between checkpoints, programs that use
   * libhdf5 can open the file to read it.
   *
   * @throws H5Exception as {@link #commit()} does, or if the file goes to a stream, which leaves
   *     the writer open
   */
  public void checkpoint() throws H5Exception {
    Native.checkpoint(handle, true);
  }

  /**
   * As {@link #checkpoint()}, but does not wait for the disk, like {@link #commitWithoutSync()}.
   *
   * @throws H5Exception as {@link #checkpoint()} does
   */
  public void checkpointWithoutSync() throws H5Exception {
    Native.checkpoint(handle, false);
  }

  /**
   * Makes all changes visible in one step, waits until they are on the disk, and closes the writer.
   *
   * <p>If a program that uses libhdf5 keeps the file open beyond the {@linkplain #setLockTimeout
   * timeout}, this fails with {@link H5Exception.Kind#LOCKED LOCKED}, loses nothing, and can be
   * tried again. So it can if the object of a {@linkplain #reference reference} is missing, or if
   * only some parts of an AnnData were extended. Any other failure closes the writer.
   *
   * @throws H5Exception if a stream lacks declared rows, rows or a tile could not be written, or
   *     this write fails; the destination is then as the last checkpoint left it, unless the
   *     message says that the change is made
   */
  public void commit() throws H5Exception {
    Native.commit(handle, true);
  }

  /**
   * As {@link #commit()}, but does not wait for the disk. Other programs still see the old file or
   * the new, even if this one is killed. But a power failure may damage or lose the file.
   *
   * @throws H5Exception as {@link #commit()} does
   */
  public void commitWithoutSync() throws H5Exception {
    Native.commit(handle, false);
  }

  /**
   * Discards what was written since the last checkpoint, and closes the writer. It does nothing to
   * a closed one.
   */
  public void abort() {
    try {
      Native.abort(handle);
    } finally {
      handle.close();
    }
  }

  /**
   * Closes the writer. That discards what has not been committed, and unless {@link #abort()} was
   * called it then logs a warning.
   *
   * @throws H5Exception if the file cannot be released
   */
  @Override
  public void close() throws H5Exception {
    handle.close();
  }
}
