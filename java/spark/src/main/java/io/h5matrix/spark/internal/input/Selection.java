package io.h5matrix.spark.internal.input;

import io.h5matrix.H5Exception;
import io.h5matrix.H5File;
import io.h5matrix.H5Matrix;
import io.h5matrix.hadoop.internal.RowStack;
import io.h5matrix.spark.internal.Options;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;

/**
 * Which matrix of each file is read.
 *
 * @param columns counted after the transposition; null for all
 */
public record Selection(
    String dataset, boolean raw, boolean transposed, int threads, long[] columns)
    implements Serializable {
  private static final Pattern COLUMNS = Pattern.compile("(\\d{1,18})(?::(\\d{1,18}))?");

  /** Selects all columns. */
  static Selection of(Options options) {
    return new Selection(
        options.all().getOrDefault("dataset", "*"),
        options.isOn("raw"),
        options.isOn("transpose"),
        options.threads(),
        null);
  }

  /** Opens the matrix with all its columns. */
  public H5Matrix open(H5File file) throws H5Exception {
    H5Matrix stored = raw ? file.rawMatrix(dataset) : file.matrix(dataset);
    return (transposed ? stored.transposed() : stored).threads(threads);
  }

  public H5Matrix pickColumns(H5Matrix whole) throws H5Exception {
    return columns == null ? whole : whole.selectCols(columns);
  }

  /**
   * The places of the selected columns. The count is that of all, and serves if none are picked.
   */
  long[] places(long count) {
    return columns == null ? LongStream.range(0, count).toArray() : columns;
  }

  /** The name of a file's matrix in error messages. */
  public String subject(String file) {
    return RowStack.subject(file, dataset);
  }

  /** Narrows this to the columns that the options ask for. */
  Selection withColumns(Options options, StoredRows whole) throws H5Exception {
    boolean byIndex = options.get("columns") != null;
    boolean byName = options.get("columnNames") != null;
    if (byIndex && byName) {
      throw new IllegalArgumentException("give either columns or columnNames, not both");
    }
    if (!byIndex && !byName) {
      return this;
    }
    long[] picked =
        byIndex
            ? indices(options, whole.subject(), whole.cols())
            : named(options.list("columnNames"), whole.subject(), whole);
    return new Selection(dataset, raw, transposed, threads, picked);
  }

  private static long[] indices(Options options, String subject, long cols) {
    List<LongStream> ranges = new ArrayList<>();
    for (String item : options.list("columns")) {
      Matcher found = COLUMNS.matcher(item);
      if (!found.matches()) {
        throw options.invalid("columns", "indices and ranges, such as 0,5,10:20");
      }
      long start = Long.parseLong(found.group(1));
      long end = found.group(2) == null ? start + 1 : Long.parseLong(found.group(2));
      if (start > end || end > cols) {
        throw new IllegalArgumentException(
            "%s: columns has %s, which is not within the %d columns"
                .formatted(subject, item, cols));
      }
      ranges.add(LongStream.range(start, end));
    }
    return ranges.stream().flatMapToLong(range -> range).toArray();
  }

  private static long[] named(List<String> wanted, String subject, StoredRows whole)
      throws H5Exception {
    List<String> names =
        whole
            .columnNames()
            .orElseThrow(
                () -> new IllegalArgumentException(subject + ": the columns have no names"));
    long repeated = -1;
    Map<String, Long> places = new HashMap<>();
    for (int place = 0; place < names.size(); place++) {
      places.merge(names.get(place), (long) place, (first, second) -> repeated);
    }
    long[] picked = new long[wanted.size()];
    for (int at = 0; at < picked.length; at++) {
      Long place = places.get(wanted.get(at));
      if (place == null || place == repeated) {
        throw new IllegalArgumentException(
            "%s: %s column is named \"%s\""
                .formatted(subject, place == null ? "no" : "more than one", wanted.get(at)));
      }
      picked[at] = place;
    }
    return picked;
  }
}
