package io.h5matrix.spark.internal.input;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.h5matrix.hadoop.internal.Locations;
import io.h5matrix.hadoop.internal.PartFolder;
import io.h5matrix.hadoop.internal.Segments;
import io.h5matrix.spark.internal.Options;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.python.PythonUtils;
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap;
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap$;
import org.apache.spark.sql.execution.datasources.ModifiedAfterFilter;
import org.apache.spark.sql.execution.datasources.ModifiedBeforeFilter;
import org.apache.spark.sql.execution.datasources.PathFilterStrategy;
import org.apache.spark.sql.execution.datasources.PathGlobFilter;
import scala.Option;

/** Turns files, folders and globs into a list of files, under Spark's generic file options. */
public final class InputPaths {
  private InputPaths() {}

  /** Spark passes one path as it is, and several as JSON. */
  public static List<String> of(Options options) throws IOException {
    List<String> paths = new ArrayList<>();
    if (options.get("path") != null) {
      paths.add(options.get("path"));
    }
    if (options.get("paths") != null) {
      paths.addAll(List.of(new ObjectMapper().readValue(options.get("paths"), String[].class)));
    }
    if (paths.isEmpty()) {
      throw new IllegalArgumentException("hdf5 needs a path to read");
    }
    return paths;
  }

  /** The paths keep their order, and the files of each come in name order. */
  static List<Path> files(List<String> paths, Options options, Configuration hadoop)
      throws IOException {
    boolean recursive = options.isOn("recursiveFileLookup");
    List<FileStatus> files = new ArrayList<>();
    for (String text : paths) {
      Path path = new Path(text);
      FileSystem fs = path.getFileSystem(hadoop);
      for (FileStatus found : matches(fs, path)) {
        if (recursive) {
          addRecursively(fs, found, files);
        } else if (found.isFile()) {
          files.add(found);
        } else {
          files.addAll(Segments.files(fs, found));
        }
      }
    }
    if (files.isEmpty()) {
      throw new FileNotFoundException(String.join(", ", paths) + ": there are no data files");
    }
    int listed = files.size();
    filters(options).forEach(filter -> files.removeIf(file -> !filter.accept(file)));
    if (files.isEmpty()) {
      throw new FileNotFoundException(
          "%s: none of the %d files passes pathGlobFilter, modifiedBefore and modifiedAfter"
              .formatted(String.join(", ", paths), listed));
    }
    return files.stream().map(FileStatus::getPath).toList();
  }

  /** These are Spark's own filters, so they choose the files that its file sources choose. */
  private static Stream<PathFilterStrategy> filters(Options options) {
    CaseInsensitiveMap<String> all =
        CaseInsensitiveMap$.MODULE$.apply(PythonUtils.toScalaMap(options.all()));
    return Stream.of(
            PathGlobFilter.create(all),
            ModifiedBeforeFilter.create(all),
            ModifiedAfterFilter.create(all))
        .filter(Option::isDefined)
        .map(Option::get);
  }

  private static void addRecursively(FileSystem fs, FileStatus found, List<FileStatus> files)
      throws IOException {
    if (found.isFile()) {
      files.add(found);
      return;
    }
    for (FileStatus entry : new PartFolder(fs, found.getPath()).data()) {
      addRecursively(fs, entry, files);
    }
  }

  /** A name that exists is never taken for a glob. */
  private static List<FileStatus> matches(FileSystem fs, Path path) throws IOException {
    if (fs.exists(path)) {
      return List.of(fs.getFileStatus(path));
    }
    FileStatus[] found = fs.globStatus(path, Locations::isData);
    boolean asksForTemporary = Locations.isTemporary(fs.makeQualified(path));
    Map<Path, PartFolder> parents = new HashMap<>();
    List<FileStatus> matches = new ArrayList<>();
    for (FileStatus match : found == null ? List.<FileStatus>of() : Arrays.asList(found)) {
      if ((asksForTemporary || !Locations.isTemporary(match.getPath()))
          && isCurrent(fs, match.getPath(), parents)) {
        matches.add(match);
      }
    }
    if (matches.isEmpty()) {
      throw new FileNotFoundException(Locations.name(fs, path) + ": no such file or folder");
    }
    matches.sort(Comparator.comparing(status -> status.getPath().toString()));
    return matches;
  }

  /** On an object store, a folder holds its old and its new parts while it is overwritten. */
  private static boolean isCurrent(FileSystem fs, Path match, Map<Path, PartFolder> parents)
      throws IOException {
    if (Locations.renamesAtomically(fs)) {
      return true;
    }
    if (!parents.containsKey(match.getParent())) {
      parents.put(match.getParent(), new PartFolder(fs, match.getParent()));
    }
    return parents.get(match.getParent()).isCurrent(match.getName());
  }
}
