package io.h5matrix.hadoop.internal;

import java.io.IOException;

/**
 * Removes temporary or replaced files. A failure is only logged, because an exception after a
 * commit would tell the caller that the old content is still in place.
 */
public final class Cleanup {
  private Cleanup() {}

  /** Deletes some files. */
  @FunctionalInterface
  public interface Step {
    void run() throws IOException;
  }

  /** Runs the step even on an interrupted thread, where Hadoop's calls would otherwise fail. */
  public static void run(Object subject, Step step) {
    boolean interrupted = Thread.interrupted();
    try {
      step.run();
    } catch (IOException | RuntimeException e) {
      System.getLogger("io.h5matrix")
          .log(
              System.Logger.Level.WARNING,
              subject + ": temporary or replaced files could not be deleted: " + e);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
