package io.h5matrix.bench;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.function.IntToDoubleFunction;
import java.util.zip.CRC32;

/** The size and the checksum of a result. Work that has no result to compare leaves it empty. */
final class Digest {
  private final CRC32 checksum = new CRC32();
  private final ByteBuffer pending = ByteBuffer.allocate(1 << 16).order(ByteOrder.LITTLE_ENDIAN);
  private long bytes;

  /** Adds cells, which count as doubles: a double[], float[] or int[], or an array of those. */
  Digest cells(Object array) {
    if (array instanceof double[] values) {
      return cells(values.length, Double.BYTES, index -> values[index]);
    } else if (array instanceof float[] values) {
      return cells(values.length, Float.BYTES, index -> values[index]);
    } else if (array instanceof int[] values) {
      return cells(values.length, Integer.BYTES, index -> values[index]);
    }
    for (Object part : (Object[]) array) {
      cells(part);
    }
    return this;
  }

  Digest cells(int count, int width, IntToDoubleFunction cell) {
    for (int index = 0; index < count; index++) {
      room().putDouble(cell.applyAsDouble(index));
    }
    bytes += (long) count * width;
    return this;
  }

  /** For a result whose size is not that of its cells. */
  Digest occupying(long bytes) {
    this.bytes = bytes;
    return this;
  }

  Digest csr(Object values, int[] indices, int[] pointers) {
    return cells(values).positions(indices).positions(pointers);
  }

  /** For a result that is all text. */
  Digest lines(Iterable<String> lines) {
    for (String line : lines) {
      byte[] encoded = (line + "\n").getBytes(StandardCharsets.UTF_8);
      checksum.update(encoded);
      bytes += encoded.length;
    }
    return this;
  }

  Digest positions(int[] positions) {
    for (int position : positions) {
      room().putInt(position);
    }
    bytes += (long) positions.length * Integer.BYTES;
    return this;
  }

  private ByteBuffer room() {
    if (pending.remaining() < Double.BYTES) {
      checksum.update(pending.flip());
      pending.clear();
    }
    return pending;
  }

  String answer() {
    checksum.update(pending.flip());
    return bytes == 0 ? "" : "\tbytes=" + bytes + "\tchecksum=" + checksum.getValue();
  }
}
