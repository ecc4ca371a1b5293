package io.h5matrix.spark.internal.table;

import io.h5matrix.H5File;
import io.h5matrix.H5Group;
import io.h5matrix.H5Object;
import io.h5matrix.Link;
import io.h5matrix.hadoop.HadoopFiles;
import io.h5matrix.hadoop.internal.Locations;
import io.h5matrix.hadoop.internal.PartFolder;
import io.h5matrix.hadoop.internal.PartSet;
import io.h5matrix.hadoop.internal.ReadSettings;
import io.h5matrix.internal.Distributed;
import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.Concurrently;
import io.h5matrix.spark.internal.FrameLayout;
import io.h5matrix.spark.internal.Options;
import io.h5matrix.spark.internal.write.AnnDataFileWriter;
import io.h5matrix.spark.internal.write.CsrGroup;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;

/** What lies at a table's path, and whether an insert would destroy more than the table's rows. */
record TableLocation(FileSystem fs, Path path, Options options) {
  private static final Pattern GLOB = Pattern.compile("[*?\\[{]");

  /** With one of these, the table is not what its files hold, so rows would not read back. */
  private static final List<String> SELECTIONS =
      List.of(
          "columns", "columnNames", "paths", "pathGlobFilter", "modifiedBefore", "modifiedAfter");

  /** The attributes that only describe how the rows are stored. */
  private static final Set<String> LAYOUT_ATTRIBUTES =
      Set.of("encoding-type", "encoding-version", "shape", "utc-columns", "nullable-columns");

  /** The path is null if the table has several. */
  static TableLocation of(SparkSession session, Options options) throws IOException {
    if (options.get("path") == null) {
      return new TableLocation(null, null, options);
    }
    Path path = new Path(options.get("path"));
    FileSystem fs = path.getFileSystem(Cluster.of(session, options).hadoop());
    return new TableLocation(fs, fs.makeQualified(path), options);
  }

  IllegalArgumentException invalid(String cause, Object... details) {
    String name = path == null ? "hdf5" : Locations.name(fs, path);
    return new IllegalArgumentException(name + ": " + cause.formatted(details));
  }

  private boolean isOnePlace() throws IOException {
    return path != null
        && options.get("paths") == null
        && (!GLOB.matcher(path.toUri().getPath()).find() || fs.exists(path));
  }

  boolean exists() throws IOException {
    return fs.exists(path);
  }

  boolean isFile() throws IOException {
    return fs.exists(path) && !Locations.isFolder(fs, path);
  }

  boolean isEmpty() throws IOException {
    return isOnePlace() && files().isEmpty();
  }

  /** A folder of parts may have a name that ends in {@code .h5ad}. */
  private boolean isAnnData() throws IOException {
    return isOnePlace()
        && AnnDataFileWriter.isAskedFor(path.getName(), options)
        && (isFile() || isEmpty());
  }

  /** Whether this is an AnnData as a frame without a matrix is written. */
  boolean holdsOnlyObs() throws IOException {
    if (!isAnnData() || !isFile()) {
      return false;
    }
    try (H5File file = HadoopFiles.open(fs, path)) {
      List<String> names = file.root().links().stream().map(Link::name).toList();
      return names.contains("obs") && !names.contains("X");
    }
  }

  private List<Path> files() throws IOException {
    if (Locations.isFolder(fs, path)) {
      return new PartFolder(fs, path).data().stream().map(FileStatus::getPath).toList();
    }
    return fs.exists(path) ? List.of(path) : List.of();
  }

  /** Refuses a table that shows only a part of its files, or shows them changed. */
  void requireWhole() throws IOException {
    List<String> narrowing = new ArrayList<>(SELECTIONS);
    narrowing.add(ReadSettings.CONVENTION);
    narrowing.removeIf(option -> options.get(option) == null);
    Stream.of("transpose", "recursiveFileLookup").filter(options::isOn).forEach(narrowing::add);
    if (!narrowing.isEmpty()) {
      throw invalid("a table with the option %s takes no inserts", narrowing.get(0));
    }
    if (!isOnePlace()) {
      throw invalid("a table takes inserts only if its path is one file or folder");
    }
  }

  /** Adds the options that keep a file a file, and the rows under the name that they have. */
  Options withStoredForm(Options given) throws IOException {
    boolean isAnnData = isAnnData();
    Options all = given.with(AnnDataFileWriter.OPTION, Boolean.toString(isAnnData));
    all = isAnnData || isFile() ? all.with("singleFile", "true") : all;
    all = "*".equals(all.get("dataset")) ? all.without("dataset") : all;
    List<Path> files = files();
    if (files.isEmpty() || all.get("dataset") != null) {
      return all;
    }
    try (H5File last = HadoopFiles.open(fs, files.get(files.size() - 1))) {
      return all.with("dataset", Distributed.calls().mainPath(last));
    }
  }

  /**
   * An overwrite replaces whole files, so each must hold the table's dataset and no more. A table
   * that is defined anew may replace whatever parts Spark wrote.
   */
  void requireNothingElse(Options all, boolean isNewTable) throws IOException {
    List<Path> files = new ArrayList<>(files());
    files.removeIf(file -> isNewTable && PartSet.isPart(file.getName()));
    boolean losesNames = !isNewTable && FrameLayout.of(all) == FrameLayout.VALUES;
    Concurrently.map(
        files.size(),
        at -> {
          requireOnly(all.get("dataset"), files.get(at), losesNames);
          return null;
        });
  }

  private void requireOnly(String dataset, Path file, boolean losesNames) throws IOException {
    try (H5File open = HadoopFiles.open(fs, file)) {
      List<String> others = besides(open, dataset);
      if (others.isEmpty() && losesNames && open.matrix(dataset).colNames().isPresent()) {
        others.add("the names of the columns");
      }
      if (!others.isEmpty()) {
        throw new IllegalArgumentException(
            ("%s: the file holds more than the table's rows, such as %s, which an insert would"
                    + " destroy; write to another path, or replace the file with save")
                .formatted(open.name(), others.get(0)));
      }
    }
  }

  /** Names the objects and attributes on the way to a dataset or a sparse group. */
  private static List<String> besides(H5File file, String dataset) throws IOException {
    List<String> others = new ArrayList<>();
    H5Object object = file.root();
    for (String name : dataset.split("/")) {
      if (!name.isEmpty() && object instanceof H5Group group) {
        addOthers(group, List.of(name), Set.of(), others);
        object = group.object(name);
      }
    }
    addOthers(object, CsrGroup.ARRAYS, LAYOUT_ATTRIBUTES, others);
    return others;
  }

  private static void addOthers(
      H5Object object, List<String> members, Set<String> attributes, List<String> others)
      throws IOException {
    if (object instanceof H5Group group) {
      for (Link link : group.links()) {
        if (!members.contains(link.name())) {
          others.add("\"%s\" in %s".formatted(link.name(), group.path()));
        }
      }
    }
    for (String name : object.attributeNames()) {
      if (!attributes.contains(name)) {
        others.add("the attribute \"%s\" of %s".formatted(name, object.path()));
      }
    }
  }
}
