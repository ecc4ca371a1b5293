package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntFunction;

/**
 * An array of elements in a file, of any rank and type, as it is stored. Only the {@code read}
 * methods and {@link #values()} fetch values, and all give them flat and in row order.
 *
 * <pre>{@code
 * float[] plane = file.dataset("/cube").readFloats(Slab.all().index(3));
 * List<String> names = file.dataset("/samples").member("name").readStrings();
 * }</pre>
 *
 * <p>Numbers are converted, and reads interrupted, as those of an {@link H5Matrix} are. Elements
 * that are arrays of numbers add their axes to a result, and complex numbers one of length 2.
 *
 * <p>The numbers of a netCDF variable are neither masked nor scaled here. {@link H5File#variable}
 * gives its values.
 */
public final class H5Dataset extends H5Object {
  /** The maximum extent of an axis that may grow without limit. */
  public static final long UNLIMITED = -1;

  /** The least heap that the decoder counts for an element of a list. */
  private static final int LEAST_VALUE_BYTES = 24;

  /** Makes a view of one of the four types of array. */
  private interface Viewer<A> {
    DenseView of(long rows, long cols, A array);
  }

  private final Wire.DatasetDescription description;
  private final Reading reading;

  H5Dataset(Header header, Handle handle, Wire.DatasetDescription description) {
    this(header, handle, description, Reading.DEFAULTS);
  }

  private H5Dataset(
      Header header, Handle handle, Wire.DatasetDescription description, Reading reading) {
    super(header, handle);
    this.description = description;
    this.reading = reading;
  }

  @Override
  public ObjectKind kind() {
    return ObjectKind.DATASET;
  }

  /** {@return the extent of each axis; none for a scalar, or for a null dataset} */
  public long[] shape() {
    return description.shape().clone();
  }

  /** {@return the extent to which each axis may grow, or {@link #UNLIMITED}} */
  public long[] maxShape() {
    return description.maxShape().stream().mapToLong(most -> most.orElse(UNLIMITED)).toArray();
  }

  /** {@return whether the dataset has no shape and no element} */
  public boolean isNull() {
    return description.isNull();
  }

  /** {@return the number of elements} */
  public long elementCount() {
    return description.elementCount();
  }

  /** {@return the type of the elements} */
  public Datatype datatype() {
    return description.datatype();
  }

  /** {@return how the elements are stored} */
  public Layout layout() {
    return description.layout();
  }

  /** {@return the shape of the chunks, if there are any} */
  public Optional<long[]> chunkShape() {
    return description.chunkShape().map(long[]::clone);
  }

  /** {@return the filters that chunks passed through, in the order of writing} */
  public List<Filter> filters() {
    return description.filters();
  }

  /**
   * Measures the storage. For chunks this reads the whole index.
   *
   * @return the bytes that the elements take, after filters
   * @throws H5Exception if the index cannot be read
   */
  public long storedSize() throws H5Exception {
    return Native.storedSize(handle);
  }

  /**
   * Selects one member of a compound dataset.
   *
   * @param name the member's name
   * @return a dataset of the same shape and the member's type
   * @throws H5Exception if there is no such member
   */
  public H5Dataset member(String name) throws H5Exception {
    return ((H5Dataset) Native.member(handle, name)).with(reading);
  }

  /**
   * Gives the stored numbers as a matrix, as {@link H5File#rawMatrix} does.
   *
   * @return the matrix
   * @throws H5Exception if the elements are not numbers
   */
  public H5Matrix asMatrix() throws H5Exception {
    return new H5Matrix(Native.asMatrix(handle), reading);
  }

  /**
   * Limits the threads of each read, which otherwise uses all cores.
   *
   * @param count the most threads, the caller's included
   * @return the same dataset with that limit
   * @throws IllegalArgumentException if the count is not positive
   */
  public H5Dataset threads(int count) {
    return with(reading.withThreads(count));
  }

  /**
   * Sets a listener for the progress of each read of numbers.
   *
   * @param listener receives the progress, and may cancel the read
   * @return the same dataset with that listener
   */
  public H5Dataset progress(ProgressListener listener) {
    return with(reading.withListener(listener));
  }

  /**
   * Gives the shape of the numbers that a read of a slab gives.
   *
   * @param slab the part
   * @return the extent of each axis
   * @throws H5Exception if the slab lies outside the dataset, or the elements are not numbers
   */
  public long[] shapeOf(Slab slab) throws H5Exception {
    return Native.slabShape(handle, slab.axes);
  }

  /**
   * Reads all numbers as doubles.
   *
   * @return the numbers
   * @throws H5Exception if they cannot be read or converted, or do not fit one array
   */
  public double[] readDoubles() throws H5Exception {
    return readDoubles(Slab.all());
  }

