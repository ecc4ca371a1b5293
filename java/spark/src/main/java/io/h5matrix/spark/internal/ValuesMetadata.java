package io.h5matrix.spark.internal;

import io.h5matrix.ElementType;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StructField;

/**
 * What the field {@code values} tells about the matrix that it was read from. {@link ColumnNames}
 * has the names of its columns.
 *
 * @param storedType empty if the files differ in it
 * @param columnIndex the name of the index that names the columns, such as that of {@code var}
 */
public record ValuesMetadata(
    long cols, Optional<ElementType> storedType, boolean isSparse, Optional<String> columnIndex) {
  private static final String COLS = "hdf5.columns";
  private static final String STORED_TYPE = "hdf5.storedType";
  private static final String SPARSE = "hdf5.sparse";
  private static final String COLUMN_INDEX = "hdf5.columnIndex";

  /** Returns empty for a field that was not read from a file. */
  public static Optional<ValuesMetadata> of(StructField field) {
    if (!field.metadata().contains(COLS)) {
      return Optional.empty();
    }
    String type = text(field, STORED_TYPE).orElse("");
    return Optional.of(
        new ValuesMetadata(
            field.metadata().getLong(COLS),
            Arrays.stream(ElementType.values())
                .filter(known -> known.name().equalsIgnoreCase(type))
                .findAny(),
            field.metadata().contains(SPARSE),
            text(field, COLUMN_INDEX)));
  }

  private static Optional<String> text(StructField field, String key) {
    return Optional.of(key).filter(field.metadata()::contains).map(field.metadata()::getString);
  }

  public void putInto(MetadataBuilder metadata) {
    metadata.putLong(COLS, cols);
    storedType.ifPresent(it -> metadata.putString(STORED_TYPE, it.name().toLowerCase(Locale.ROOT)));
    columnIndex.ifPresent(name -> metadata.putString(COLUMN_INDEX, name));
    if (isSparse) {
      metadata.putBoolean(SPARSE, true);
    }
  }
}
