package io.h5matrix.spark.internal.input;

import io.h5matrix.H5File;
import io.h5matrix.hadoop.HadoopFiles;
import io.h5matrix.hadoop.internal.Locations;
import io.h5matrix.hadoop.internal.ReadSettings;
import io.h5matrix.hadoop.internal.Segments;
import java.io.IOException;
import java.io.Serializable;
import java.net.URI;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.EtagSource;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * One file of a {@link InputMatrix}, as it was when it was loaded.
 *
 * @param firstRow the row of the whole input at which this file starts
 * @param cols all of its columns, selected or not
 */
public record InputFile(
    URI uri,
    Version version,
    ReadSettings settings,
    long firstRow,
    long rows,
    long cols,
    long rowsPerChunk,
    boolean sparse)
    implements Serializable {
  /** What tells that a file has changed. The entity tag is null where the file system has none. */
  public record Version(long length, long modified, String etag) implements Serializable {
    /** That of a folder of segments, since an object store gives a folder no fixed time. */
    static final Version SEGMENTS = new Version(0, -1, null);

    /**
     * The status must come from {@code getFileStatus}. MinIO and GCS report milliseconds in a
     * listing but whole seconds for one object, so the two cannot be compared.
     */
    static Version of(FileStatus status) {
      if (status.isDirectory()) {
        return SEGMENTS;
      }
      String etag = status instanceof EtagSource tagged ? tagged.getEtag() : null;
      return new Version(status.getLen(), status.getModificationTime(), etag);
    }

    /** Tasks that read different versions of a file would return a matrix that never existed. */
    H5File open(URI uri, ReadSettings settings, Configuration hadoop) throws IOException {
      Path path = new Path(uri);
      FileSystem fs = path.getFileSystem(hadoop);
      if (!Locations.isLocal(fs) || equals(SEGMENTS)) {
        return Segments.open(fs, unchangedStatus(fs, path), settings.options());
      }
      // A local file is opened by its path alone, so it is checked afterwards.
      H5File file = HadoopFiles.open(fs, path, settings.options());
      try {
        unchangedStatus(fs, path);
        return file;
      } catch (IOException | RuntimeException e) {
        file.close();
        throw e;
      }
    }

    private FileStatus unchangedStatus(FileSystem fs, Path path) throws IOException {
      FileStatus status = fs.getFileStatus(path);
      if (!equals(of(status))) {
        throw new IOException(
            Locations.name(fs, path)
                + ": the file has changed since it was loaded; load it again, or run REFRESH TABLE");
      }
      return status;
    }
  }

  InputFile startingAt(long row) {
    return new InputFile(uri, version, settings, row, rows, cols, rowsPerChunk, sparse);
  }

  public Path path() {
    return new Path(uri);
  }

  /** Whether it is stored by columns, so that any row costs a pass over all entries. */
  public boolean isCsc() {
    return sparse && rowsPerChunk > 1;
  }

  public H5File open(Configuration hadoop) throws IOException {
    return version.open(uri, settings, hadoop);
  }
}
