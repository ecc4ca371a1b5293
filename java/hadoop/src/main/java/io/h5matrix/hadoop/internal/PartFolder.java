package io.h5matrix.hadoop.internal;

import java.io.IOException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * One listing of a folder whose files are the parts of a matrix. The names of the files that Spark
 * wrote ({@link PartSet}) tell whether one is missing, and which are current during an overwrite.
 */
public final class PartFolder {
  private static final Pattern NUMBERED = Pattern.compile("(?:part|\\.append)-(\\d{6})-.*");

  private final FileSystem fs;
  private final String name;
  private final List<FileStatus> entries;
  private final Map<PartSet, Set<Integer>> presentParts = new LinkedHashMap<>();
  private final Set<PartSet> finishedAppends = new HashSet<>();

  /** The overwrites that are running or were killed, in the order in which they began. */
  private final List<PartSet> overwrites;

  /** The latest of those whose parts have all arrived. They are the folder's only content. */
  private final Optional<PartSet> replacing;

  public PartFolder(FileSystem fs, Path folder) throws IOException {
    this.fs = fs;
    name = Locations.name(fs, folder);
    entries =
        Arrays.stream(fs.listStatus(folder))
            .sorted(Comparator.comparing(PartFolder::nameOf))
            .toList();
    for (FileStatus entry : entries) {
      PartSet.parsePart(nameOf(entry)).ifPresent(part -> present(part.set()).add(part.index()));
      PartSet.parseAppendMarker(nameOf(entry)).ifPresent(finishedAppends::add);
    }
    finishedAppends.forEach(this::present);
    overwrites =
        entries.stream()
            .sorted(Comparator.comparingLong(FileStatus::getModificationTime))
            .flatMap(entry -> PartSet.parseOverwriteMarker(nameOf(entry)).stream())
            .toList();
    replacing = overwrites.stream().filter(this::hasAll).reduce((earlier, later) -> later);
  }

  private static String nameOf(FileStatus entry) {
    return entry.getPath().getName();
  }

  private static Optional<PartSet> setOf(String name) {
    return PartSet.parsePart(name).map(PartSet.Part::set);
  }

  private Set<Integer> present(PartSet set) {
    return presentParts.computeIfAbsent(set, absent -> new HashSet<>());
  }

  private boolean hasAll(PartSet set) {
    return firstAbsent(set) >= set.count();
  }

  private int firstAbsent(PartSet set) {
    Set<Integer> present = presentParts.getOrDefault(set, Set.of());
    int index = 0;
    while (present.contains(index)) {
      index++;
    }
    return index;
  }

  /** The parts of the matrix in row order. It is an error if one is missing, or is a folder. */
  public List<FileStatus> parts() throws IOException {
    List<FileStatus> parts = data();
    for (FileStatus part : parts) {
      if (part.isDirectory()) {
        throw new IOException(
            Locations.name(fs, part.getPath()) + ": this is a folder among the parts of a matrix");
      }
    }
    if (parts.isEmpty()) {
      throw new IOException(name + ": the folder has no data files");
    }
    return parts;
  }

  /** The files and folders that hold data, in name order. It is an error if a part is missing. */
  public List<FileStatus> data() throws IOException {
    if (replacing.isEmpty()) {
      requireNoneMissing();
    }
    return entries.stream()
        .filter(entry -> Locations.isData(entry.getPath()) && isCurrent(nameOf(entry)))
        .toList();
  }

  /** False for what an overwrite has replaced, and for its own parts until all have arrived. */
  public boolean isCurrent(String entry) {
    return replacing.isPresent()
        ? setOf(entry).equals(replacing)
        : setOf(entry).filter(overwrites::contains).isEmpty();
  }

  /** Without this check, the rows after a missing part would be renumbered in silence. */
  private void requireNoneMissing() throws IOException {
    NavigableSet<Integer> numbers = numbers(entries.stream());
    for (var found : presentParts.entrySet()) {
      PartSet set = found.getKey();
      int expected = set.count() == PartSet.UNKNOWN ? found.getValue().size() : set.count();
      if (firstAbsent(set) < expected && !overwrites.contains(set)) {
        throw missing(set.partName(firstAbsent(set)));
      }
      if (set.number() > 0 && !numbers.contains(set.number() - 1)) {
        throw missing(String.format(Locale.ROOT, "part-%06d-*", set.number() - 1));
      }
    }
  }

  private IOException missing(String what) {
    return new IOException(
        ("%s: %s is missing, so it was lost or a job has not finished writing it; to read the"
                + " remaining parts, name them or use a glob")
            .formatted(name, what));
  }

  private static NavigableSet<Integer> numbers(Stream<FileStatus> entries) {
    return entries
        .map(entry -> NUMBERED.matcher(nameOf(entry)))
        .filter(Matcher::matches)
        .map(found -> Integer.parseInt(found.group(1)))
        .collect(Collectors.toCollection(TreeSet::new));
  }

  /** Leaves out the parts of an append that is under way, since it may still take them back. */
  private Stream<FileStatus> settledEntries() {
    Predicate<PartSet> isArriving =
        set -> set.number() > 0 && !finishedAppends.contains(set) && !hasAll(set);
    return entries.stream().filter(entry -> setOf(nameOf(entry)).filter(isArriving).isEmpty());
  }

  /** The file below which an append adds its rows. */
  public Optional<Path> lastFile() {
    return settledEntries()
        .map(FileStatus::getPath)
        .filter(Locations::isData)
        .reduce((earlier, later) -> later);
  }

  /** The number that the next append takes. Appends that run at the same time share one. */
  public int nextNumber() {
    NavigableSet<Integer> numbers = numbers(settledEntries());
    return numbers.isEmpty() ? 0 : numbers.last() + 1;
  }

  /** Deletes the markers of appends, so that a folder whose data was deleted can start afresh. */
  public void forgetAppends() throws IOException {
    for (FileStatus entry : entries) {
      if (PartSet.parseAppendMarker(nameOf(entry)).isPresent()) {
        fs.delete(entry.getPath(), false);
      }
    }
  }

  public boolean isBeingOverwritten() {
    return !overwrites.isEmpty();
  }

  /**
   * What an overwrite must delete once its parts have all arrived. It spares overwrites that began
   * later, or else two jobs could delete each other's parts.
   */
  public List<Path> replacedBy(PartSet set) throws IOException {
    if (!overwrites.contains(set) || !hasAll(set)) {
      throw new IOException(name + ": another job has overwritten the folder");
    }
    List<PartSet> kept = overwrites.subList(overwrites.indexOf(set), overwrites.size());
    Predicate<String> isReplaced =
        entry ->
            setOf(entry)
                .or(() -> PartSet.parseOverwriteMarker(entry))
                .filter(kept::contains)
                .isEmpty();
    return entries.stream()
        .map(FileStatus::getPath)
        .filter(path -> isReplaced.test(path.getName()))
        .toList();
  }
}
