package io.h5matrix.spark.internal.records;

import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;

/** Which columns have a null, and which of their choices of type fail to hold a value. */
final class Survey {
  /** One for nulls, and one for each choice. */
  private static final int BITS_PER_COLUMN = 1 + FieldPlan.MAX_CHOICES;

  private final BitSet found = new BitSet();

  /** Merges what the tasks found. */
  Survey(List<long[]> parts) {
    parts.forEach(part -> found.or(BitSet.valueOf(part)));
  }

  static long[] of(List<FieldPlan> fields, Iterator<InternalRow> rows) {
    int[] ordinals = fields.stream().mapToInt(FieldPlan::ordinal).toArray();
    FieldEncoder[][] encoders =
        fields.stream().map(Survey::encoders).toArray(FieldEncoder[][]::new);
    var found = new BitSet();
    while (rows.hasNext()) {
      InternalRow row = rows.next();
      for (int column = 0; column < ordinals.length; column++) {
        if (row.isNullAt(ordinals[column])) {
          found.set(column * BITS_PER_COLUMN);
          continue;
        }
        for (int choice = 0; choice < encoders[column].length; choice++) {
          if (!encoders[column][choice].holds(row)) {
            found.set(column * BITS_PER_COLUMN + 1 + choice);
          }
        }
      }
    }
    return found.toLongArray();
  }

  private static FieldEncoder[] encoders(FieldPlan field) {
    return field.choices().stream()
        .map(type -> new FieldEncoder(field, type))
        .toArray(FieldEncoder[]::new);
  }

  boolean hasNull(int column) {
    return found.get(column * BITS_PER_COLUMN);
  }

  boolean holdsAll(int column, int choice) {
    return !found.get(column * BITS_PER_COLUMN + 1 + choice);
  }
}
