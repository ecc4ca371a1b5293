package io.h5matrix;

import io.h5matrix.Wire.WriteSetting;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * How a dataset is stored. The default is contiguous and uncompressed; a filter, a chunk shape or a
 * maximum shape makes it chunked. Of several compressions the last counts. Options are immutable:
 * each method returns new ones.
 *
 * <pre>{@code
 * WriteOptions.defaults().shuffle().gzip(4)
 * }</pre>
 */
public final class WriteOptions {
  private static final WriteOptions DEFAULTS = new WriteOptions(List.of());

  final List<WriteSetting> settings;

  private WriteOptions(List<WriteSetting> settings) {
    this.settings = settings;
  }

  /** {@return the options for contiguous, uncompressed storage} */
  public static WriteOptions defaults() {
    return DEFAULTS;
  }

  /**
   * Compresses with deflate, which every HDF5 reader has.
   *
   * @param level from 0 (none) to 9 (smallest and slowest)
   * @return the new options
   * @throws IllegalArgumentException if there is no such level
   */
  public WriteOptions gzip(int level) {
    if (level < 0 || level > 9) {
      throw new IllegalArgumentException("the gzip level must be from 0 to 9, but is " + level);
    }
    return with(new WriteSetting.Gzip(level));
  }

  /**
   * Compresses with LZ4, which is the fastest. libhdf5 needs a plug-in to read it.
   *
   * @return the new options
   */
  public WriteOptions lz4() {
    return with(new WriteSetting.Lz4());
  }

  /**
   * Compresses with Zstandard. libhdf5 needs a plug-in to read it.
   *
   * @param level from 1 to 22 (smallest and slowest)
   * @return the new options
   * @throws IllegalArgumentException if there is no such level
   */
  public WriteOptions zstd(int level) {
    if (level < 1 || level > 22) {
      throw new IllegalArgumentException("the zstd level must be from 1 to 22, but is " + level);
    }
    return with(new WriteSetting.Zstd(level));
  }

  /**
   * Groups the bytes of the elements by significance before compressing, which often helps.
   *
   * @return the new options
   */
  public WriteOptions shuffle() {
    return with(new WriteSetting.Shuffle());
  }

  /**
   * Adds a checksum to each chunk, which readers verify.
   *
   * @return the new options
   */
  public WriteOptions fletcher32() {
    return with(new WriteSetting.Fletcher32());
  }

  /**
   * Sets the shape of a chunk. By default the writer chooses one.
   *
   * @param shape one extent for each axis of the dataset
   * @return the new options
   * @throws IllegalArgumentException if an extent is not positive
   */
  public WriteOptions chunks(long... shape) {
    long[] extents = shape.clone();
    for (long extent : extents) {
      if (extent < 1) {
        throw new IllegalArgumentException("a chunk cannot have the extent " + extent);
      }
    }
    return with(new WriteSetting.Chunks(extents));
  }

  /**
   * Lets other programs extend the dataset.
   *
   * @param shape for each axis, the extent to which it may grow, or {@link H5Dataset#UNLIMITED}
   * @return the new options
   * @throws IllegalArgumentException if an extent is negative otherwise
   */
  public WriteOptions maxShape(long... shape) {
    List<Optional<Long>> limits = new ArrayList<>();
    for (long extent : shape) {
      if (extent < H5Dataset.UNLIMITED) {
        throw new IllegalArgumentException("an axis cannot have the maximum extent " + extent);
      }
      limits.add(extent == H5Dataset.UNLIMITED ? Optional.empty() : Optional.of(extent));
    }
    return with(new WriteSetting.MaxShape(limits));
  }

  /**
   * Stores the cells as another type. A value that it cannot hold fails the write, as it would fail
   * a read into that type.
   *
   * @param type the type in the file
   * @return the new options
   */
  public WriteOptions storedAs(ElementType type) {
    return with(new WriteSetting.StoredAs(Objects.requireNonNull(type)));
  }

  /**
   * Stores an {@link H5Matrix} in {@linkplain H5Matrix#elementType its own type} in place of
   * doubles, and keeps {@link #pack} from choosing a narrower one. Float16 and bfloat16 stay so,
   * unless they are written sparse. A type that is named by {@link #storedAs} comes first.
   *
   * @return the new options
   */
  public WriteOptions keepType() {
    return with(new WriteSetting.KeepType());
  }

  /**
   * Stores the names of an {@link H5Matrix}'s rows and columns, where it has any. A dataset {@code
   * X} gets them as the dimension scales {@code X_row_names} and {@code X_col_names}, and a sparse
   * group as its members {@code row_names} and {@code col_names}.
   *
   * @return the new options
   */
  public WriteOptions keepNames() {
    return with(new WriteSetting.KeepNames());
  }

  /**
   * As {@link #storedAs}, for a numeric type that memory does not hold, such as {@link
   * Datatype#float16}, a big-endian number or an enum. Of the two, the last counts.
   *
   * @param datatype the type in the file
   * @return the new options
   */
  public WriteOptions datatype(Datatype datatype) {
    return with(new WriteSetting.StoredAsType(Objects.requireNonNull(datatype)));
  }

  /**
   * Sets what elements read as that are never written: the tiles that are left out, and the rows by
   * which another program enlarges the dataset. The default is zero. It does not apply to a sparse
   * group, and packing then keeps the type and the chunks of zeros.
   *
   * @param value one element of the dataset's type
   * @return the new options
   */
  public WriteOptions fillValue(Value value) {
    return with(new WriteSetting.FillValue(Objects.requireNonNull(value)));
  }

  /**
   * Stores a matrix as a group of CSR or CSC arrays, as AnnData does. The options for filters and
   * the type apply to those arrays, and the shape of chunks does not. A CSR group can always be
   * extended; a maximum shape gives it the chunks and the pointers that suit that many rows.
   *
   * @return the new options
   */
  public WriteOptions sparse() {
    return with(new WriteSetting.Sparse());
  }

  /**
   * Makes the dataset small in ways that lose nothing and need no plug-in: the narrowest type that
   * holds every value exactly, no chunks of only zeros, and deflate, with shuffle where a sample
   * shows that it helps.
   *
   * <p>Other programs see the narrower type, and their arithmetic may overflow in it. netCDF4 masks
   * 65535 in uint16, and R's rhdf5 reads uint8 as raw bytes. A {@link RowWriter} or {@link
   * TileWriter} does not see all values in advance, so it keeps their type.
   *
   * @return the new options
   */
  public WriteOptions pack() {
    return with(new WriteSetting.Pack());
  }

  /**
   * Limits the threads of the write, which otherwise uses all cores.
   *
   * @param count the most threads, the caller's included
   * @return the new options
   * @throws IllegalArgumentException if the count is not positive
   */
  public WriteOptions threads(int count) {
    Reading.requirePositive(count, "the number of threads");
    return with(new WriteSetting.Threads(count));
  }

  /**
   * Lets the dataset replace any object at its path, so that a job can be run again.
   *
   * @return the new options
   */
  public WriteOptions replace() {
    return with(new WriteSetting.Replace());
  }

  private WriteOptions with(WriteSetting setting) {
    return new WriteOptions(Settings.replacing(settings, setting));
  }
}
