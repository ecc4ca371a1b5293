package io.h5matrix.hadoop.internal;

import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The parts that one Spark job writes to a folder, and the names of their files. The names sort in
 * row order, as in {@code part-000000-5f3a9c1e-of4-0000000002.h5}.
 *
 * @param number 0 for the job that created the folder, and higher for each append
 * @param id keeps jobs apart that append at the same time
 * @param count the number of parts, or {@link #UNKNOWN} for names without it, as 0.1.0 wrote them
 */
public record PartSet(int number, String id, int count) {
  static final int UNKNOWN = -1;

  private static final String NUMBER_AND_ID = "-(?<number>\\d{6})-(?<id>[0-9a-f]{8})";
  private static final String COUNT = "-of(?<count>\\d{1,9})";
  private static final Pattern PART =
      Pattern.compile("part" + NUMBER_AND_ID + "(" + COUNT + ")?-(?<index>0\\d{9})\\.h5");
  private static final Pattern APPEND = Pattern.compile("\\.append" + NUMBER_AND_ID + COUNT);
  private static final Pattern OVERWRITE = Pattern.compile("\\.overwrite" + NUMBER_AND_ID + COUNT);

  /** One file of a set. */
  record Part(PartSet set, int index) {}

  public static PartSet create(int number, int count) {
    return new PartSet(number, UUID.randomUUID().toString().substring(0, 8), count);
  }

  /** Whether Spark wrote the file of this name. */
  public static boolean isPart(String name) {
    return parsePart(name).isPresent();
  }

  static Optional<Part> parsePart(String name) {
    return match(PART, name)
        .map(found -> new Part(of(found), Integer.parseInt(found.group("index"))));
  }

  static Optional<PartSet> parseAppendMarker(String name) {
    return match(APPEND, name).map(PartSet::of);
  }

  static Optional<PartSet> parseOverwriteMarker(String name) {
    return match(OVERWRITE, name).map(PartSet::of);
  }

  private static Optional<Matcher> match(Pattern pattern, String name) {
    return Optional.of(pattern.matcher(name)).filter(Matcher::matches);
  }

  private static PartSet of(Matcher found) {
    String count = found.group("count");
    return new PartSet(
        Integer.parseInt(found.group("number")),
        found.group("id"),
        count == null ? UNKNOWN : Integer.parseInt(count));
  }

  public String partName(int index) {
    return String.format(Locale.ROOT, "part-%06d-%s%s-%010d.h5", number, id, ofCount(), index);
  }

  /** An empty file that an append leaves, so that it is missed even if all its parts are lost. */
  public String appendMarker() {
    return String.format(Locale.ROOT, ".append-%06d-%s%s", number, id, ofCount());
  }

  /** An empty file that exists while these parts replace the rest of the folder. */
  public String overwriteMarker() {
    return String.format(Locale.ROOT, ".overwrite-%06d-%s%s", number, id, ofCount());
  }

  private String ofCount() {
    return count == UNKNOWN ? "" : "-of" + count;
  }
}
