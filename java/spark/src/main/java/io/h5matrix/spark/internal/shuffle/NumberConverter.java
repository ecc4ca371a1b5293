package io.h5matrix.spark.internal.shuffle;

import io.h5matrix.ElementType;
import io.h5matrix.spark.internal.output.OutputOptions;
import java.io.Serializable;
import java.math.BigDecimal;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.util.LongAccumulator;

/**
 * Turns Spark's numbers into the doubles or longs that the library takes. A {@code bigint} or a
 * decimal may have more digits than a double, and loses none in silence.
 *
 * @param source the type of Spark's numbers: double, bigint or a decimal
 * @param type {@code FLOAT64} or {@code INT64}
 * @param rounded counts the integers that were rounded although no type was asked for
 */
public record NumberConverter(
    DataType source,
    ElementType type,
    boolean storesIntegers,
    OutputOptions output,
    LongAccumulator rounded)
    implements Serializable {
  private static final double EXACT_INTEGERS = 0x1p53;
  private static final int DIGITS_OF_ANY_LONG = 18;

  /** Whether every number of this type is exactly a double. */
  static boolean fitsDouble(DataType numbers) {
    return !numbers.equals(DataTypes.LongType) && !(numbers instanceof DecimalType);
  }

  /** The frame's second column is {@code values}, as an array or a vector. */
  static NumberConverter of(Dataset<Row> frame, OutputOptions output) {
    DataType source =
        frame.schema().fields()[1].dataType() instanceof ArrayType array
            ? array.elementType()
            : DataTypes.DoubleType;
    boolean isIntegral = !(source instanceof DecimalType decimal) || decimal.scale() <= 0;
    ElementType stored = output.type();
    // The library rounds a long to float32 once, where a detour through a double would round twice.
    boolean wantsExact = stored == null ? output.packs() : stored != ElementType.FLOAT64;
    boolean asLongs =
        !fitsDouble(source)
            && wantsExact
            && (isIntegral || output.storesIntegers())
            && fitsLong(frame, source);
    return new NumberConverter(
        source,
        asLongs ? ElementType.INT64 : ElementType.FLOAT64,
        output.storesIntegers(),
        output,
        frame.sparkSession().sparkContext().longAccumulator());
  }

  /** Wide decimals cost one more run of the frame. */
  private static boolean fitsLong(Dataset<Row> frame, DataType source) {
    return !(source instanceof DecimalType decimal)
        || decimal.precision() - decimal.scale() <= DIGITS_OF_ANY_LONG
        || frame
            .where(
                "exists(`values`, x -> x < %s or x > %s)".formatted(Long.MIN_VALUE, Long.MAX_VALUE))
            .isEmpty();
  }

  Numbers convert(ArrayData array, long row) {
    if (source instanceof DecimalType decimal) {
      Numbers numbers = Numbers.allocate(type, array.numElements());
      for (int col = 0; col < numbers.length(); col++) {
        BigDecimal value =
            array.getDecimal(col, decimal.precision(), decimal.scale()).toJavaBigDecimal();
        numbers.setBits(col, bitsOf(value, row, col));
      }
      return numbers;
    }
    if (fitsDouble(source)) {
      return new Numbers.Doubles(array.toDoubleArray());
    }
    long[] longs = array.toLongArray();
    return type == ElementType.INT64 ? new Numbers.Longs(longs) : toDoubles(longs);
  }

  private Numbers toDoubles(long[] longs) {
    double[] doubles = new double[longs.length];
    long changed = 0;
    for (int col = 0; col < longs.length; col++) {
      doubles[col] = longs[col];
      // The largest long rounds up to 2^63, which the cast turns back into it.
      changed += (long) doubles[col] != longs[col] || longs[col] == Long.MAX_VALUE ? 1 : 0;
    }
    rounded.add(changed);
    return new Numbers.Doubles(doubles);
  }

  private long bitsOf(BigDecimal value, long row, int col) {
    if (storesIntegers && value.stripTrailingZeros().scale() > 0) {
      throw output.invalid("row %d has %s in column %d, which is not an integer", row, value, col);
    }
    if (type == ElementType.INT64) {
      return value.longValueExact();
    }
    double nearest = value.doubleValue();
    if (Math.abs(nearest) >= EXACT_INTEGERS && new BigDecimal(nearest).compareTo(value) != 0) {
      if (storesIntegers) {
        throw output.invalid(
            "row %d has %s in column %d; a frame with values beyond bigint is written through"
                + " doubles, which cannot hold this one",
            row, value, col);
      }
      rounded.add(1);
    }
    return Double.doubleToRawLongBits(nearest);
  }

  /** Called on the driver after the job. */
  public void warnIfRounded() {
    if (output.type() == null && rounded.sum() > 0) {
      System.getLogger("io.h5matrix")
          .log(
              System.Logger.Level.WARNING,
              output.name()
                  + ": integers beyond 2^53 were rounded to float64; the option type=int64 keeps"
                  + " them exact, and type=float64 accepts the rounding");
    }
  }
}
