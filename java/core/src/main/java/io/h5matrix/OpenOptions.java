package io.h5matrix;

import io.h5matrix.Wire.OpenSetting;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Objects;

/**
 * Limits what a file can make the reader do: which other files it opens, and how much it allocates
 * and decodes. They also say what the file leaves open, such as its convention, and how a web
 * server is asked. Options are immutable: each method returns new ones.
 *
 * <pre>{@code
 * H5File file = H5File.open(path, OpenOptions.defaults().maxChunkBytes(64 << 20));
 * }</pre>
 *
 * <p>The default limits are higher than real files need. A read that exceeds one fails with {@link
 * H5Exception.Kind#TOO_LARGE}, and the rest of the file stays readable. A system property with the
 * method's name, such as {@code h5matrix.maxChunkBytes}, changes a limit's default, also for files
 * that an engine such as Spark opens.
 */
public final class OpenOptions {
  private enum Limit {
    TYPE_DEPTH("h5matrix.maxTypeDepth"),
    RANK("h5matrix.maxRank"),
    CHUNK_BYTES("h5matrix.maxChunkBytes"),
    EXPANSION("h5matrix.maxExpansion"),
    METADATA_BYTES("h5matrix.maxMetadataBytes");

    final String property;

    Limit(String property) {
      this.property = property;
    }

    OpenSetting setting(long value) {
      return switch (this) {
        case TYPE_DEPTH -> new OpenSetting.MaxTypeDepth(value);
        case RANK -> new OpenSetting.MaxRank(value);
        case CHUNK_BYTES -> new OpenSetting.MaxChunkBytes(value);
        case EXPANSION -> new OpenSetting.MaxExpansion(value);
        case METADATA_BYTES -> new OpenSetting.MaxMetadataBytes(value);
      };
    }
  }

  private static final OpenOptions DEFAULTS =
      new OpenOptions(List.of(), new EnumMap<>(Limit.class), List.of(), HttpOptions.DEFAULTS);

  private final List<Path> allowed;
  private final EnumMap<Limit, Long> limits;
  private final List<OpenSetting> others;
  private final HttpOptions http;

  private OpenOptions(
      List<Path> allowed, EnumMap<Limit, Long> limits, List<OpenSetting> others, HttpOptions http) {
    this.others = others;
    this.http = http;
    this.allowed = allowed;
    this.limits = limits;
  }

  /** {@return the usual limits, under which a file leads only to others in its own folder} */
  public static OpenOptions defaults() {
    return DEFAULTS;
  }

  /**
   * Lets external links, external storage and virtual datasets lead into a folder and those below
   * it. By default they are followed only within the file's own folder, so that an untrusted file
   * cannot expose other files.
   *
   * @param folder a folder of the file's own file system; for a URL or a source, an absolute path
   *     on the same server or in the same store, such as {@code Path.of("/data/raw")}
   * @return the new options
   */
  public OpenOptions allowFolder(Path folder) {
    return new OpenOptions(
        Settings.adding(allowed, Objects.requireNonNull(folder)), limits, others, http);
  }

  /**
   * Names the ecosystem whose rules hold where the file does not say who wrote it. This also holds
   * in the files that links lead to. Marks in the file come first.
   *
   * <p>{@link Convention#R}, {@link Convention#NETCDF}, {@link Convention#MATLAB} and {@link
   * Convention#OCTAVE} have rules for datasets without marks. With another ecosystem's name, such a
   * dataset is refused as a matrix or a table.
   *
   * @param convention what {@link Summary#suspicion} suggests, for example
   * @return the new options
   */
  public OpenOptions convention(Convention convention) {
    return with(new OpenSetting.NamedConvention(Objects.requireNonNull(convention)));
  }

  /**
   * Reads a virtual dataset's fill value where the file or the dataset of a source does not exist,
   * as libhdf5 does, with a warning that names the source. Without this, such a read fails. A
   * source that is damaged, forbidden or out of reach is an error either way.
   *
   * @return the new options
   */
  public OpenOptions fillMissingSources() {
    return with(new OpenSetting.FillMissingSources());
  }

  /**
   * Limits how deeply types may nest in each other.
   *
   * @param depth 32 by default; more than 64 counts as 64, to protect the stack
   * @return the new options
   */
  public OpenOptions maxTypeDepth(int depth) {
    return with(Limit.TYPE_DEPTH, depth);
  }

  /**
   * Limits the axes of a dataset, an attribute or an array type.
   *
   * @param rank 32 by default, which is all that libhdf5 writes
   * @return the new options
   */
  public OpenOptions maxRank(int rank) {
    return with(Limit.RANK, rank);
  }

