package io.h5matrix.spark.internal;

import io.h5matrix.hadoop.HadoopFiles;
import io.h5matrix.hadoop.internal.Cleanup;
import io.h5matrix.hadoop.internal.Output;
import java.io.IOException;
import java.io.Serializable;
import java.net.URI;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.TaskContext;

/**
 * The hidden folder of a {@link Staging}, as tasks see it. Every attempt writes under its own
 * number, and the driver takes only the files of those whose result Spark has accepted.
 */
record Scratch(URI folder, Storage storage, HadoopSettings hadoop) implements Serializable {
  static final String PART = "part";

  static long attempt() {
    return TaskContext.get().taskAttemptId();
  }

  Path path(String name) {
    return new Path(new Path(folder), name);
  }

  Path path(String role, long attempt) {
    return path(role + "-" + attempt + ".h5");
  }

  /** It exists while the job runs. */
  Path marker() {
    return path("_running");
  }

  /** Writes a file of the running task. */
  void write(String role, HadoopFiles.Content content) throws IOException {
    FileSystem fs = marker().getFileSystem(hadoop.toConfiguration());
    try {
      if (!fs.exists(marker())) {
        throw new IOException("the job has ended, or this machine does not see " + folder);
      }
      Output.writeUnseen(fs, path(role, attempt()), storage.syncs(), content);
    } catch (IOException e) {
      throw new IOException(storage.name() + ": " + e.getMessage(), e);
    } finally {
      sweepIfLate(fs);
    }
  }

  /** A speculative or killed attempt may outlive its job, and make the folder again. */
  private void sweepIfLate(FileSystem fs) {
    Cleanup.run(
        folder,
        () -> {
          if (!fs.exists(marker())) {
            fs.delete(new Path(folder), true);
          }
        });
  }
}
