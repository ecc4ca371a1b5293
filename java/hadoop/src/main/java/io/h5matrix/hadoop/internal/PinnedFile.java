package io.h5matrix.hadoop.internal;

import io.h5matrix.H5Source.ReplacedException;
import java.io.Closeable;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.fs.EtagSource;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;

/** One version of a file. Any number of threads read its ranges, or fail if it has changed. */
final class PinnedFile implements Closeable {
  private final FileSystem fs;
  private final FileStatus status;
  private final StreamPool streams;

  /** S3A makes each request conditional on the entity tag of the status that opened the stream. */
  private final boolean storeChecksVersion;

  /** HDFS looks up a block by the file's path when it is first read, and remembers the answer. */
  private final Set<Long> checkedBlocks = ConcurrentHashMap.newKeySet();

  PinnedFile(FileSystem fs, FileStatus status) throws IOException {
    this.fs = fs;
    this.status = status;
    storeChecksVersion = Locations.isOnS3a(status) && etag(status) != null;
    streams = new StreamPool(fs, status);
  }

  long size() {
    return status.getLen();
  }

  boolean hasOneStream() {
    return streams.isShared();
  }

  void readFully(long position, byte[] buffer, int offset, int length) throws IOException {
    try {
      streams.readFully(position, buffer, offset, length);
    } catch (InterruptedIOException | SocketException e) {
      // A store that does not answer would not tell the status either.
      throw e;
    } catch (IOException e) {
      // Each stream has its own way to fail on a file that is shorter, gone or another version.
      requireUnchanged(e);
      throw e;
    }
    if (streams.isShared() && status.getBlockSize() > 0) {
      checkBlocks(position, position + length - 1);
    } else if (!storeChecksVersion) {
      requireUnchanged(null);
    }
  }

  private void checkBlocks(long first, long last) throws IOException {
    for (long block = first / status.getBlockSize();
        block <= last / status.getBlockSize();
        block++) {
      if (!checkedBlocks.contains(block)) {
        requireUnchanged(null);
        checkedBlocks.add(block);
      }
    }
  }

  /** The symptom is the failure that raised the question, or null. */
  private void requireUnchanged(IOException symptom) throws IOException {
    try {
      if (isSameVersion(fs.getFileStatus(status.getPath()))) {
        return;
      }
    } catch (FileNotFoundException e) {
      throw replaced(e);
    } catch (IOException e) {
      if (symptom == null) {
        throw e;
      }
      symptom.addSuppressed(e);
      return;
    }
    throw replaced(symptom);
  }

  private static IOException replaced(IOException cause) {
    return new ReplacedException(
        "the file was replaced or deleted while it was open; refresh it, or open it again", cause);
  }

  private boolean isSameVersion(FileStatus now) {
    if (now.getLen() != status.getLen()) {
      return false;
    }
    if (etag(now) != null && etag(status) != null) {
      return etag(now).equals(etag(status));
    }
    // Some stores report milliseconds in a listing, but whole seconds for one object.
    long modified = status.getModificationTime();
    return now.getModificationTime() == modified
        || now.getModificationTime() == modified - modified % 1000;
  }

  /** Null if there is none. Some stores quote it in one kind of answer and not in another. */
  private static String etag(FileStatus status) {
    String etag = status instanceof EtagSource tagged ? tagged.getEtag() : null;
    return etag == null || etag.isEmpty() ? null : etag.replace("\"", "");
  }

  @Override
  public void close() throws IOException {
    streams.close();
  }
}
