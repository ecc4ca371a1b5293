package io.h5matrix;

/** A sign that values follow a convention of which the file has no marks. */
public final class Suspicion {
  private final Wire.Suspicion found;

  Suspicion(Wire.Suspicion found) {
    this.found = found;
  }

  /** {@return the one to {@linkplain OpenOptions#convention name} if the suspicion is right} */
  public Convention convention() {
    return found.convention();
  }

  /** {@return what was seen, for people} */
  public String reason() {
    return found.reason();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Suspicion it && found.equals(it.found);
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
