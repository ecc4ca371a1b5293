package io.h5matrix.spark.internal.shuffle;

import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection$;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.Platform;

/** Collects rows of any schema as bytes: for each its length, and then Spark's own binary form. */
final class RecordBuffer {
  private final StructType schema;
  private UnsafeProjection toBinary;
  private ByteBuffer bytes = RowRuns.wrap(new byte[1 << 10]);

  RecordBuffer(StructType schema) {
    this.schema = schema;
  }

  int size() {
    return bytes.position();
  }

  void add(InternalRow row) {
    UnsafeRow binary = row instanceof UnsafeRow already ? already : converted(row);
    // The length is a long, so that the row's words stay aligned.
    int end = Math.toIntExact((long) size() + Long.BYTES + binary.getSizeInBytes());
    if (end > bytes.capacity()) {
      byte[] larger = Arrays.copyOf(bytes.array(), Math.max(end, 2 * bytes.capacity()));
      bytes = RowRuns.wrap(larger).position(size());
    }
    bytes.putLong(binary.getSizeInBytes());
    binary.writeToMemory(bytes.array(), Platform.BYTE_ARRAY_OFFSET + (long) size());
    bytes.position(end);
  }

  private UnsafeRow converted(InternalRow row) {
    if (toBinary == null) {
      toBinary = UnsafeProjection$.MODULE$.create(schema);
    }
    return toBinary.apply(row);
  }

  /** Returns the bytes, and starts again. */
  byte[] take() {
    byte[] taken = Arrays.copyOf(bytes.array(), size());
    bytes.clear();
    return taken;
  }

  /** Reads a row of what {@link #take} gave, and advances the buffer. */
  static InternalRow next(ByteBuffer records, int fields) {
    int length = (int) records.getLong();
    var row = new UnsafeRow(fields);
    row.pointTo(records.array(), Platform.BYTE_ARRAY_OFFSET + (long) records.position(), length);
    records.position(records.position() + length);
    return row;
  }
}
