package io.h5matrix.spark.internal.shuffle;

import io.h5matrix.spark.internal.RowsRelation;
import io.h5matrix.spark.internal.output.OutputOptions;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.zip.CRC32C;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.io.LZ4CompressionCodec;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.storage.StorageLevel;

/**
 * One evaluation of a frame, kept on the executors' disks. Spark evaluates a lost partition again,
 * and a checksum tells whether that gave the same rows in the same order. So numbers that were
 * handed out by position never go to other rows.
 */
final class PinnedRows implements AutoCloseable {
  private static final int BLOCK_BYTES = 256 << 10;

  private final SQLContext context;
  private final StructType schema;
  private final OutputOptions output;
  private final JavaRDD<byte[]> blocks;

  /** For each partition its {@link RowNumbers}, and then its checksum. */
  private final List<long[]> partitions;

  /** The frame's first column is {@code row}. */
  PinnedRows(Dataset<Row> frame, OutputOptions output) {
    context = frame.sparkSession().sqlContext();
    schema = frame.schema();
    this.output = output;
    blocks = blocksOf(frame).persist(StorageLevel.DISK_ONLY());
    try {
      partitions = survey(blocks, schema.size(), output);
    } catch (Exception e) {
      // Scala throws checked exceptions without declaring them.
      close();
      throw e;
    }
  }

  @SuppressWarnings("serial") // javac takes any subpackage of "internal" for one of the JDK's.
  private static JavaRDD<byte[]> blocksOf(Dataset<Row> frame) {
    StructType schema = frame.schema();
    return frame
        .queryExecution()
        .toRdd()
        .toJavaRDD()
        .mapPartitions(rows -> new Blocks(rows, new RecordBuffer(schema)));
  }

  @SuppressWarnings("serial")
  private static List<long[]> survey(JavaRDD<byte[]> blocks, int fields, OutputOptions output) {
    return blocks
        .mapPartitions(
            own -> {
              var rows = new Rows(own, fields);
              long[] numbers = NumberedFrame.numbersOf(rows, output).toLongs();
              long[] found = Arrays.copyOf(numbers, numbers.length + 1);
              found[numbers.length] = rows.checksum.getValue();
              return List.of(found).iterator();
            })
        .collect();
  }

  RowNumbers numbers() {
    return RowNumbers.of(partitions);
  }

  /** The rows, with their own numbers or with those of their positions. */
  Dataset<Row> frame(boolean renumbered) {
    long[] starts = new long[partitions.size() + 1];
    for (int at = 0; at < partitions.size(); at++) {
      starts[at + 1] = starts[at] + partitions.get(at)[0];
    }
    long[] checksums = partitions.stream().mapToLong(own -> own[own.length - 1]).toArray();
    JavaRDD<InternalRow> rows = rows(blocks, schema.size(), starts, checksums, renumbered, output);
    return context
        .sparkSession()
        .baseRelationToDataFrame(new RowsRelation(context, schema, rows.rdd()));
  }

  @SuppressWarnings("serial")
  private static JavaRDD<InternalRow> rows(
      JavaRDD<byte[]> blocks,
      int fields,
      long[] starts,
      long[] checksums,
      boolean renumbered,
      OutputOptions output) {
    return blocks.mapPartitionsWithIndex(
        (at, own) ->
            new Checked(
                new Rows(own, fields),
                starts[at],
                starts[at + 1],
                checksums[at],
                renumbered,
                output),
        false);
  }

  @Override
  public void close() {
    blocks.unpersist(false);
  }

  private static LZ4CompressionCodec codec() {
    return new LZ4CompressionCodec(SparkEnv.get().conf());
  }

  /** Packs rows into compressed blocks. */
  private record Blocks(Iterator<InternalRow> rows, RecordBuffer buffer)
      implements Iterator<byte[]> {
    @Override
    public boolean hasNext() {
      return rows.hasNext();
    }

    @Override
    public byte[] next() {
      while (buffer.size() < BLOCK_BYTES && rows.hasNext()) {
        buffer.add(rows.next());
      }
      var block = new ByteArrayOutputStream();
      try (var out = codec().compressedOutputStream(block)) {
        out.write(buffer.take());
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      return block.toByteArray();
    }
  }

  /** Unpacks blocks. */
  private static final class Rows implements Iterator<InternalRow> {
    private final CRC32C checksum = new CRC32C();
    private final Iterator<byte[]> blocks;
    private final int fields;
    private ByteBuffer block = ByteBuffer.allocate(0);

    Rows(Iterator<byte[]> blocks, int fields) {
      this.blocks = blocks;
      this.fields = fields;
    }

    @Override
    public boolean hasNext() {
      return block.hasRemaining() || blocks.hasNext();
    }

    @Override
    public InternalRow next() {
      if (!block.hasRemaining()) {
        try (var in = codec().compressedInputStream(new ByteArrayInputStream(blocks.next()))) {
          block = RowRuns.wrap(in.readAllBytes());
        } catch (IOException e) {
          throw new UncheckedIOException(e);
        }
        checksum.update(block.array());
      }
      return RecordBuffer.next(block, fields);
    }
  }

  /** Fails unless a partition has the rows that it had at first. */
  private static final class Checked implements Iterator<InternalRow> {
    private final Rows rows;
    private final long end;
    private final long checksum;
    private final boolean renumbers;
    private final OutputOptions output;
    private long position;

    Checked(
        Rows rows, long start, long end, long checksum, boolean renumbers, OutputOptions output) {
      this.rows = rows;
      this.end = end;
      this.checksum = checksum;
      this.renumbers = renumbers;
      this.output = output;
      position = start;
    }

    @Override
    public boolean hasNext() {
      boolean hasMore = rows.hasNext();
      if (hasMore != position < end || (!hasMore && rows.checksum.getValue() != checksum)) {
        throw output.invalid(
            "a partition was lost, and had other rows or another order when Spark evaluated it"
                + " again; run the job again, or checkpoint the frame first");
      }
      return hasMore;
    }

    @Override
    public InternalRow next() {
      InternalRow row = rows.next();
      if (renumbers) {
        row.setLong(0, position);
      }
      position++;
      return row;
    }
  }
}
