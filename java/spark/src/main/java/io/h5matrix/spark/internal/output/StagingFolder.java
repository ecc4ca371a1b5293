package io.h5matrix.spark.internal.output;

import io.h5matrix.hadoop.internal.Cleanup;
import io.h5matrix.hadoop.internal.Locations;
import io.h5matrix.spark.internal.Cluster;
import java.io.IOException;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** The hidden folder in which a job's tasks write. Closing it deletes what is left there. */
public final class StagingFolder implements AutoCloseable {
  public final FileSystem fs;
  public final TaskFiles taskFiles;

  private StagingFolder(Cluster cluster, FileSystem given, Path parent, OutputOptions output)
      throws IOException {
    fs = Locations.withoutChecksums(given);
    Path folder = Locations.temporary(parent, "tasks");
    taskFiles = new TaskFiles(folder.toUri(), output, cluster.broadcastHadoop());
    fs.create(taskFiles.marker(), false).close();
  }

  public static StagingFolder beside(Destination destination, Cluster cluster, OutputOptions output)
      throws IOException {
    destination.requireNotRoot();
    return new StagingFolder(cluster, destination.fs(), destination.path().getParent(), output);
  }

  /** Files that are created here inherit the folder's group and its default ACL. */
  public static StagingFolder inside(Destination folder, Cluster cluster, OutputOptions output)
      throws IOException {
    return new StagingFolder(cluster, folder.fs(), folder.path(), output);
  }

  public void rename(Path from, Path to) throws IOException {
    if (!fs.rename(from, to)) {
      throw new IOException(
          "%s: %s cannot be renamed to %s"
              .formatted(
                  taskFiles.output().name(), Locations.name(fs, from), Locations.name(fs, to)));
    }
  }

  /** The marker goes first, so that a task which is still writing cleans up after itself. */
  @Override
  public void close() {
    Cleanup.run(taskFiles.marker(), () -> fs.delete(taskFiles.marker(), false));
    Cleanup.run(taskFiles.folder(), () -> fs.delete(new Path(taskFiles.folder()), true));
  }
}
