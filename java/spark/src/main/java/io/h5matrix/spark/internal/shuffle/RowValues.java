package io.h5matrix.spark.internal.shuffle;

import io.h5matrix.spark.internal.FrameSchema;
import io.h5matrix.spark.internal.output.OutputOptions;
import java.util.Set;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.UserDefinedType;

/**
 * One row of a frame that is written.
 *
 * @param indices the column of each number, or null if there is a number for each column
 */
record RowValues(long row, int length, int[] indices, Numbers numbers) {
  private static final Set<String> VECTORS =
      Set.of("org.apache.spark.ml.linalg.Vector", "org.apache.spark.mllib.linalg.Vector");

  static boolean isVector(DataType type) {
    return type instanceof UserDefinedType<?> own && VECTORS.contains(own.userClass().getName());
  }

  /** Converts a Spark row that holds a long, and an array of numbers or a vector. */
  static RowValues of(InternalRow fields, boolean isVector, NumberConverter converter) {
    OutputOptions output = converter.output();
    if (fields.isNullAt(0)) {
      throw output.invalid("a row number is null");
    }
    long row = fields.getLong(0);
    if (fields.isNullAt(1)) {
      throw output.invalid("the values of row %d are null", row);
    }
    if (isVector) {
      InternalRow vector = fields.getStruct(1, 4);
      Numbers numbers = converter.convert(vector.getArray(FrameSchema.VECTOR_NUMBERS), row);
      if (vector.getByte(FrameSchema.VECTOR_KIND) == 1) {
        return new RowValues(row, numbers.length(), null, numbers);
      }
      int[] indices = vector.getArray(FrameSchema.VECTOR_INDICES).toIntArray();
      return new RowValues(row, vector.getInt(FrameSchema.VECTOR_SIZE), indices, numbers);
    }
    ArrayData array = fields.getArray(1);
    for (int col = 0; col < array.numElements(); col++) {
      if (array.isNullAt(col)) {
        throw output.invalid("row %d has a null in column %d; HDF5 has NaN, but no null", row, col);
      }
    }
    return new RowValues(row, array.numElements(), null, converter.convert(array, row));
  }

  int nonZeros() {
    int count = 0;
    for (int at = 0; at < numbers.length(); at++) {
      count += numbers.isZero(at) ? 0 : 1;
    }
    return count;
  }

  RowValues withoutZeros() {
    int[] columns = new int[nonZeros()];
    Numbers kept = numbers.resized(columns.length);
    for (int from = 0, to = 0; to < columns.length; from++) {
      if (!numbers.isZero(from)) {
        columns[to] = indices == null ? from : indices[from];
        kept.setBits(to++, numbers.bits(from));
      }
    }
    return new RowValues(row, length, columns, kept);
  }
}
