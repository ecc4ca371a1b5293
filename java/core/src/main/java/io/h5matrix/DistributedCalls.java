package io.h5matrix;

import io.h5matrix.internal.Distributed;
import java.io.OutputStream;
import java.util.Objects;

/** Made by {@link Distributed#calls}. */
final class DistributedCalls implements Distributed {
  @Override
  public long[] rowOffsets(H5Matrix matrix, long[] rows) throws H5Exception {
    return Native.rowOffsets(matrix.handle, Objects.requireNonNull(rows));
  }

  @Override
  public H5Writer createAround(String name, OutputStream head, long gap, OutputStream tail)
      throws H5Exception {
    if (gap < 0) {
      throw new IllegalArgumentException("a gap cannot have the length " + gap);
    }
    ByteChannel before = ByteChannel.to(Objects.requireNonNull(head));
    ByteChannel after = ByteChannel.to(Objects.requireNonNull(tail));
    NativeLibrary.require();
    long id = Native.openWriterAround(name, before, gap, after, NativeLibrary.temporaryFolder());
    return new H5Writer(new Handle(id, name, "writer"));
  }

  @Override
  public void adopt(TileWriter tiles, H5Dataset part, long offset) throws H5Exception {
    if (offset < 0) {
      throw new IllegalArgumentException("a part cannot have the offset " + offset);
    }
    Native.adopt(tiles.handle, part.handle, offset);
  }

  @Override
  public void adoptRows(TableWriter table, H5Dataset part, long offset, long firstRow)
      throws H5Exception {
    Native.adoptRows(table.handle, part.handle, offset, firstRow);
  }

  @Override
  public long stringRoom(long[] lengths) throws H5Exception {
    NativeLibrary.require();
    return Native.stringRoom(lengths);
  }

  @Override
  public void divertStrings(TableWriter part, OutputStream text, long offset, long room)
      throws H5Exception {
    Native.divertStrings(part.handle, ByteChannel.to(Objects.requireNonNull(text)), offset, room);
  }
}
