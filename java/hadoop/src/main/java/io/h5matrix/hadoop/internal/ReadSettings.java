package io.h5matrix.hadoop.internal;

import io.h5matrix.Convention;
import io.h5matrix.OpenOptions;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.UnaryOperator;

/**
 * How to open the files that are read, parsed from Spark's options or SystemDS's system properties.
 *
 * @param convention null if none is named
 */
public record ReadSettings(Convention convention, boolean fillsMissingSources)
    implements Serializable {
  public static final String CONVENTION = "convention";
  public static final String FILL_MISSING_SOURCES = "fillMissingSources";
  public static final List<String> NAMES = List.of(CONVENTION, FILL_MISSING_SOURCES);

  /** Looks up each of {@link #NAMES}, after the prefix. */
  public static ReadSettings parse(String prefix, UnaryOperator<String> settings) {
    String named = settings.apply(prefix + CONVENTION);
    return new ReadSettings(
        named == null ? null : convention(prefix + CONVENTION, named),
        StorageSettings.isOn(prefix + FILL_MISSING_SOURCES, settings));
  }

  private static Convention convention(String setting, String value) {
    List<String> names = Arrays.stream(Convention.values()).map(ReadSettings::nameOf).toList();
    int found = names.indexOf(value.strip().toLowerCase(Locale.ROOT));
    if (found < 0) {
      throw new IllegalArgumentException(
          "%s is \"%s\", but must be one of %s"
              .formatted(setting, value, String.join(", ", names)));
    }
    return Convention.values()[found];
  }

  /** The name that the command takes too. */
  private static String nameOf(Convention convention) {
    return switch (convention) {
      case TEN_X -> "10x";
      case SEURAT -> "h5seurat";
      default -> convention.name().toLowerCase(Locale.ROOT).replace('_', '-');
    };
  }

  public OpenOptions options() {
    OpenOptions options = OpenOptions.defaults();
    options = convention == null ? options : options.convention(convention);
    return fillsMissingSources ? options.fillMissingSources() : options;
  }
}
