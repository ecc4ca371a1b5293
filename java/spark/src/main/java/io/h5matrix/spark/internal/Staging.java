package io.h5matrix.spark.internal;

import io.h5matrix.hadoop.internal.Cleanup;
import io.h5matrix.hadoop.internal.Locations;
import java.io.IOException;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** The hidden folder in which a job's tasks write. Closing it deletes what is left there. */
final class Staging implements AutoCloseable {
  final FileSystem fs;
  final Scratch scratch;

  private Staging(Cluster cluster, FileSystem given, Path parent, Storage storage)
      throws IOException {
    fs = Locations.withoutChecksums(given);
    Path folder = Locations.temporary(parent, "tasks");
    scratch = new Scratch(folder.toUri(), storage, cluster.broadcastHadoop());
    fs.create(scratch.marker(), false).close();
  }

  static Staging beside(Destination destination, Cluster cluster, Storage storage)
      throws IOException {
    if (destination.path().isRoot()) {
      throw new IOException(destination.path() + ": the root folder cannot be replaced");
    }
    return new Staging(cluster, destination.fs(), destination.path().getParent(), storage);
  }

  /** Files that are created here inherit the folder's group and its default ACL. */
  static Staging inside(Destination folder, Cluster cluster, Storage storage) throws IOException {
    return new Staging(cluster, folder.fs(), folder.path(), storage);
  }

  void rename(Path from, Path to) throws IOException {
    if (!fs.rename(from, to)) {
      throw new IOException(
          "%s: %s cannot be renamed to %s"
              .formatted(
                  scratch.storage().name(), Locations.name(fs, from), Locations.name(fs, to)));
    }
  }

  /** The marker goes first, so that a task which is still writing cleans up after itself. */
  @Override
  public void close() {
    Cleanup.run(scratch.marker(), () -> fs.delete(scratch.marker(), false));
    Cleanup.run(scratch.folder(), () -> fs.delete(new Path(scratch.folder()), true));
  }
}
