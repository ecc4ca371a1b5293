package io.h5matrix.spark.internal.input;

import io.h5matrix.Annotation;
import io.h5matrix.H5Exception;
import io.h5matrix.H5Matrix;
import io.h5matrix.spark.internal.Options;
import java.io.IOException;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

/** A frame column besides {@code row} and {@code values}: the row names, or an annotation. */
public record ExtraColumn(String column, boolean isRowName, DataType type) implements Serializable {
  /** The columns that the options ask for, with the types that they have in this matrix. */
  static List<ExtraColumn> all(Options options, String subject, H5Matrix matrix)
      throws IOException {
    H5Matrix noRows = matrix.slice(0, 0, 0, matrix.cols());
    List<ExtraColumn> extraColumns = new ArrayList<>();
    if (options.isOn("rowNames")) {
      if (noRows.rowNames().isEmpty()) {
        throw new IOException(subject + ": the rows have no names");
      }
      extraColumns.add(new ExtraColumn("row_name", true, DataTypes.StringType));
    }
    for (String name : options.list("obs")) {
      extraColumns.add(new ExtraColumn(name, false, typeOf(noRows.rowAnnotation(name))));
    }
    return extraColumns;
  }

  private static DataType typeOf(Annotation values) {
    if (values instanceof Annotation.OfFloats) {
      return DataTypes.DoubleType;
    }
    if (values instanceof Annotation.OfIntegers) {
      return DataTypes.LongType;
    }
    return values instanceof Annotation.OfBooleans ? DataTypes.BooleanType : DataTypes.StringType;
  }

  public Annotation read(H5Matrix rows) throws H5Exception {
    return isRowName
        ? new Annotation.OfStrings(rows.rowNames().orElseThrow(), new BitSet())
        : rows.rowAnnotation(column);
  }

  /** Copies the value at index {@code from} to index {@code to} of a column. */
  public static void put(Annotation values, int from, WritableColumnVector column, int to) {
    if (values instanceof Annotation.OfFloats floats) {
      column.putDouble(to, floats.values()[from]);
    } else if (values instanceof Annotation.OfIntegers whole && !whole.missing().get(from)) {
      column.putLong(to, whole.values()[from]);
    } else if (values instanceof Annotation.OfBooleans flags && !flags.missing().get(from)) {
      column.putBoolean(to, flags.values()[from]);
    } else if (values instanceof Annotation.OfStrings texts && !texts.missing().get(from)) {
      column.putByteArray(to, texts.values().get(from).getBytes(StandardCharsets.UTF_8));
    } else if (values instanceof Annotation.OfCategories coded && coded.codes()[from] >= 0) {
      String label = coded.labels().get(coded.codes()[from]);
      column.putByteArray(to, label.getBytes(StandardCharsets.UTF_8));
    } else {
      column.putNull(to);
    }
  }
}
