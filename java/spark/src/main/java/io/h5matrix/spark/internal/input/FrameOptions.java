package io.h5matrix.spark.internal.input;

import io.h5matrix.ElementType;
import io.h5matrix.spark.internal.FrameLayout;
import io.h5matrix.spark.internal.Options;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Locale;
import java.util.stream.Collectors;

/**
 * The options that give a frame its columns and their types.
 *
 * @param type that of a matrix's cells; null for the stored one
 */
public record FrameOptions(FrameLayout layout, ElementType type, boolean asVector, Times times)
    implements Serializable {
  /** It is not called {@code type}, since programs give a read the options of their write. */
  public static final String ELEMENT_TYPE = "elementType";

  /** How dates and durations become Spark's, which count microseconds. */
  public enum Times {
    EXACT,
    TRUNCATE,
    TICKS
  }

  static FrameOptions of(Options options) {
    FrameLayout layout = FrameLayout.of(options);
    ElementType type = typeOf(options, layout == FrameLayout.COLUMNS ? "stored" : "float64");
    boolean asVector = options.isOn("vector");
    if (asVector && layout == FrameLayout.COLUMNS) {
      throw new IllegalArgumentException("give either vector or layout=columns, not both");
    }
    if (asVector && type != ElementType.FLOAT64) {
      throw options.invalid(ELEMENT_TYPE, "float64, since MLlib's vectors hold doubles");
    }
    return new FrameOptions(layout, type, asVector, options.choice("times", Times.EXACT));
  }

  private static ElementType typeOf(Options options, String absent) {
    String name = options.all().getOrDefault(ELEMENT_TYPE, absent).strip().toUpperCase(Locale.ROOT);
    try {
      return name.equals("STORED") ? null : ElementType.valueOf(name);
    } catch (IllegalArgumentException e) {
      String names =
          Arrays.stream(ElementType.values()).map(Enum::name).collect(Collectors.joining(", "));
      throw options.invalid(ELEMENT_TYPE, "stored or one of " + names.toLowerCase(Locale.ROOT));
    }
  }
}
