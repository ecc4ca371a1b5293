package io.h5matrix.spark.internal.write;

import io.h5matrix.H5File;
import io.h5matrix.hadoop.HadoopFiles;
import io.h5matrix.hadoop.internal.Cleanup;
import io.h5matrix.hadoop.internal.Locations;
import io.h5matrix.hadoop.internal.PartFolder;
import io.h5matrix.hadoop.internal.PartSet;
import io.h5matrix.hadoop.internal.Replacement;
import io.h5matrix.spark.internal.Cluster;
import io.h5matrix.spark.internal.Concurrently;
import io.h5matrix.spark.internal.output.Destination;
import io.h5matrix.spark.internal.output.OutputOptions;
import io.h5matrix.spark.internal.output.StagingFolder;
import io.h5matrix.spark.internal.output.TaskFiles;
import java.io.IOException;
import java.util.List;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SaveMode;

/**
 * Writes a frame as a folder with a complete file for each part. Tasks write to a {@link
 * StagingFolder}, and the driver renames their files, which on an object store copies each byte
 * once.
 */
record FolderWriter(
    FolderParts rows, Destination destination, Cluster cluster, OutputOptions output) {
  /** Appends or replaces, as the save mode says. */
  void run() throws IOException {
    if (destination.mode() == SaveMode.Append && destination.fs().exists(destination.path())) {
      append();
    } else {
      write();
    }
  }

  /** Creates the folder, or replaces what is at its path. */
  private void write() throws IOException {
    FileSystem fs = destination.fs();
    destination.requireNotRoot();
    boolean isFolder = Locations.isFolder(fs, destination.path());
    boolean inPlace =
        !Locations.renamesAtomically(fs) && (isFolder || !fs.exists(destination.path()));
    try (StagingFolder staging =
        inPlace && isFolder
            ? StagingFolder.inside(destination, cluster, output)
            : StagingFolder.beside(destination, cluster, output)) {
      long[] attempts = rows.writeParts(staging.taskFiles);
      PartSet parts = PartSet.create(0, attempts.length);
      if (!inPlace) {
        replaceByRename(staging, attempts, parts);
      } else if (destination.mayReplace()) {
        replaceInPlace(staging, attempts, parts, isFolder);
      }
    }
  }

  private void replaceByRename(StagingFolder staging, long[] attempts, PartSet parts)
      throws IOException {
    try (var replacement = new Replacement(destination.fs(), destination.path())) {
      staging.fs.mkdirs(replacement.temporary());
      move(staging, attempts, parts, replacement.temporary());
      if (destination.mayReplace()) {
        replacement.commit();
      }
    }
  }

  /**
   * An object store cannot rename a folder atomically, so the new parts move in beside the old
   * content. Meanwhile a marker tells readers to take the old content until every new part has
   * arrived, and only the new parts after that. See {@link PartFolder}.
   */
  private void replaceInPlace(
      StagingFolder staging, long[] attempts, PartSet parts, boolean existed) throws IOException {
    FileSystem fs = staging.fs;
    Path marker = inFolder(parts.overwriteMarker());
    List<Path> old;
    try {
      fs.create(marker, false).close();
      move(staging, attempts, parts, destination.path());
      old = new PartFolder(fs, destination.path()).replacedBy(parts);
    } catch (IOException | RuntimeException e) {
      withdraw(fs, parts, marker);
      if (!existed) {
        Cleanup.run(destination.path(), () -> fs.delete(destination.path(), false));
      }
      throw e;
    }
    Cleanup.run(
        destination.path(),
        () -> {
          Concurrently.map(old.size(), at -> fs.delete(old.get(at), true));
          fs.delete(marker, false);
        });
  }

  /** Adds rows below those of an existing folder. If a part cannot be moved in, none stays. */
  private void append() throws IOException {
    FileSystem fs = destination.fs();
    if (!Locations.isFolder(fs, destination.path())) {
      throw output.invalid("rows can be appended only to a folder, and this is a file");
    }
    if (rows.parts().rows == 0) {
      return;
    }
    var folder = new PartFolder(fs, destination.path());
    FolderParts added = below(folder);
    PartSet parts = nextParts(folder);
    try (StagingFolder staging = StagingFolder.inside(destination, cluster, output)) {
      long[] attempts = added.writeParts(staging.taskFiles);
      Path marker = inFolder(parts.appendMarker());
      try {
        move(staging, attempts, parts, destination.path());
        staging.fs.create(marker, false).close();
      } catch (IOException | RuntimeException e) {
        withdraw(staging.fs, parts, marker);
        throw e;
      }
    }
  }

  /** Refuses rows that would not read back below the folder's. */
  private FolderParts below(PartFolder folder) throws IOException {
    if (folder.isBeingOverwritten()) {
      throw output.invalid(
          "a job that overwrites this folder is running or was killed; overwrite it again first");
    }
    if (folder.lastFile().isEmpty()) {
      return rows;
    }
    Path last = folder.lastFile().get();
    try (H5File file = HadoopFiles.open(destination.fs(), last)) {
      return rows.below(file, last.getName());
    }
  }

  /** Names the new parts. */
  private PartSet nextParts(PartFolder folder) throws IOException {
    int count = rows.parts().numPartitions();
    if (folder.lastFile().isEmpty()) {
      folder.forgetAppends();
      return PartSet.create(0, count);
    }
    Path last = folder.lastFile().get();
    PartSet parts = PartSet.create(folder.nextNumber(), count);
    if (parts.partName(0).compareTo(last.getName()) < 0) {
      throw output.invalid(
          "new parts would be read before %s, because files are read in name order",
          last.getName());
    }
    return parts;
  }

  private Path inFolder(String name) {
    return new Path(destination.path(), name);
  }

  private static void move(StagingFolder staging, long[] attempts, PartSet parts, Path folder)
      throws IOException {
    Concurrently.map(
        attempts.length,
        part -> {
          Path written = staging.taskFiles.path(TaskFiles.PART, attempts[part]);
          staging.rename(written, new Path(folder, parts.partName(part)));
          return null;
        });
  }

  /** Undoes a failed commit. The marker goes last, since it may be what hides the parts. */
  private void withdraw(FileSystem fs, PartSet parts, Path marker) {
    Cleanup.run(
        destination.path(),
        () -> {
          Concurrently.map(parts.count(), part -> fs.delete(inFolder(parts.partName(part)), false));
          fs.delete(marker, false);
        });
  }
}
