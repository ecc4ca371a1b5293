package io.h5matrix.spark.internal;

import io.h5matrix.hadoop.internal.ReadSettings;
import io.h5matrix.hadoop.internal.StorageSettings;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.network.util.JavaUtils;

/** The options of a read or a write. Their names are case-insensitive. */
public record Options(Map<String, String> all) implements Serializable {
  public Options {
    Map<String, String> given = all;
    all = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    all.putAll(given);
    all.values().removeIf(value -> value == null);
  }

  public static Options of(scala.collection.immutable.Map<String, String> parameters) {
    Map<String, String> all = new TreeMap<>();
    for (var entries = parameters.iterator(); entries.hasNext(); ) {
      var entry = entries.next();
      all.put(entry._1(), entry._2());
    }
    return new Options(all);
  }

  /** Returns null if the option is not set. */
  public String get(String name) {
    return all.get(name);
  }

  /** A null value removes the option. */
  public Options with(String name, String value) {
    Map<String, String> changed = new Options(all).all;
    changed.put(name, value);
    return new Options(changed);
  }

  public Options without(String name) {
    return with(name, null);
  }

  public Options withDefault(String name, String value) {
    return get(name) == null ? with(name, value) : this;
  }

  /** As with Spark's file sources, a query may add options to a table but not change any. */
  public Options withThoseOf(Options query, String table) {
    Map<String, String> joined = new Options(all).all;
    query.all.forEach(
        (name, value) -> {
          String own = joined.putIfAbsent(name, value);
          if (own != null && !own.equals(value)) {
            throw new IllegalArgumentException(
                "%s: the table has the option %s=%s, so a query cannot set it to %s"
                    .formatted(table, name, own, value));
          }
        });
    return new Options(joined);
  }

  public boolean isOn(String name) {
    return StorageSettings.isOn(name, this::get);
  }

  public ReadSettings readSettings() {
    if (get(ReadSettings.CONVENTION) != null && isOn("raw")) {
      throw new IllegalArgumentException("give either raw or convention, not both");
    }
    return ReadSettings.parse("", this::get);
  }

  /** Splits the value at commas. */
  public List<String> list(String name) {
    String value = all.getOrDefault(name, "");
    return value.isBlank()
        ? List.of()
        : Arrays.stream(value.split(",", -1)).map(String::strip).toList();
  }

  /** The constant that the value names, in any case. */
  public <E extends Enum<E>> E choice(String name, E absent) {
    List<E> choices = List.of(absent.getDeclaringClass().getEnumConstants());
    String value = all.getOrDefault(name, absent.name()).strip();
    List<String> names = choices.stream().map(it -> it.name().toLowerCase(Locale.ROOT)).toList();
    int found = names.indexOf(value.toLowerCase(Locale.ROOT));
    if (found < 0) {
      throw invalid(name, "one of " + String.join(", ", names));
    }
    return choices.get(found);
  }

  /** The default is one thread, because Spark already runs a task on every core. */
  public int threads() {
    String value = all.getOrDefault("threads", "1").strip();
    if (!value.matches("[1-9]\\d{0,5}")) {
      throw invalid("threads", "a whole number above zero");
    }
    return Integer.parseInt(value);
  }

  public long bytes(String name, long absent) {
    long bytes;
    try {
      bytes = get(name) == null ? absent : JavaUtils.byteStringAsBytes(get(name));
    } catch (IllegalArgumentException e) {
      bytes = 0;
    }
    if (bytes < 1 || bytes > 1 << 30) {
      throw invalid(name, "a size from 1 to 1g, such as 512k");
    }
    return bytes;
  }

  public IllegalArgumentException invalid(String name, String wanted) {
    return new IllegalArgumentException(name + " is \"" + get(name) + "\", but must be " + wanted);
  }
}
