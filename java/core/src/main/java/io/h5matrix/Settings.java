package io.h5matrix;

import java.util.ArrayList;
import java.util.List;

/** Options are immutable lists of settings, which the native library applies in order. */
final class Settings {
  private Settings() {}

  /** Gives a new list that ends with the setting, and has no earlier one of its class. */
  static <S> List<S> replacing(List<S> settings, S setting) {
    List<S> others = new ArrayList<>(settings.size());
    for (S other : settings) {
      if (other.getClass() != setting.getClass()) {
        others.add(other);
      }
    }
    return adding(others, setting);
  }

  /** Gives a new list that has the item after the others. */
  static <S> List<S> adding(List<S> items, S item) {
    List<S> all = new ArrayList<>(items);
    all.add(item);
    return List.copyOf(all);
  }
}
