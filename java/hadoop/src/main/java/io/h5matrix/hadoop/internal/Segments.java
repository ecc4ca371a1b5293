package io.h5matrix.hadoop.internal;

import io.h5matrix.H5Exception;
import io.h5matrix.H5File;
import io.h5matrix.OpenOptions;
import java.io.IOException;
import java.util.List;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;

/**
 * SystemDS's parallel writer cuts one file into a folder of numbered segments, with one HDF5
 * header. Such a folder counts as that file.
 */
public final class Segments {
  private Segments() {}

  /** The parts in a folder, or else the folder itself if it holds segments. */
  public static List<FileStatus> files(FileSystem fs, FileStatus folder) throws IOException {
    List<FileStatus> found = new PartFolder(fs, folder.getPath()).parts();
    return areSegments(fs, folder, found) ? List.of(folder) : found;
  }

  /** Opens a file, or a folder that {@link #files} has given. */
  public static H5File open(FileSystem fs, FileStatus file, OpenOptions options)
      throws IOException {
    if (!file.isDirectory()) {
      return HadoopSource.open(fs, file, options);
    }
    List<FileStatus> segments = new PartFolder(fs, file.getPath()).parts();
    return H5File.open(Locations.name(fs, file.getPath()), HadoopSource.of(fs, segments), options);
  }

  private static boolean areSegments(FileSystem fs, FileStatus folder, List<FileStatus> found)
      throws IOException {
    if (found.size() < 2
        || !found.stream().allMatch(file -> file.getPath().getName().matches("0-m-\\d{5}"))
        || isHdf5(fs, found.get(1))) {
      return false;
    }
    for (int index = 0; index < found.size(); index++) {
      if (Integer.parseInt(found.get(index).getPath().getName().substring(4)) != index) {
        throw new IOException(
            Locations.name(fs, folder.getPath()) + ": part " + index + " is missing");
      }
    }
    return true;
  }

  private static boolean isHdf5(FileSystem fs, FileStatus file) throws IOException {
    try {
      HadoopSource.open(fs, file, OpenOptions.defaults()).close();
      return true;
    } catch (H5Exception e) {
      if (e.kind() != H5Exception.Kind.NOT_HDF5) {
        throw e;
      }
      return false;
    }
  }
}
