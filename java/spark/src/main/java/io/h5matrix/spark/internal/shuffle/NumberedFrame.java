package io.h5matrix.spark.internal.shuffle;

import static io.h5matrix.spark.internal.FrameSchema.ROW;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.lit;

import io.h5matrix.spark.internal.FrameSchema;
import io.h5matrix.spark.internal.output.OutputOptions;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Sample;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;

/**
 * A frame whose first column, {@code row}, says where each row goes in the output. The rows keep
 * the order of the given {@code row}, or else the frame's own.
 *
 * <p>Numbers that are handed out by position hold for only one evaluation, so a frame that needs
 * new ones is {@linkplain PinnedRows pinned}. One that has the right numbers costs nothing extra,
 * since the parts check that each number arrives once.
 */
public final class NumberedFrame implements AutoCloseable {
  private static final String CLOSE_GAPS = "closeGaps";
  private static final List<DataType> INTEGERS =
      List.of(DataTypes.LongType, DataTypes.IntegerType, DataTypes.ShortType, DataTypes.ByteType);

  private final Dataset<Row> frame;
  private final long rows;
  private final boolean isRenumbered;
  private final PinnedRows pinned;

  private NumberedFrame(Dataset<Row> frame, long rows, boolean isRenumbered, PinnedRows pinned) {
    this.frame = frame;
    this.rows = rows;
    this.isRenumbered = isRenumbered;
    this.pinned = pinned;
  }

  /** Pins the frame only if it needs new numbers, or chance decides which it has. */
  public static NumberedFrame of(Dataset<Row> frame, OutputOptions output) {
    if (rowField(frame, output) >= 0) {
      Dataset<Row> numbered = withRowFirst(frame, output);
      Dataset<Row> numbers = numbered.select(col(ROW));
      if (!isRandom(numbers.queryExecution().optimizedPlan())) {
        RowNumbers found = evaluate(numbers, output);
        check(found, output);
        if (found.haveNoGaps()) {
          return new NumberedFrame(numbered, found.count(), false, null);
        }
      }
    }
    return pinned(frame, output);
  }

  /** Evaluates the frame once, so that every pass over the result finds the same rows. */
  public static NumberedFrame pinned(Dataset<Row> frame, OutputOptions output) {
    var pinned = new PinnedRows(withRowFirst(frame, output), output);
    try {
      RowNumbers numbers = pinned.numbers();
      if (rowField(frame, output) < 0) {
        return new NumberedFrame(pinned.frame(true), numbers.count(), true, pinned);
      }
      check(numbers, output);
      if (numbers.haveNoGaps()) {
        return new NumberedFrame(pinned.frame(false), numbers.count(), false, pinned);
      }
      if (!numbers.ascend()) {
        try (PinnedRows unsorted = pinned) {
          pinned = new PinnedRows(unsorted.frame(false).sort(col(ROW)), output);
        }
        check(pinned.numbers(), output);
      }
      warnOfGaps(numbers, output);
      return new NumberedFrame(pinned.frame(true), numbers.count(), true, pinned);
    } catch (Exception e) {
      // Scala throws checked exceptions without declaring them.
      pinned.close();
      throw e;
    }
  }

  /** {@code row}, a long from 0, and then the other columns. */
  public Dataset<Row> frame() {
    return frame;
  }

  public long rows() {
    return rows;
  }

  /** Whether the frame had gaps in its numbers, or had no numbers. */
  public boolean isRenumbered() {
    return isRenumbered;
  }

  @Override
  public void close() {
    if (pinned != null) {
      pinned.close();
    }
  }

  private static boolean isRandom(LogicalPlan plan) {
    return !plan.deterministic() || plan.exists(node -> node instanceof Sample);
  }

  /** The position of {@code row}, or -1. */
  private static int rowField(Dataset<Row> frame, OutputOptions output) {
    StructField[] fields = frame.schema().fields();
    int at = FrameSchema.indexOf(frame.schema(), ROW);
    for (int other = at + 1; at >= 0 && other < fields.length; other++) {
      if (fields[other].name().equalsIgnoreCase(ROW)) {
        throw output.invalid("the frame has two columns named row");
      }
    }
    if (at >= 0 && !INTEGERS.contains(fields[at].dataType())) {
      throw output.invalid(
          "row must be an integer, but is %s", fields[at].dataType().catalogString());
    }
    return at;
  }

  private static Dataset<Row> withRowFirst(Dataset<Row> frame, OutputOptions output) {
    int row = rowField(frame, output);
    StructField first = row == 0 ? frame.schema().fields()[0] : null;
    if (first != null && first.name().equals(ROW) && first.dataType().equals(DataTypes.LongType)) {
      return frame;
    }
    List<Column> columns = FrameSchema.columnsByPosition(frame.schema());
    Column numbers = row < 0 ? lit(0L) : columns.remove(row).cast(DataTypes.LongType);
    columns.add(0, numbers.as(ROW));
    return FrameSchema.selectByPosition(frame, columns);
  }

  /** With this, the other columns have the positions that they would have without {@code row}. */
  static Dataset<Row> withRowLast(Dataset<Row> frame) {
    List<Column> columns = FrameSchema.columnsByPosition(frame.schema());
    columns.add(columns.remove(0));
    return FrameSchema.selectByPosition(frame, columns);
  }

  @SuppressWarnings("serial") // javac takes any subpackage of "internal" for one of the JDK's.
  private static RowNumbers evaluate(Dataset<Row> numbers, OutputOptions output) {
    return RowNumbers.of(
        numbers
            .queryExecution()
            .toRdd()
            .toJavaRDD()
            .mapPartitions(rows -> List.of(numbersOf(rows, output).toLongs()).iterator())
            .collect());
  }

  static RowNumbers numbersOf(Iterator<InternalRow> rows, OutputOptions output) {
    RowNumbers numbers = RowNumbers.NONE;
    while (rows.hasNext()) {
      InternalRow row = rows.next();
      if (row.isNullAt(0)) {
        throw output.invalid("a row number is null");
      }
      numbers = numbers.followedBy(RowNumbers.of(row.getLong(0)));
    }
    return numbers;
  }

  private static void check(RowNumbers numbers, OutputOptions output) {
    boolean mayHaveGaps =
        output.options().get(CLOSE_GAPS) == null || output.options().isOn(CLOSE_GAPS);
    if (numbers.min() < 0) {
      throw output.invalid("there is a row %d, but row numbers start at 0", numbers.min());
    }
    if (numbers.repeated() >= 0) {
      throw output.invalid("row %d is repeated", numbers.repeated());
    }
    if (numbers.max() - numbers.min() < numbers.count() - 1) {
      throw output.invalid("%s, so some are repeated", describe(numbers));
    }
    if (!mayHaveGaps && !numbers.haveNoGaps()) {
      throw output.invalid("%s, so some are missing, and closeGaps is false", describe(numbers));
    }
  }

  private static String describe(RowNumbers numbers) {
    return "the %d row numbers run from %d to %d"
        .formatted(numbers.count(), numbers.min(), numbers.max());
  }

  /**
   * A gap may also come from a join or a skipped file, and the rows after it change their number.
   */
  private static void warnOfGaps(RowNumbers numbers, OutputOptions output) {
    if (output.options().get(CLOSE_GAPS) == null) {
      output.warn(
          describe(numbers)
              + ", so the rows are numbered again in that order; closeGaps=true accepts"
              + " this, and closeGaps=false refuses it");
    }
  }
}