  /**
   * Reads a slab as doubles, touching only the chunks that it overlaps.
   *
   * @param slab the part
   * @return the numbers
   * @throws H5Exception as {@link #shapeOf} and {@link #readDoubles()} do
   */
  public double[] readDoubles(Slab slab) throws H5Exception {
    return readArray(slab, double[]::new, Double.BYTES, DenseView::of);
  }

  /**
   * Reads all numbers as floats.
   *
   * @return the numbers
   * @throws H5Exception if they cannot be read or converted, or do not fit one array
   */
  public float[] readFloats() throws H5Exception {
    return readFloats(Slab.all());
  }

  /**
   * Reads a slab as floats, touching only the chunks that it overlaps.
   *
   * @param slab the part
   * @return the numbers
   * @throws H5Exception as {@link #shapeOf} and {@link #readFloats()} do
   */
  public float[] readFloats(Slab slab) throws H5Exception {
    return readArray(slab, float[]::new, Float.BYTES, DenseView::of);
  }

  /**
   * Reads all numbers as ints.
   *
   * @return the numbers
   * @throws H5Exception if they cannot be read or converted, or do not fit one array
   */
  public int[] readInts() throws H5Exception {
    return readInts(Slab.all());
  }

  /**
   * Reads a slab as ints, touching only the chunks that it overlaps.
   *
   * @param slab the part
   * @return the numbers
   * @throws H5Exception as {@link #shapeOf} and {@link #readInts()} do
   */
  public int[] readInts(Slab slab) throws H5Exception {
    return readArray(slab, int[]::new, Integer.BYTES, DenseView::of);
  }

  /**
   * Reads all numbers as longs.
   *
   * @return the numbers
   * @throws H5Exception if they cannot be read or converted, or do not fit one array
   */
  public long[] readLongs() throws H5Exception {
    return readLongs(Slab.all());
  }

  /**
   * Reads a slab as longs, touching only the chunks that it overlaps.
   *
   * @param slab the part
   * @return the numbers
   * @throws H5Exception as {@link #shapeOf} and {@link #readLongs()} do
   */
  public long[] readLongs(Slab slab) throws H5Exception {
    return readArray(slab, long[]::new, Long.BYTES, DenseView::of);
  }

  /**
   * Reads all numbers as signed shorts. For unsigned ones, {@linkplain #readInto read into} an
   * {@linkplain DenseView#unsigned unsigned view}.
   *
   * @return the values, in row order
   * @throws H5Exception if they cannot be read, or one does not fit
   */
  public short[] readShorts() throws H5Exception {
    return readShorts(Slab.all());
  }

  /**
   * Reads a part as signed shorts.
   *
   * @param slab the part
   * @return the values, in row order
   * @throws H5Exception if they cannot be read, or one does not fit
   */
  public short[] readShorts(Slab slab) throws H5Exception {
    return readArray(slab, short[]::new, Short.BYTES, DenseView::of);
  }

  /**
   * Reads all numbers as signed bytes. For unsigned ones, {@linkplain #readInto read into} an
   * {@linkplain DenseView#unsigned unsigned view}.
   *
   * @return the values, in row order
   * @throws H5Exception if they cannot be read, or one does not fit
   */
  public byte[] readBytes() throws H5Exception {
    return readBytes(Slab.all());
  }

  /**
   * Reads a part as signed bytes.
   *
   * @param slab the part
   * @return the values, in row order
   * @throws H5Exception if they cannot be read, or one does not fit
   */
  public byte[] readBytes(Slab slab) throws H5Exception {
    return readArray(slab, byte[]::new, Byte.BYTES, DenseView::of);
  }

  /**
   * Reads a slab as unsigned integers of 64 bits, for use with {@link Long#toUnsignedString(long)}
   * and similar methods. Values from 2<sup>63</sup> on are negative as a {@code long}.
   *
   * @param slab the part, or {@link Slab#all()}
   * @return the bits of the numbers
   * @throws H5Exception as {@link #readLongs(Slab)} does; a negative number cannot be converted
   */
  public long[] readUnsignedLongs(Slab slab) throws H5Exception {
    return readArray(
        slab,
        long[]::new,
        Long.BYTES,
        (rows, cols, longs) -> DenseView.of(rows, cols, longs).unsigned());
  }

  /**
   * Reads a slab into your own array or buffer. After a failure some cells may have been written.
   *
   * @param slab the part
   * @param target a view with one row for each index of the first axis of {@link #shapeOf}, and the
   *     other axes laid along the row
   * @throws H5Exception if the numbers cannot be read or converted, or the view has another shape
   *     or is read-only
   */
  public void readInto(Slab slab, DenseView target) throws H5Exception {
    long[] matrix = rowsAndCols(shapeOf(slab));
    Reading.checkTarget(this::failure, target, matrix[0], matrix[1]);
    readSlab(slab, target, false);
  }

