package io.h5matrix.spark.internal;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StructField;

/** The names that columns have in a file and in Spark, and the metadata that relates the two. */
public final class ColumnNames {
  public static final String ROW_NAME = "row_name";

  private static final String STORED = "hdf5.storedName";
  private static final String GIVEN = "hdf5.givenName";
  private static final String INDEX = "hdf5.index";
  private static final String OF_VALUES = "hdf5.columnNames";

  private ColumnNames() {}

  /**
   * Gives a name that repeats an earlier or a reserved one a suffix, such as {@code _1}. Like
   * Spark, this ignores case.
   */
  public static List<String> distinct(List<String> names, Set<String> reserved) {
    Set<String> stored = names.stream().map(ColumnNames::folded).collect(Collectors.toSet());
    Set<String> taken = new HashSet<>(reserved);
    Map<String, Integer> suffixes = new HashMap<>();
    List<String> distinct = new ArrayList<>();
    for (String name : names) {
      String given = name;
      while ((!given.equals(name) && stored.contains(folded(given))) || !taken.add(folded(given))) {
        given = name + "_" + suffixes.merge(folded(name), 1, Integer::sum);
      }
      distinct.add(given);
    }
    return distinct;
  }

  private static String folded(String name) {
    return name.toLowerCase(Locale.ROOT);
  }

  public static void putRenaming(MetadataBuilder metadata, String stored, String given) {
    metadata.putString(STORED, stored).putString(GIVEN, given);
  }

  /** The name that a field had in its file, unless the user has renamed it since. */
  public static String stored(StructField field) {
    boolean isRenamed =
        field.metadata().contains(GIVEN) && field.metadata().getString(GIVEN).equals(field.name());
    return isRenamed ? field.metadata().getString(STORED) : field.name();
  }

  public static void putIndex(MetadataBuilder metadata, String name) {
    metadata.putString(INDEX, name);
  }

  /** The stored name of the index, if the field was read from one. */
  public static Optional<String> ofIndex(StructField field) {
    return Optional.of(field.metadata())
        .filter(metadata -> metadata.contains(INDEX))
        .map(metadata -> metadata.getString(INDEX));
  }

  /** There must be at least one name. */
  public static void putOfValues(MetadataBuilder metadata, List<String> names) {
    metadata.putStringArray(OF_VALUES, names.toArray(String[]::new));
  }

  /** The names of the matrix's columns, which the field {@code values} may carry. */
  public static Optional<List<String>> ofValues(StructField field) {
    return Optional.of(field.metadata())
        .filter(metadata -> metadata.contains(OF_VALUES))
        .map(metadata -> List.of(metadata.getStringArray(OF_VALUES)));
  }
}
