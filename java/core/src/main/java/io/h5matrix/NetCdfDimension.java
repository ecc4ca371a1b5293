package io.h5matrix;

/** A dimension of a {@link NetCdfVariable}. */
public final class NetCdfDimension {
  private final Wire.NetCdfDimension found;

  NetCdfDimension(Wire.NetCdfDimension found) {
    this.found = found;
  }

  /**
   * {@return its name without the path of its group, or {@code phony_dim_} and the axis's number
   * for an axis that has no dimension}
   */
  public String name() {
    return found.name();
  }

  /** {@return how many of its indices the variable has, or what is selected of it} */
  public long length() {
    return found.length();
  }

  /** {@return whether it can grow} */
  public boolean isUnlimited() {
    return found.isUnlimited();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof NetCdfDimension it && found.equals(it.found);
  }

  @Override
  public int hashCode() {
    return found.hashCode();
  }

  @Override
  public String toString() {
    return found.toString();
  }
}