  /**
   * Reads all strings, of fixed or variable length. Bytes that are not UTF-8 become U+FFFD.
   *
   * @return the strings, without their padding
   * @throws H5Exception if the elements are not strings, cannot be read, or do not fit the heap
   */
  public List<String> readStrings() throws H5Exception {
    if (!ValueReader.isString(datatype())) {
      throw failure(Kind.WRONG_TYPE, "the elements are not strings; their type is " + datatype());
    }
    return readList(Value::asString);
  }

  /**
   * Reads all elements, of any type.
   *
   * @return the values
   * @throws H5Exception if they cannot be read, or do not fit the heap
   */
  public List<Value> readValues() throws H5Exception {
    return readList(Function.identity());
  }

  /**
   * Starts a pass over all elements, of any type, for a dataset that need not fit in memory.
   *
   * @return a cursor before the first element
   * @throws H5Exception if the file is closed
   */
  public Values values() throws H5Exception {
    return values(0, elementCount());
  }

  /**
   * Starts a pass over the elements at a range of positions in row order.
   *
   * @param start the first position
   * @param end one past the last
   * @return a cursor before the first element
   * @throws H5Exception if the range is reversed or lies outside the dataset
   */
  public Values values(long start, long end) throws H5Exception {
    if (start < 0 || end < 0) {
      throw failure(Kind.OUT_OF_RANGE, "the index " + Math.min(start, end) + " is negative");
    }
    long id = Native.openValues(handle, start, end, reading.threads());
    return new Values(this, handle.derive(id, "value reader"), end - start);
  }

  /**
   * As {@link #values()}, but text that is not UTF-8 and floats that no double holds are {@link
   * Value.OfOpaque}, with their bytes. Text comes without its padding. {@linkplain
   * H5Writer#writeValues Written} with the same type, these values are the same again.
   *
   * @return a cursor before the first element
   * @throws H5Exception if the file is closed
   */
  public Values exactValues() throws H5Exception {
    long id = Native.openExactValues(handle, reading.threads());
    return new Values(this, handle.derive(id, "value reader"), elementCount());
  }

  private H5Dataset with(Reading changed) {
    return new H5Dataset(header, handle, description, changed);
  }

  private <T> List<T> readList(Function<Value, T> convert) throws H5Exception {
    if (elementCount() > DenseArray.LONGEST_ARRAY) {
      throw failure(
          Kind.TOO_LARGE, elementCount() + " elements exceed a list; go through values()");
    }
    return Heap.within(
        this::failure,
        "go through values()",
        () -> {
          Heap.checkShare(elementCount() * LEAST_VALUE_BYTES);
          List<T> all = new ArrayList<>((int) elementCount());
          try (Values values = values()) {
            while (values.hasNext()) {
              all.add(convert.apply(values.next()));
              Heap.checkShare(values.heapBytes());
            }
          }
          return Collections.unmodifiableList(all);
        });
  }

  private <A> A readArray(Slab slab, IntFunction<A> allocator, int cellBytes, Viewer<A> viewer)
      throws H5Exception {
    long[] shape = shapeOf(slab);
    long[] matrix = rowsAndCols(shape);
    if (matrix[1] > 0 && matrix[0] > DenseArray.LONGEST_ARRAY / matrix[1]) {
      throw failure(
          Kind.TOO_LARGE,
          "the shape " + Arrays.toString(shape) + " exceeds a Java array; read smaller slabs");
    }
    int cells = (int) (matrix[0] * matrix[1]);
    if (!Heap.holds(cells, cellBytes)) {
      throw Heap.isFull(this::failure, "read smaller slabs");
    }
    A array = Heap.within(this::failure, "read smaller slabs", () -> allocator.apply(cells));
    readSlab(slab, viewer.of(matrix[0], matrix[1], array), true);
    return array;
  }

  private long[] rowsAndCols(long[] shape) throws H5Exception {
    try {
      long cols = Arrays.stream(shape).skip(1).reduce(1, Math::multiplyExact);
      return new long[] {shape.length == 0 ? 1 : shape[0], cols};
    } catch (ArithmeticException e) {
      throw failure(Kind.TOO_LARGE, "the shape " + Arrays.toString(shape) + " has too many cells");
    }
  }

  private void readSlab(Slab slab, DenseView target, boolean zeroed) throws H5Exception {
    Reading.interruptibly(
        this::failure,
        () -> {
          Native.readSlab(handle, slab.axes, target, zeroed, reading.threads(), reading.listener());
          return null;
        });
  }
}
