package io.h5matrix;

import java.util.NoSuchElementException;

/**
 * A pass over a dataset's elements in row order, for one thread at a time. They are read in blocks,
 * so memory stays bounded.
 *
 * <pre>{@code
 * try (Values values = dataset.values()) {
 *   while (values.hasNext()) {
 *     consume(values.next());
 *   }
 * }
 * }</pre>
 */
public final class Values implements AutoCloseable {
  private final H5Dataset dataset;
  private final Handle cursor;
  private final ValueReader reader;
  private Decoder batch = new Decoder(new byte[0]);
  private int leftInBatch;
  private long left;
  private long heapBytesBefore;

  Values(H5Dataset dataset, Handle cursor, long count) {
    this.dataset = dataset;
    this.cursor = cursor;
    reader = ValueReader.of(dataset.datatype(), dataset.handle);
    left = count;
  }

  /** {@return whether there is another element; after a failure there is none} */
  public boolean hasNext() {
    return left > 0;
  }

  /**
   * Reads the next element.
   *
   * @return its value
   * @throws H5Exception if it cannot be read, or this or the file is closed
   * @throws NoSuchElementException if there is none
   */
  public Value next() throws H5Exception {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    long after = left - 1;
    left = 0;
    cursor.requireOpen();
    Value value = Heap.within(dataset::failure, "", this::read);
    left = after;
    return value;
  }

  private Value read() throws H5Exception {
    if (leftInBatch == 0) {
      heapBytesBefore = heapBytes();
      batch = Reading.interruptibly(dataset::failure, () -> Native.nextValues(cursor));
      leftInBatch = batch.readInt();
    }
    leftInBatch--;
    return reader.read(batch);
  }

  /** About how much of the heap all the values that were given take. */
  long heapBytes() {
    return heapBytesBefore + batch.heapBytes();
  }

  /** Frees the block that is being read. */
  @Override
  public void close() {
    cursor.close();
  }
}
