package io.h5matrix.spark.internal.records;

import io.h5matrix.Column;
import io.h5matrix.spark.internal.output.OutputOptions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;

/** Collects one column of a block, and then of the next. */
final class ColumnBuilder {
  private static final int STRING_OBJECT_BYTES = 48;

  private final FieldPlan field;
  private final FieldEncoder encoder;
  private final boolean isText;
  private final OutputOptions output;
  private long[] bits = new long[16];
  private List<String> texts = new ArrayList<>();
  private BitSet missing = new BitSet();
  private int rows;

  ColumnBuilder(FieldPlan field, OutputOptions output) {
    this.field = field;
    this.output = output;
    encoder = new FieldEncoder(field, field.type());
    isText = FieldEncoder.isText(field.type());
  }

  /** Returns roughly the memory that the value takes. */
  long add(InternalRow row) {
    boolean isNull = row.isNullAt(field.ordinal());
    if (isNull ? !field.type().hasMask() : !encoder.holds(row)) {
      throw refusal("had other values when the frame was evaluated again; cache the frame first");
    }
    int at = rows++;
    if (isNull) {
      missing.set(at);
    }
    if (isText) {
      texts.add(isNull ? "" : checked(encoder.text(row)));
      return STRING_OBJECT_BYTES + texts.get(at).length();
    }
    if (at == bits.length) {
      bits = Arrays.copyOf(bits, 2 * at);
    }
    bits[at] = isNull ? 0 : encoder.bits(row);
    return Long.BYTES;
  }

  private String checked(String text) {
    if (text == null) {
      throw refusal("has a string that is not UTF-8; decode it, or encode it with base64");
    }
    if (text.indexOf('\0') >= 0) {
      throw refusal("has a string with a zero byte, at which HDF5 would end it; replace that byte");
    }
    return text;
  }

  private IllegalArgumentException refusal(String cause) {
    return output.invalid("column \"%s\" %s", field.name(), cause);
  }

  /** Gives the rows since the last call. */
  Column take() {
    Optional<BitSet> mask = field.type().hasMask() ? Optional.of(missing) : Optional.empty();
    Column column =
        isText
            ? new Column.OfStrings(texts, mask)
            : encoder.column(Arrays.copyOf(bits, rows), mask);
    texts = new ArrayList<>();
    missing = new BitSet();
    rows = 0;
    return column;
  }
}
