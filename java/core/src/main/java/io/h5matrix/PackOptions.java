package io.h5matrix;

import io.h5matrix.Wire.PackSetting;
import java.util.List;

/**
 * How a {@link PackedArray} is built. It holds the same values whatever is set here. Options are
 * immutable: each method returns new ones.
 */
public final class PackOptions {
  private static final PackOptions DEFAULTS = new PackOptions(List.of());

  final List<PackSetting> settings;

  private PackOptions(List<PackSetting> settings) {
    this.settings = settings;
  }

  /** {@return the options with 64 MiB of scratch memory and blocks of up to 65,534 rows} */
  public static PackOptions defaults() {
    return DEFAULTS;
  }

  /**
   * Sets the memory for cells that are read but not yet packed. More gives a wide matrix taller
   * blocks, and so fewer headers.
   *
   * @param bytes the amount, which is not taken from the Java heap
   * @return the new options
   * @throws IllegalArgumentException if it is not positive
   */
  public PackOptions scratchBytes(long bytes) {
    Reading.requirePositive(bytes, "the scratch memory");
    return new PackOptions(Settings.replacing(settings, new PackSetting.ScratchBytes(bytes)));
  }

  /**
   * Sets the most rows in a block. Lower blocks follow drifting values more closely.
   *
   * @param rows the limit, which is cut down to 2<sup>24</sup>
   * @return the new options
   * @throws IllegalArgumentException if it is not positive
   */
  public PackOptions maxBlockRows(long rows) {
    Reading.requirePositive(rows, "the height of a block");
    return new PackOptions(Settings.replacing(settings, new PackSetting.MaxBlockRows(rows)));
  }
}