  /**
   * Limits the decoded size of a chunk that is passed through filters.
   *
   * @param bytes 4 GiB by default
   * @return the new options
   */
  public OpenOptions maxChunkBytes(long bytes) {
    return with(Limit.CHUNK_BYTES, bytes);
  }

  /**
   * Limits the bytes that one read may decode, as a multiple of the file's size. Even a small file
   * may decode 256 MiB. Cells that were never written may always fill the memory, or 1 TiB if they
   * are read in blocks.
   *
   * @param times 100,000 by default
   * @return the new options
   */
  public OpenOptions maxExpansion(long times) {
    return with(Limit.EXPANSION, times);
  }

  /**
   * Limits a single piece of metadata, such as an attribute or a heap. A listing, a walk or a
   * {@link Value} may take this much native memory, or 128 times the file's size if that is more.
   *
   * @param bytes 1 GiB by default
   * @return the new options
   */
  public OpenOptions maxMetadataBytes(long bytes) {
    return with(Limit.METADATA_BYTES, bytes);
  }

  /**
   * Sends a header with every request for a {@linkplain H5File#open(java.net.URI) URL}, in place of
   * an earlier one of that name. It does not follow a redirect to another scheme, host or port, and
   * appears in no message.
   *
   * @param name such as {@code Authorization}
   * @param value printable ASCII
   * @return the new options
   * @throws IllegalArgumentException if the header is invalid, or is one that h5matrix sets, such
   *     as {@code Range}
   */
  public OpenOptions header(String name, String value) {
    return new OpenOptions(allowed, limits, others, http.withHeader(name, value));
  }

  /**
   * Limits how long a web server may be silent: while connecting, before its reply, or in the
   * middle of it. A request that times out is sent once more, unless {@link #retries} is 0.
   *
   * @param timeout 20 seconds by default
   * @return the new options
   * @throws IllegalArgumentException if it is not positive
   */
  public OpenOptions timeout(Duration timeout) {
    return new OpenOptions(allowed, limits, others, http.withTimeout(timeout));
  }

  /**
   * Sets how often a request to a web server is sent again after a failure that may pass, such as
   * the status 429 or 503, or a broken connection. The waits start at 0.1 seconds and double.
   *
   * @param count 5 by default
   * @return the new options
   * @throws IllegalArgumentException if it is negative
   */
  public OpenOptions retries(int count) {
    return new OpenOptions(allowed, limits, others, http.withRetries(count));
  }

  HttpOptions http() {
    return http;
  }

  private OpenOptions with(OpenSetting setting) {
    return new OpenOptions(allowed, limits, Settings.replacing(others, setting), http);
  }

  private OpenOptions with(Limit limit, long value) {
    Reading.requirePositive(value, "a limit");
    EnumMap<Limit, Long> changed = limits.clone();
    changed.put(limit, value);
    return new OpenOptions(allowed, changed, others, http);
  }

  /** All but the folders. A limit that no call or system property sets keeps Rust's default. */
  List<OpenSetting> withoutFolders() throws H5Exception {
    List<OpenSetting> settings = new ArrayList<>(others);
    for (Limit limit : Limit.values()) {
      String text = System.getProperty(limit.property);
      if (limits.containsKey(limit)) {
        settings.add(limit.setting(limits.get(limit)));
      } else if (text != null) {
        if (!text.matches("[1-9]\\d{0,17}")) {
          throw new H5Exception(
              H5Exception.Kind.INVALID_ARGUMENT,
              "-D%s must be a positive whole number, but is %s".formatted(limit.property, text));
        }
        settings.add(limit.setting(Long.parseLong(text)));
      }
    }
    return settings;
  }

  /** The settings for a local file. */
  List<OpenSetting> forLocalFile() throws H5Exception {
    List<OpenSetting> settings = withoutFolders();
    for (Path folder : allowed) {
      settings.add(new OpenSetting.AllowFolder(folder));
    }
    return settings;
  }

  /** The settings for a source, whose folders are paths in its store. */
  List<OpenSetting> forSource() throws H5Exception {
    List<OpenSetting> settings = withoutFolders();
    for (Path folder : allowed) {
      boolean isPlainText = folder.getFileSystem() == FileSystems.getDefault();
      String path = isPlainText ? folder.toString() : NioSource.inStore(folder);
      settings.add(new OpenSetting.AllowFolderInStore(path));
    }
    return settings;
  }
}
