package io.h5matrix;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.channels.SeekableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.ZipEntry;

/** Reads a file of any NIO provider at a position, on several threads at once. */
interface NioReader extends Closeable {
  /** As {@link H5Source#read}. */
  int read(long position, byte[] buffer, int offset, int length) throws IOException;

  @Override
  default void close() throws IOException {}

  /** With {@code keepsChannels}, they stay open while nothing is read. */
  static NioReader of(Path path, boolean keepsChannels) throws IOException {
    // A channel of the JDK's zip provider would hold the whole entry on the heap.
    if (!path.getFileSystem().supportedFileAttributeViews().contains("zip")) {
      return new ChannelPool(path, keepsChannels);
    }
    boolean isStored = Files.getAttribute(path, "zip:method").equals(ZipEntry.STORED);
    return isStored ? new StoredEntry(path) : InflatedEntry.of(path);
  }

  /** An entry that is not compressed, whose stream skips without reading. */
  record StoredEntry(Path path) implements NioReader {
    @Override
    public int read(long position, byte[] buffer, int offset, int length) throws IOException {
      try (InputStream stream = Files.newInputStream(path)) {
        // The JDK's stream finds the start of the data with its first read, and skips wrongly
        // before.
        if (position > 0 && stream.read() >= 0) {
          stream.skipNBytes(position - 1);
        }
        return stream.readNBytes(buffer, offset, length);
      }
    }
  }

  /** A compressed entry, which can be read only from its start, in a temporary file. */
  record InflatedEntry(FileChannel copy) implements NioReader {
    static InflatedEntry of(Path path) throws IOException {
      try (InputStream stream = Files.newInputStream(path)) {
        Path temporary = Files.createTempFile(NativeLibrary.temporaryFolder(), "h5matrix-", ".h5");
        FileChannel copy = FileChannel.open(temporary, READ, WRITE, DELETE_ON_CLOSE);
        try {
          stream.transferTo(Channels.newOutputStream(copy));
          return new InflatedEntry(copy);
        } catch (IOException | RuntimeException e) {
          copy.close();
          throw e;
        }
      }
    }

    @Override
    public int read(long position, byte[] buffer, int offset, int length) throws IOException {
      return copy.read(ByteBuffer.wrap(buffer, offset, length), position);
    }

    @Override
    public void close() throws IOException {
      copy.close();
    }
  }

  /** A channel has one position, so each read takes one for itself. */
  final class ChannelPool implements NioReader {
    private record Idle(SeekableByteChannel channel, long position) {}

    private final Path path;
    private final boolean keepsChannels;
    private final List<Idle> idle = new ArrayList<>();
    private int running;

    ChannelPool(Path path, boolean keepsChannels) {
      this.path = path;
      this.keepsChannels = keepsChannels;
    }

    @Override
    public int read(long position, byte[] buffer, int offset, int length) throws IOException {
      SeekableByteChannel channel = take(position);
      Idle usable = null;
      try {
        channel = channel == null ? Files.newByteChannel(path) : channel;
        channel.position(position);
        ByteBuffer target = ByteBuffer.wrap(buffer, offset, length);
        for (int count = 1; count > 0 && target.hasRemaining(); ) {
          count = channel.read(target);
        }
        usable = new Idle(channel, position + length - target.remaining());
        return length - target.remaining();
      } finally {
        if (giveBack(usable)) {
          close();
        }
        if (usable == null && channel != null) {
          channel.close();
        }
      }
    }

    /** Prefers the channel that stands nearest, since it may have read ahead. */
    private synchronized SeekableByteChannel take(long position) {
      running++;
      Idle nearest = null;
      for (Idle one : idle) {
        if (nearest == null
            || Math.abs(one.position - position) < Math.abs(nearest.position - position)) {
          nearest = one;
        }
      }
      idle.remove(nearest);
      return nearest == null ? null : nearest.channel;
    }

    /** Tells whether the idle channels are to be closed now. */
    private synchronized boolean giveBack(Idle usable) {
      if (usable != null) {
        idle.add(usable);
      }
      return --running == 0 && !keepsChannels;
    }

    @Override
    public void close() throws IOException {
      List<Idle> closing;
      synchronized (this) {
        closing = List.copyOf(idle);
        idle.clear();
      }
      IOException failure = null;
      for (Idle one : closing) {
        try {
          one.channel.close();
        } catch (IOException e) {
          failure = e;
        }
      }
      if (failure != null) {
        throw failure;
      }
    }
  }
}
