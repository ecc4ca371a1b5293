package io.h5matrix.hadoop.internal;

import io.h5matrix.WriteOptions;
import java.util.Locale;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * How to store a matrix, parsed from Spark's options or SystemDS's system properties.
 *
 * @param options every setting except {@code sync}
 * @param filtered whether the data is compressed or shuffled
 * @param pack whether it is packed
 * @param sparse whether it is stored as CSR
 * @param sync whether to wait for the disk
 */
public record StorageSettings(
    WriteOptions options, boolean filtered, boolean pack, boolean sparse, boolean sync) {
  private static final Pattern COMPRESSION =
      Pattern.compile("none|lz4|(gzip|zstd)(?::(\\d{1,2}))?");

  /**
   * Looks up {@code compression}, {@code shuffle}, {@code pack}, {@code sparse} and {@code sync}.
   */
  public static StorageSettings parse(String prefix, UnaryOperator<String> settings) {
    WriteOptions options = compression(prefix + "compression", settings);
    options = isOn(prefix + "shuffle", settings) ? options.shuffle() : options;
    boolean filtered = options != WriteOptions.defaults();
    boolean pack = isOn(prefix + "pack", settings);
    boolean sparse = isOn(prefix + "sparse", settings);
    options = pack ? options.pack() : options;
    options = sparse ? options.sparse() : options;
    return new StorageSettings(options, filtered, pack, sparse, isOn(prefix + "sync", settings));
  }

  /** Whether the data is one contiguous run of doubles. */
  public boolean isPlain() {
    return !filtered && !pack && !sparse;
  }

  private static String lookUp(String name, UnaryOperator<String> settings, String absent) {
    String value = settings.apply(name);
    return value == null ? absent : value.strip().toLowerCase(Locale.ROOT);
  }

  private static WriteOptions compression(String name, UnaryOperator<String> settings) {
    String value = lookUp(name, settings, "none");
    Matcher found = COMPRESSION.matcher(value);
    if (!found.matches()) {
      throw new IllegalArgumentException(
          name
              + " is \""
              + value
              + "\", but must be none, gzip, gzip:LEVEL, lz4, zstd or zstd:LEVEL");
    }
    WriteOptions plain = WriteOptions.defaults();
    if (found.group(1) == null) {
      return value.equals("lz4") ? plain.lz4() : plain;
    }
    boolean gzip = found.group(1).equals("gzip");
    int level = found.group(2) != null ? Integer.parseInt(found.group(2)) : gzip ? 4 : 3;
    try {
      return gzip ? plain.gzip(level) : plain.zstd(level);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(name + ": " + e.getMessage(), e);
    }
  }

  public static boolean isOn(String name, UnaryOperator<String> settings) {
    String value = lookUp(name, settings, "false");
    if (!value.equals("true") && !value.equals("false")) {
      throw new IllegalArgumentException(name + " is \"" + value + "\", but must be true or false");
    }
    return value.equals("true");
  }
}
