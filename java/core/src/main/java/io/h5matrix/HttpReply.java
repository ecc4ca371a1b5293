package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.net.http.HttpHeaders;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What the headers of a successful reply say about its bytes, and about the version of the file.
 *
 * @param start where the bytes start in the file
 * @param length how many there are, or -1 if the reply is the whole file and does not say
 * @param size the length of the file, or -1
 * @param tag the ETag, or empty
 * @param modified the time of the last change, or empty
 */
record HttpReply(long start, long length, long size, String tag, String modified) {
  private static final Pattern RANGE =
      Pattern.compile("(?i)bytes[ =](\\d{1,18})-(\\d{1,18})/(?:(\\d{1,18})|\\*)");

  /** Stores repeat whatever an upload gave as its encoding, so only real ones count. */
  private static final Pattern COMPRESSION =
      Pattern.compile("(?i)\\b(gzip|deflate|br|zstd|compress)\\b");

  static HttpReply of(int status, HttpHeaders headers) throws SourceFailure {
    Matcher compression = COMPRESSION.matcher(headers.allValues("Content-Encoding").toString());
    if (compression.find()) {
      throw cannotBeReadInPlace("the server compresses its replies (" + compression.group() + ")");
    }
    String tag = headers.firstValue("ETag").orElse("");
    String modified = headers.firstValue("Last-Modified").orElse("");
    if (status == 200) {
      String stated = headers.firstValue("Content-Length").orElse("");
      long length = stated.matches("\\d{1,18}") ? Long.parseLong(stated) : -1;
      return new HttpReply(0, length, length, tag, modified);
    }
    Matcher range = RANGE.matcher(headers.firstValue("Content-Range").orElse(""));
    if (range.matches()) {
      long first = Long.parseLong(range.group(1));
      long last = Long.parseLong(range.group(2));
      long size = range.group(3) == null ? -1 : Long.parseLong(range.group(3));
      if (first <= last && (size < 0 || last < size)) {
        return new HttpReply(first, last - first + 1, size, tag, modified);
      }
    }
    throw new SourceFailure(Kind.IO, "the server's reply has no valid Content-Range");
  }

  static SourceFailure cannotBeReadInPlace(String reason) {
    return new SourceFailure(
        Kind.IO, reason + ", so the file cannot be read in place; download it, or open a stream");
  }

  /** Only such a tag may be sent in {@code If-Match}. */
  boolean hasStrongTag() {
    return tag.matches("\"[\\x21\\x23-\\x7e]*\"");
  }

  /** Compares whatever both replies tell. A strong tag settles it without the time. */
  boolean isSameVersion(HttpReply other) {
    return (size < 0 || other.size < 0 || size == other.size)
        && agree(tag.replaceFirst("^W/", ""), other.tag.replaceFirst("^W/", ""))
        && (hasStrongTag() && other.hasStrongTag() || agree(modified, other.modified));
  }

  private static boolean agree(String one, String other) {
    return one.isEmpty() || other.isEmpty() || one.equals(other);
  }
}
