package io.h5matrix.spark.internal.input;

import io.h5matrix.H5File;
import io.h5matrix.hadoop.internal.ReadSettings;
import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.Options;
import java.io.IOException;
import java.net.URI;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StructField;

/**
 * Every task gets the schema. So where a matrix has too many columns to list their names in it, the
 * metadata of {@code values} says where they can be read.
 */
public final class NamesInFile {
  private static final String KEY = "hdf5.columnNamesIn";

  /** The other options may hold keys to a store, and must stay out of the schema. */
  private static final List<String> SELECTING =
      List.of(
          "dataset",
          "raw",
          "transpose",
          "columns",
          "columnNames",
          ReadSettings.CONVENTION,
          ReadSettings.FILL_MISSING_SOURCES);

  private NamesInFile() {}

  static void put(MetadataBuilder metadata, InputFile file, Options options) {
    var place =
        new MetadataBuilder()
            .putString("file", file.uri().toString())
            .putLong("length", file.version().length())
            .putLong("modified", file.version().modified());
    Optional.ofNullable(file.version().etag()).ifPresent(etag -> place.putString("etag", etag));
    SELECTING.stream()
        .filter(name -> options.get(name) != null)
        .forEach(name -> place.putString(name, options.get(name)));
    metadata.putMetadata(KEY, place.build());
  }

  /** Returns empty if the field points to no file, and fails if that file has changed. */
  public static Optional<List<String>> read(StructField values, Cluster cluster)
      throws IOException {
    if (!values.metadata().contains(KEY)) {
      return Optional.empty();
    }
    Metadata place = values.metadata().getMetadata(KEY);
    Map<String, String> given = new HashMap<>();
    SELECTING.stream().filter(place::contains).forEach(it -> given.put(it, place.getString(it)));
    var options = new Options(given);
    String etag = place.contains("etag") ? place.getString("etag") : null;
    var version = new InputFile.Version(place.getLong("length"), place.getLong("modified"), etag);
    URI uri = URI.create(place.getString("file"));
    try (H5File file = version.open(uri, options.readSettings(), cluster.hadoop())) {
      Selection all = Selection.of(options);
      StoredRows stored = StoredRows.ofMatrix(file, all);
      return all.withColumns(options, stored).pickColumns(stored.matrix()).colNames();
    }
  }
}
