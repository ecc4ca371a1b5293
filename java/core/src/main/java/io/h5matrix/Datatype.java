package io.h5matrix;

import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * The type of the elements of a dataset or attribute. It prints as in {@code h5ls}, but the same on
 * any machine: {@code 32-bit little-endian integer}. Equality ignores {@link #committedAt}.
 */
public final class Datatype {
  private final long size;
  private final OptionalLong committedAt;
  private final String text;
  private final TypeClass typeClass;

  Datatype(long size, Optional<Long> committedAt, String text, TypeClass typeClass) {
    this.size = size;
    this.committedAt = committedAt.map(OptionalLong::of).orElse(OptionalLong.empty());
    this.text = text;
    this.typeClass = typeClass;
  }

  /** {@return the bytes of one element in the file, without any variable-length content} */
  public long size() {
    return size;
  }

  /** {@return what kind of value this is, with the details of that kind} */
  public TypeClass typeClass() {
    return typeClass;
  }

  /** {@return the address of the {@link H5CommittedType} that this was read from, if any} */
  public OptionalLong committedAt() {
    return committedAt;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Datatype type && size == type.size && typeClass.equals(type.typeClass);
  }

  @Override
  public int hashCode() {
    return Objects.hash(size, typeClass);
  }

  @Override
  public String toString() {
    return text;
  }
}
