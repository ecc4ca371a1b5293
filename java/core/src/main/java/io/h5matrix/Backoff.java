package io.h5matrix;

import io.h5matrix.H5Exception.Kind;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.util.concurrent.ThreadLocalRandom;

/** Decides whether a failed request is sent again, and when. */
final class Backoff {
  private static final Duration FIRST_WAIT = Duration.ofMillis(100);
  private static final Duration LONGEST_WAIT = Duration.ofSeconds(10);
  private static final Duration LONGEST_ASKED_WAIT = Duration.ofSeconds(60);

  /** A timeout has cost its wait already, so it is retried less often. */
  private static final int MOST_TIMEOUTS = 2;

  /** A failure that may pass. It has no cause, since the JDK's messages can quote a URL. */
  static final class Setback extends Exception {
    private static final long serialVersionUID = 1;

    private final boolean isTimeout;
    private final Duration askedWait;

    private Setback(String message, boolean isTimeout, Duration askedWait) {
      super(message);
      this.isTimeout = isTimeout;
      this.askedWait = askedWait;
    }

    Setback(String message) {
      this(message, false, Duration.ZERO);
    }

    static Setback timeout(String message) {
      return new Setback(message, true, Duration.ZERO);
    }

    /**
     * The header {@code Retry-After} is a number of seconds or a date. Anything else is ignored.
     */
    static Setback withRetryAfter(String message, String header) {
      if (header.matches("\\d{1,18}")) {
        return new Setback(message, false, Duration.ofSeconds(Long.parseLong(header)));
      }
      try {
        Instant then = DateTimeFormatter.RFC_1123_DATE_TIME.parse(header, Instant::from);
        return new Setback(message, false, Duration.between(Instant.now(), then));
      } catch (DateTimeException e) {
        return new Setback(message);
      }
    }
  }

  private final int retries;
  private long failures;
  private int timeouts;

  Backoff(int retries) {
    this.retries = retries;
  }

  /** Gives the wait before the next try, or fails if there is to be none. */
  Duration after(Setback setback) throws SourceFailure {
    failures++;
    timeouts += setback.isTimeout ? 1 : 0;
    if (failures > retries || timeouts == MOST_TIMEOUTS) {
      String tries = failures == 1 ? "" : " (tried " + failures + " times)";
      throw new SourceFailure(Kind.IO, setback.getMessage() + tries);
    } else if (setback.askedWait.compareTo(LONGEST_ASKED_WAIT) > 0) {
      throw new SourceFailure(
          Kind.IO,
          setback.getMessage() + ", and asks to wait " + setback.askedWait.toSeconds() + " s");
    }
    long doubled = FIRST_WAIT.toNanos() << Math.min(failures - 1, 20);
    long longest = Math.min(doubled, LONGEST_WAIT.toNanos());
    // Requests that failed together should not come back together.
    Duration wait = Duration.ofNanos(ThreadLocalRandom.current().nextLong(longest / 2, longest));
    return wait.compareTo(setback.askedWait) > 0 ? wait : setback.askedWait;
  }
}
