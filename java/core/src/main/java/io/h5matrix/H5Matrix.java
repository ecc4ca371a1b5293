package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.io.OutputStream;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * A matrix in an open {@link H5File}, or a part of one. It is immutable, may be shared among
 * threads, and needs no close. Only the {@code read} methods fetch values.
 *
 * <pre>{@code
 * DenseArray tile = file.matrix("/data").slice(0, 1000, 24, 48).threads(4).readDense();
 * }</pre>
 *
 * <p>Stored numbers of any type are converted. A float target rounds to nearest, as it must for
 * integers beyond 2<sup>53</sup>, and a finite value too large for it is an error. An integer
 * target refuses fractions, NaN and values outside its range.
 *
 * <p>Interrupting a thread ends its read with {@link Kind#CANCELLED}, and leaves the interrupt set.
 */
public final class H5Matrix {
  final Handle handle;
  private final long rows;
  private final long cols;
  private final Reading reading;

  H5Matrix(Wire.OpenedMatrix opened, Reading reading) {
    this(opened.handle(), opened.rows(), opened.cols(), reading);
  }

  private H5Matrix(Handle handle, long rows, long cols, Reading reading) {
    this.handle = handle;
    this.rows = rows;
    this.cols = cols;
    this.reading = reading;
  }

  /** {@return the number of rows} */
  public long rows() {
    return rows;
  }

  /** {@return the number of columns} */
  public long cols() {
    return cols;
  }

  /**
   * Tells the type in which the file's ecosystem would load the values, widened so that it holds
   * each of them. It reads none. {@link WriteOptions#keepType} writes the matrix in this type.
   *
   * <p>Integers that are declared to have missing values are floats, since those read as NaN.
   * Columns of several types have the type that NumPy would give them together. What no type holds,
   * such as a long double, is {@code FLOAT64}.
   *
   * @return the type
   * @throws H5Exception if the file is closed
   */
  public ElementType elementType() throws H5Exception {
    return Native.elementType(handle);
  }

  /**
   * Tells by which ecosystem's rules the stored data is read.
   *
   * @return the convention
   * @throws H5Exception if the file is closed
   */
  public Convention convention() throws H5Exception {
    return Native.convention(handle);
  }

  /**
   * Reads a name for each row, where the file has them: in AnnData, 10x, BIOM, pandas and netCDF,
   * as a dimension scale of strings, or in a sparse group. They follow slices, selections and
   * transposition. They are read only by this call, so damaged names do not prevent reading the
   * values.
   *
   * @return the names, if there are any
   * @throws H5Exception if they cannot be read
   */
  public Optional<List<String>> rowNames() throws H5Exception {
    return readLabels(() -> Native.names(handle, false));
  }

  /**
   * Reads a name for each column, like {@link #rowNames}. The columns of records have their
   * members' names.
   *
   * @return the names, if there are any
   * @throws H5Exception if they cannot be read
   */
  public Optional<List<String>> colNames() throws H5Exception {
    return readLabels(() -> Native.names(handle, true));
  }

  /**
   * Lists what {@link #rowAnnotation} can read.
   *
   * @return the names, in the file's order
   * @throws H5Exception if they cannot be read
   */
  public List<String> rowAnnotationNames() throws H5Exception {
    return Heap.within(this::failure, "", () -> Native.annotationNames(handle, false));
  }

  /**
   * Lists what {@link #colAnnotation} can read.
   *
   * @return the names, in the file's order
   * @throws H5Exception if they cannot be read
   */
  public List<String> colAnnotationNames() throws H5Exception {
    return Heap.within(this::failure, "", () -> Native.annotationNames(handle, true));
  }

  /**
   * Reads a value for each row: for AnnData's {@code X} a column of {@code obs}, and for 10x a
   * property of the features. It follows slices, selections and transposition.
   *
   * @param name one of {@link #rowAnnotationNames}
   * @return the values
   * @throws H5Exception if there is no such annotation, or it cannot be read
   */
  public Annotation rowAnnotation(String name) throws H5Exception {
    return readLabels(() -> Native.annotation(handle, name, false));
  }

  /**
   * Reads a value for each column, like {@link #rowAnnotation}: for AnnData's {@code X}, a column
   * of {@code var}.
   *
   * @param name one of {@link #colAnnotationNames}
   * @return the values
   * @throws H5Exception if there is no such annotation, or it cannot be read
   */
  public Annotation colAnnotation(String name) throws H5Exception {
    return readLabels(() -> Native.annotation(handle, name, true));
  }

  /**
   * Opens the annotations of the rows as a table, whose columns keep their own types and whose
   * index is the rows' names. It follows slices, selections and transposition.
   *
   * @return the table, unless the rows have neither names nor annotations
   * @throws H5Exception if they cannot be listed
   */
  public Optional<H5Table> rowTable() throws H5Exception {
    return Native.annotationTable(handle, false).map(table -> new H5Table(table, reading));
  }

  /**
   * Opens the annotations and the names of the columns, like {@link #rowTable}.
   *
   * @return a table with a row for each column, unless they have neither names nor annotations
   * @throws H5Exception if they cannot be listed
   */
  public Optional<H5Table> colTable() throws H5Exception {
    return Native.annotationTable(handle, true).map(table -> new H5Table(table, reading));
  }

  /**
   * Selects a rectangle. A read of it touches only the chunks that it overlaps.
   *
   * @param rowStart the first row
   * @param rowEnd one past the last row
   * @param colStart the first column
   * @param colEnd one past the last column
   * @return the part
   * @throws H5Exception if a range is reversed or lies outside this matrix
   */
  public H5Matrix slice(long rowStart, long rowEnd, long colStart, long colEnd) throws H5Exception {
    handle.requireOpen();
    checkRange(rowStart, rowEnd, rows, "rows");
    checkRange(colStart, colEnd, cols, "columns");
    Handle part = handle.slice(rowStart, rowEnd, colStart, colEnd);
    return new H5Matrix(part, rowEnd - rowStart, colEnd - colStart, reading);
  }

  private void checkRange(long start, long end, long extent, String noun) throws H5Exception {
    if (start < 0 || end < 0) {
      throw failure(Kind.OUT_OF_RANGE, "the index " + (start < 0 ? start : end) + " is negative");
    }
    if (start > end || end > extent) {
      throw failure(
          Kind.OUT_OF_RANGE,
          noun + " " + start + ".." + end + " are outside the " + extent + " " + noun);
    }
  }

  /**
   * Selects rows by index. A read of them decodes each chunk that it touches once.
   *
   * @param indices the rows, in any order; they may repeat
   * @return the matrix of those rows
   * @throws H5Exception if an index lies outside this matrix
   */
  public H5Matrix selectRows(long[] indices) throws H5Exception {
    return derive(Native.select(handle, Objects.requireNonNull(indices), false));
  }

  /**
   * Selects columns by index. A read of them decodes each chunk that it touches once.
   *
   * @param indices the columns, in any order; they may repeat
   * @return the matrix of those columns
   * @throws H5Exception if an index lies outside this matrix
   */
  public H5Matrix selectCols(long[] indices) throws H5Exception {
    return derive(Native.select(handle, Objects.requireNonNull(indices), true));
  }

  /**
   * Swaps rows and columns, as a file from a column-major program such as R may need.
   *
   * @return the transposed matrix
   * @throws H5Exception if the file is closed
   */
  public H5Matrix transposed() throws H5Exception {
    return derive(Native.transpose(handle));
  }

  /**
   * Limits the threads of each read, which otherwise uses all cores.
   *
   * @param count the most threads, the caller's included
   * @return the same matrix with that limit
   * @throws IllegalArgumentException if the count is not positive
   */
  public H5Matrix threads(int count) {
    return new H5Matrix(handle, rows, cols, reading.withThreads(count));
  }

  /**
   * Sets a listener for the progress of each read.
   *
   * @param listener receives the progress, and may cancel the read
   * @return the same matrix with that listener
   */
  public H5Matrix progress(ProgressListener listener) {
    return new H5Matrix(handle, rows, cols, reading.withListener(listener));
  }

  /**
   * Reads all cells as doubles.
   *
   * @return the values
   * @throws H5Exception if they cannot be read, or do not fit the heap
   */
  public DenseArray readDense() throws H5Exception {
    handle.requireOpen();
    return DenseArray.read(this, rows, DenseArray.LONGEST_ARRAY, zeros -> readAll(zeros, true));
  }

  /**
   * Reads all cells into your own array or buffer. After a failure some of them may have been
   * written.
   *
   * @param target a view of this matrix's shape
   * @return the number of cells that are not zero; NaN counts, and -0.0 does not
   * @throws H5Exception if the cells cannot be read or converted, or the view has another shape or
   *     is read-only
   */
  public long readInto(DenseView target) throws H5Exception {
    return readAll(target, false);
  }

  /**
   * Reads compressed sparse rows, from any storage, without holding the dense form. From stored CSR
   * only the selected rows are read. From stored CSC all entries of the selected columns are read,
   * so to go through such a matrix in parts, slice its {@linkplain #transposed transpose}.
   *
   * @return the non-zeros
   * @throws H5Exception if they cannot be read, or do not fit the heap or a Java array
   */
  public CsrArray readCsr() throws H5Exception {
    return readCsr(ElementType.FLOAT64);
  }

  /**
   * As {@link #readCsr()}, with values of this type.
   *
   * @param type {@code FLOAT64}, or {@code FLOAT32} for {@link CsrArray#floatValues}
   * @return the non-zeros
   * @throws H5Exception as {@link #readCsr()} does
   * @throws IllegalArgumentException for any other type
   */
  public CsrArray readCsr(ElementType type) throws H5Exception {
    return new SparseReader(this, type).readCsr();
  }

  /**
   * Reads compressed sparse columns, as {@link #readCsr()} does rows.
   *
   * @return the non-zeros
   * @throws H5Exception as {@link #readCsr()} does
   */
  public CscArray readCsc() throws H5Exception {
    return readCsc(ElementType.FLOAT64);
  }

  /**
   * As {@link #readCsc()}, with values of this type.
   *
   * @param type {@code FLOAT64}, or {@code FLOAT32} for {@link CscArray#floatValues}
   * @return the non-zeros
   * @throws H5Exception as {@link #readCsr()} does
   * @throws IllegalArgumentException for any other type
   */
  public CscArray readCsc(ElementType type) throws H5Exception {
    return new SparseReader(this, type).readCsc();
  }

  /**
   * Reads the matrix as dense or as CSR, whichever takes fewer bytes. {@linkplain #estimateNonZeros
   * An estimate} decides how to read. If it turns out wrong, the matrix is converted or read again.
   *
   * @return the values
   * @throws H5Exception as {@link #readDense} and {@link #readCsr()} do
   */
  public DenseOrCsr readAuto() throws H5Exception {
    return new SparseReader(this, DenseArray.LONGEST_ARRAY).readAuto();
  }

  /**
   * Reads all cells as doubles and keeps them compressed, without ever holding the dense form. The
   * result works on as many threads as this matrix reads on. If an integer beyond 2<sup>53</sup> is
   * rounded, that logs a warning.
   *
   * @return the values, which you must close
   * @throws H5Exception if they cannot be read, or do not fit in memory
   */
  public PackedArray readPacked() throws H5Exception {
    return readPacked(PackOptions.defaults());
  }

  /**
   * As {@link #readPacked()}, with options.
   *
   * @param options how to build the result
   * @return the values, which you must close
   * @throws H5Exception as {@link #readPacked()} does
   */
  public PackedArray readPacked(PackOptions options) throws H5Exception {
    Reading.Call<Wire.OpenedPacked> read =
        () -> Native.readPacked(handle, options.settings, reading.threads(), reading.listener());
    return new PackedArray(handle.file(), Reading.interruptibly(this::failure, read));
  }

  /**
   * Tells how the file stores the matrix.
   *
   * @return whether that is as CSR or CSC
   * @throws H5Exception if the file is closed
   */
  public boolean isSparse() throws H5Exception {
    return Native.isSparse(handle);
  }

  /**
   * Estimates the number of non-zeros, for an engine that chooses between dense and sparse by its
   * own rule. It reads the pointers of a sparse matrix, or a few tiles of a dense one.
   *
   * @return the estimate
   * @throws H5Exception if those cannot be read
   */
  public long estimateNonZeros() throws H5Exception {
    return Native.estimateNonZeros(handle, reading.threads());
  }

  /**
   * Reads every value once, on all cores and in bounded memory. A sparse matrix is not made dense.
   *
   * @return the counts of non-zeros and NaN, the extremes and the mean
   * @throws H5Exception if the values cannot be read
   */
  public Statistics statistics() throws H5Exception {
    return new Statistics(
        Reading.interruptibly(
            this::failure, () -> Native.statistics(handle, reading.threads(), reading.listener())));
  }

  /**
   * Tells where the matrix lies in its file, and so which one {@link H5File#matrix()} chose.
   *
   * @return the path of its dataset or group
   * @throws H5Exception if the file is closed
   */
  public String path() throws H5Exception {
    return Native.matrixPath(handle);
  }

  /**
   * Tells where to split the matrix so that no chunk is decoded for two parts. Split at multiples
   * of this number, counted from the first row of the whole matrix, before any slice or selection.
   *
   * @return 1 for contiguous storage and stored CSR, and all the rows for stored CSC
   * @throws H5Exception if the file is closed
   */
  public long rowsPerChunk() throws H5Exception {
    return Native.rowsPerChunk(handle);
  }

  /**
   * Starts a pass over the rows in blocks that suit {@link RowBlocks#readCsr()}: they take a few
   * megabytes each.
   *
   * @return a cursor before the first block
   * @throws H5Exception if the file is closed
   */
  public RowBlocks csrBlocks() throws H5Exception {
    return rowBlocks(Native.csrBlockHeight(handle));
  }

  /**
   * Starts a pass over the rows in blocks, for a matrix that need not fit in memory.
   *
   * @param height the number of rows in each block but the last
   * @return a cursor before the first block
   * @throws H5Exception if the file is closed
   * @throws IllegalArgumentException if the height is not positive
   */
  public RowBlocks rowBlocks(long height) throws H5Exception {
    Reading.requirePositive(height, "the height of a block");
    return new RowBlocks(this, openCursor(), height);
  }

  /**
   * Starts an epoch of training, which gives every row once, in shuffled batches. Chunks from all
   * parts of the matrix are read into a window, and the window's rows are shuffled. The order
   * depends only on the matrix and how it is stored, on the seed and on the memory bound.
   *
   * @param options the size of a batch, the seed and the memory bound
   * @return a cursor before the first batch, which you must close
   * @throws H5Exception if the file is closed
   */
  public RowBatches rowBatches(BatchOptions options) throws H5Exception {
    long cursor = Native.openBatches(handle, options.settings);
    return new RowBatches(this, handle.derive(cursor, "batch reader"), reading);
  }

  /** A cursor caches the row of chunks that it read last. Only one thread at a time may use it. */
  /**
   * Streams the matrix as CSV, TSV, {@code .npy} or Matrix Market, on all cores and in bounded
   * memory. A name that a spreadsheet would take for a formula gets an apostrophe in front. For
   * Matrix Market the matrix is read twice.
   *
   * @param stream where it goes. It is written on the calling thread, flushed and left open. After
   *     a failure it may have a part of the matrix.
   * @param options the format, and whether names are written
   * @throws H5Exception if the options do not suit, or the read or the stream fails
   */
  public void export(OutputStream stream, ExportOptions options) throws H5Exception {
    ByteChannel channel = ByteChannel.to(Objects.requireNonNull(stream));
    readBy(
        (matrix, threads, listener) ->
            Native.exportMatrix(matrix, channel, options.settings, threads, listener));
  }

  Handle openCursor() throws H5Exception {
    return handle.derive(Native.openCursor(handle), "row block reader");
  }

  /** A target that is known to hold zeros needs no work where the file stores nothing. */
  private long readAll(DenseView target, boolean zeroed) throws H5Exception {
    Reading.checkTarget(this::failure, target, rows, cols);
    return Reading.interruptibly(
        this::failure,
        () -> Native.read(handle, target, zeroed, reading.threads(), reading.listener()));
  }

  long readRows(Handle cursor, long firstRow, long height, DenseView target) throws H5Exception {
    Reading.checkTarget(this::failure, target, height, cols);
    return Reading.interruptibly(
        this::failure,
        () -> Native.readRows(cursor, firstRow, target, reading.threads(), reading.listener()));
  }

  void readAuto(Optional<Integer> mostEntries, SparseReader reader) throws H5Exception {
    Native.readAuto(handle, mostEntries, reading.threads(), reader);
  }

  Lines readLines(boolean byColumns, boolean asFloats, int limit) throws H5Exception {
    return Reading.interruptibly(
        this::failure,
        () ->
            Native.readLines(
                handle, byColumns, asFloats, limit, reading.threads(), reading.listener()));
  }

  Lines readLines(Handle cursor, long first, long rows, boolean asFloats, int limit)
      throws H5Exception {
    return Reading.interruptibly(
        this::failure,
        () ->
            Native.readBlockLines(
                cursor, first, rows, asFloats, limit, reading.threads(), reading.listener()));
  }

  /** A native call that reads a matrix, to write it. */
  interface Writing {
    void run(Handle matrix, int threads, ProgressListener listener) throws H5Exception;
  }

  void readBy(Writing writing) throws H5Exception {
    Reading.interruptibly(
        this::failure,
        () -> {
          writing.run(handle, reading.threads(), reading.listener());
          return null;
        });
  }

  H5Exception failure(Kind kind, String cause) throws H5Exception {
    return new H5Exception(kind, handle.file() + ": " + path() + ": " + cause);
  }

  private <T> T readLabels(Reading.Call<T> read) throws H5Exception {
    return Heap.within(this::failure, "ask a slice", read);
  }

  private H5Matrix derive(Wire.OpenedMatrix opened) {
    return new H5Matrix(opened, reading);
  }
}
