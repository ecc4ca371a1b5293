package io.h5matrix;

import io.h5matrix.Wire.DiffSetting;
import java.util.List;

/**
 * How {@link H5Object#diff} compares. Two finite numbers are equal if {@code |a - b| <= absolute +
 * relative * |b|}, as in NumPy's {@code isclose}. Options are immutable: each method returns new
 * ones.
 */
public final class DiffOptions {
  private static final DiffOptions DEFAULTS = new DiffOptions(List.of(), Reading.DEFAULTS);

  final List<DiffSetting> settings;
  final Reading reading;

  private DiffOptions(List<DiffSetting> settings, Reading reading) {
    this.settings = settings;
    this.reading = reading;
  }

  /** {@return the options under which numbers must be exactly equal, and of the same type} */
  public static DiffOptions defaults() {
    return DEFAULTS;
  }

  /**
   * Lets numbers differ by an amount.
   *
   * @param amount finite and not negative, or the comparison is refused
   * @return the new options
   */
  public DiffOptions absoluteTolerance(double amount) {
    return with(new DiffSetting.AbsoluteTolerance(amount));
  }

  /**
   * Lets numbers differ by a share of the one in the second object.
   *
   * @param share finite and not negative, or the comparison is refused
   * @return the new options
   */
  public DiffOptions relativeTolerance(double share) {
    return with(new DiffSetting.RelativeTolerance(share));
  }

  /** {@return options that compare numbers by value alone, so that a float can equal a double} */
  public DiffOptions ignoreNumberTypes() {
    return with(new DiffSetting.IgnoreNumberTypes());
  }

  /**
   * Limits the threads. The default is all cores.
   *
   * @param count the most threads, the calling one included
   * @return the new options
   * @throws IllegalArgumentException if it is not positive
   */
  public DiffOptions threads(int count) {
    return new DiffOptions(settings, reading.withThreads(count));
  }

  /**
   * Reports the elements that have been compared and their total.
   *
   * @param listener is called on the calling thread, and can cancel
   * @return the new options
   */
  public DiffOptions progress(ProgressListener listener) {
    return new DiffOptions(settings, reading.withListener(listener));
  }

  private DiffOptions with(DiffSetting setting) {
    return new DiffOptions(Settings.replacing(settings, setting), reading);
  }
}
