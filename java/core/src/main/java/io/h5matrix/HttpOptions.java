package io.h5matrix;

import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * The part of {@link OpenOptions} that concerns URLs.
 *
 * @param headers keyed by their names in lower case
 */
record HttpOptions(Map<String, String> headers, Duration timeout, int retries) {
  static final HttpOptions DEFAULTS = new HttpOptions(Map.of(), Duration.ofSeconds(20), 5);

  /** Longer waits are cut to this, which keeps sums of nanoseconds from overflowing. */
  private static final Duration LONGEST_TIMEOUT = Duration.ofDays(365);

  /** The headers that we or the JDK's client set. */
  private static final Set<String> RESERVED =
      Set.of(
          "accept-encoding",
          "connection",
          "content-length",
          "expect",
          "host",
          "if-match",
          "if-range",
          "range",
          "transfer-encoding",
          "upgrade");

  /** No message shows the value, or a name that may be a whole header line. */
  HttpOptions withHeader(String name, String value) {
    String key = name.toLowerCase(Locale.ROOT);
    if (!name.matches("[\\w!#$%&'*+.^`|~-]+")) {
      throw new IllegalArgumentException("a header's name is empty, or has an invalid character");
    } else if (RESERVED.contains(key)) {
      throw new IllegalArgumentException("the header " + name + " is set by h5matrix");
    } else if (!value.matches("[\\t\\x20-\\x7e]*")) {
      throw new IllegalArgumentException("the value of " + name + " is not printable ASCII");
    }
    Map<String, String> changed = new TreeMap<>(headers);
    changed.put(key, value);
    return new HttpOptions(changed, timeout, retries);
  }

  HttpOptions withTimeout(Duration wait) {
    if (wait.isNegative() || wait.isZero()) {
      throw new IllegalArgumentException("the timeout must be positive, but is " + wait);
    }
    return new HttpOptions(
        headers, wait.compareTo(LONGEST_TIMEOUT) < 0 ? wait : LONGEST_TIMEOUT, retries);
  }

  HttpOptions withRetries(int count) {
    if (count < 0) {
      throw new IllegalArgumentException("the number of retries is negative: " + count);
    }
    return new HttpOptions(headers, timeout, count);
  }

  /** Leaves out the headers' values. */
  @Override
  public String toString() {
    return "headers %s, timeout %s, %d retries".formatted(headers.keySet(), timeout, retries);
  }
}
