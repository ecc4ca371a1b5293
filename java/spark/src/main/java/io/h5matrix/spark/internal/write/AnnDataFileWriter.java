package io.h5matrix.spark.internal.write;

import static io.h5matrix.spark.internal.FrameSchema.ROW;
import static io.h5matrix.spark.internal.FrameSchema.VALUES;

import io.h5matrix.Column;
import io.h5matrix.H5Writer;
import io.h5matrix.TableBlock;
import io.h5matrix.TileWriter;
import io.h5matrix.internal.Distributed;
import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.ColumnNames;
import io.h5matrix.spark.internal.ColumnType;
import io.h5matrix.spark.internal.FrameLayout;
import io.h5matrix.spark.internal.FrameSchema;
import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.ValuesMetadata;
import io.h5matrix.spark.internal.input.NamesInFile;
import io.h5matrix.spark.internal.output.Destination;
import io.h5matrix.spark.internal.output.OutputOptions;
import io.h5matrix.spark.internal.output.PartJoiner;
import io.h5matrix.spark.internal.output.StagingFolder;
import io.h5matrix.spark.internal.shuffle.NumberedFrame;
import io.h5matrix.spark.internal.shuffle.ShuffledRows;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Writes a frame as one {@code .h5ad}. The tasks write {@code X} as they do any single file, and
 * the driver has the library put the rest of an AnnData around it.
 */
public final class AnnDataFileWriter {
  /** The option that overrules the path's ending. */
  public static final String OPTION = "anndata";

  private static final String ROOT = "/";
  private static final String MATRIX = "/X";
  private static final Set<String> OWN_DATASETS = Set.of("/X", "X", "/obs", "obs");

  private AnnDataFileWriter() {}

  /** Whether the option says so, or else the path does and no other option contradicts it. */
  public static boolean isAskedFor(String path, Options options) {
    if (options.get(OPTION) != null) {
      return options.isOn(OPTION);
    }
    return path.toLowerCase(Locale.ROOT).endsWith(".h5ad")
        && (options.get("singleFile") == null || options.isOn("singleFile"))
        && namesNoOtherDataset(options);
  }

  private static boolean namesNoOtherDataset(Options options) {
    return options.get("dataset") == null || OWN_DATASETS.contains(options.get("dataset"));
  }

  /** The position of the column that becomes {@code X}, or -1. */
  private static int matrixField(StructType schema, Options options) {
    return FrameLayout.of(options) == FrameLayout.VALUES ? FrameSchema.indexOf(schema, VALUES) : -1;
  }

  /** Refuses what no AnnData can hold, without evaluating the frame. */
  static void check(StructType schema, OutputOptions output) {
    if (!namesNoOtherDataset(output.options())) {
      throw output.options().invalid("dataset", "/X or /obs in an AnnData");
    }
    int matrix = matrixField(schema, output.options());
    if (matrix >= 0) {
      ShuffledRows.check(new StructType().add(schema.fields()[matrix]), output);
    }
    ObsWriter.check(schema, matrix, output);
  }

  /** The frame must be pinned, since its matrix and its annotations are taken in two passes. */
  static void write(
      NumberedFrame frame, Destination destination, Cluster cluster, OutputOptions given)
      throws IOException {
    StructType schema = frame.frame().schema();
    int matrix = matrixField(schema, given.options());
    ObsWriter obs = ObsWriter.of(frame, matrix, given, cluster);
    if (matrix < 0) {
      try (StagingFolder staging = StagingFolder.beside(destination, cluster, given)) {
        PartJoiner.run(
            staging,
            new long[0],
            destination,
            out -> {
              start(out, obs, 0, null, given);
              return Map.of();
            });
      }
      return;
    }
    StructField values = schema.fields()[matrix];
    OutputOptions output = forMatrix(values, given);
    int knownCols = ValuesMetadata.of(values).map(read -> (int) read.cols()).orElse(0);
    ShuffledRows rows =
        ShuffledRows.of(
            frame.frame().select(ROW, values.name()), frame.rows(), knownCols, output, cluster);
    long[] shape = {frame.rows(), rows.parts().cols};
    TableBlock genes = genes(values, shape[1], output, cluster);
    SingleFileWriter.write(
        rows,
        destination,
        cluster,
        output,
        chunked ->
            out -> {
              start(out, obs, shape[1], genes, output);
              Map<String, TileWriter> datasets = chunked.writeTo(out);
              Distributed.calls().markAnnDataPart(out, MATRIX, shape);
              return datasets;
            });
    rows.converter().warnIfRounded();
  }

  /** As in a subset that anndata makes, the matrix keeps its type and stays sparse. */
  private static OutputOptions forMatrix(StructField values, OutputOptions given) {
    Optional<ValuesMetadata> source = ValuesMetadata.of(values);
    Options options =
        given
            .options()
            .with("dataset", MATRIX)
            .withDefault(
                "sparse", Boolean.toString(source.filter(ValuesMetadata::isSparse).isPresent()));
    Optional<ColumnType> inSpark = FrameSchema.elementType(values);
    // Spark has unsigned integers in the next wider type.
    Optional<ColumnType> stored =
        source
            .flatMap(ValuesMetadata::storedType)
            .map(ColumnType::of)
            .filter(
                type -> inSpark.map(ColumnType::sparkType).equals(Optional.of(type.sparkType())));
    if (!given.packs()) {
      options =
          options.withDefault(
              "type", stored.or(() -> inSpark).map(ColumnType::toString).orElse(null));
    }
    return new OutputOptions(given.name(), options);
  }

  /** Returns null if the columns have no names. */
  private static TableBlock genes(
      StructField values, long cols, OutputOptions output, Cluster cluster) {
    List<String> names =
        ColumnNames.ofValues(values).or(() -> namesInFile(values, output, cluster)).orElse(null);
    if (names == null) {
      return null;
    }
    if (names.size() != cols) {
      throw output.invalid(
          "values has %d columns, but its metadata has %d names", cols, names.size());
    }
    String index =
        ValuesMetadata.of(values)
            .flatMap(ValuesMetadata::columnIndex)
            .orElse(ObsWriter.UNNAMED_INDEX);
    return TableBlock.empty().withIndex(index, Column.of(names));
  }

  /** A frame that was saved elsewhere can outlive the file that it was read from. */
  private static Optional<List<String>> namesInFile(
      StructField values, OutputOptions output, Cluster cluster) {
    try {
      return NamesInFile.read(values, cluster);
    } catch (IOException e) {
      output.warn("var has numbers for names, since its own cannot be read: " + e.getMessage());
      return Optional.empty();
    }
  }

  /** The AnnData starts without cells, so that their names never have to be in memory at once. */
  private static void start(
      H5Writer out, ObsWriter obs, long cols, TableBlock genes, OutputOptions output)
      throws IOException {
    out.createAnnData(ROOT, 0, cols, null, genes, ObsWriter.filters(output));
    obs.writeTo(out);
  }
}
