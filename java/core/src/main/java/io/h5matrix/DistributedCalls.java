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
  public long[] rowOffsets(H5Table table, long[] rows) throws H5Exception {
    return Native.tableRowOffsets(table.handle(), Objects.requireNonNull(rows));
  }

  @Override
  public long rowsPerChunk(H5Table table) throws H5Exception {
    return Native.tableRowsPerChunk(table.handle());
  }

  @Override
  public long[] float16Columns(H5Table table) throws H5Exception {
    return Native.float16Columns(table.handle());
  }

  @Override
  public boolean isFloat16(H5Matrix matrix) throws H5Exception {
    return Native.isFloat16(matrix.handle);
  }

  @Override
  public H5Table columnsAt(H5Table table, long[] places) throws H5Exception {
    return table.columnsAt(places);
  }

  @Override
  public String mainPath(H5File file) throws H5Exception {
    return Native.mainPath(file.handle);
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
  public void markAnnDataPart(H5Writer writer, String path, long[] shape) throws H5Exception {
    Native.markPart(writer.handle, path, shape);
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
