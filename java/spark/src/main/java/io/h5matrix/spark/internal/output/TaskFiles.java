package io.h5matrix.spark.internal.output;

import io.h5matrix.H5Writer;
import io.h5matrix.hadoop.HadoopFiles;
import io.h5matrix.hadoop.internal.Cleanup;
import io.h5matrix.hadoop.internal.NewFile;
import io.h5matrix.hadoop.internal.Output;
import io.h5matrix.spark.internal.HadoopSettings;
import java.io.IOException;
import java.io.OutputStream;
import java.io.Serializable;
import java.net.URI;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.TaskContext;

/**
 * The tasks' side of a {@link StagingFolder}. Each task attempt writes files under its own number,
 * and the driver uses only those of the attempts that Spark accepted.
 */
public record TaskFiles(URI folder, OutputOptions output, HadoopSettings hadoop)
    implements Serializable {
  public static final String PART = "part";

  /** The text of a part's strings, which a joined file has apart from its chunks. */
  static final String TEXT = "text";

  public static long attempt() {
    return TaskContext.get().taskAttemptId();
  }

  public Path path(String name) {
    return new Path(new Path(folder), name);
  }

  public Path path(String role, long attempt) {
    return path(role + "-" + attempt + ".h5");
  }

  /** An empty file that exists while the job runs. */
  Path marker() {
    return path("_running");
  }

  /** Writes a file of the running task. */
  public void write(String role, HadoopFiles.Content content) throws IOException {
    whileRunning(fs -> Output.writeUnseen(fs, path(role, attempt()), output.syncs(), content));
  }

  /** Fills a part, and sends the text of its strings to a stream. */
  @FunctionalInterface
  public interface PartWithText {
    void writeTo(H5Writer out, OutputStream text) throws IOException;
  }

  /** A part without text gets no second file, since HDFS cannot concatenate an empty one. */
  public void writePartWithText(boolean hasText, PartWithText content) throws IOException {
    whileRunning(
        fs -> {
          NewFile.Bytes both =
              text ->
                  Output.writeUnseen(
                      fs, path(PART, attempt()), output.syncs(), out -> content.writeTo(out, text));
          if (hasText) {
            NewFile.write(fs, path(TEXT, attempt()), output.syncs(), both);
          } else {
            both.writeTo(OutputStream.nullOutputStream());
          }
        });
  }

  @FunctionalInterface
  private interface Writing {
    void run(FileSystem fs) throws IOException;
  }

  private void whileRunning(Writing writing) throws IOException {
    FileSystem fs = marker().getFileSystem(hadoop.toConfiguration());
    try {
      if (!fs.exists(marker())) {
        throw new IOException("the job has ended, or this machine does not see " + folder);
      }
      writing.run(fs);
    } catch (IOException e) {
      throw new IOException(output.name() + ": " + e.getMessage(), e);
    } finally {
      cleanUpIfLate(fs);
    }
  }

  /** A speculative or killed attempt may outlive its job and recreate the folder. */
  private void cleanUpIfLate(FileSystem fs) {
    Cleanup.run(
        folder,
        () -> {
          if (!fs.exists(marker())) {
            fs.delete(new Path(folder), true);
          }
        });
  }
}
