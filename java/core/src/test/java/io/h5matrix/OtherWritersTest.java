package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Files that libhdf5 is writing while they are read. The writer is tests/swmr_writer.py. */
class OtherWritersTest {
  @TempDir Path folder;

  private record Growing(FileChannel channel) implements H5Source {
    @Override
    public long size() throws IOException {
      return channel.size();
    }

    @Override
    public int read(long position, byte[] buffer, int offset, int length) throws IOException {
      return channel.read(ByteBuffer.wrap(buffer, offset, length), position);
    }

    @Override
    public void close() throws IOException {
      channel.close();
    }
  }

  @Test
  void aGrowingFileIsReadAsFarAsItIsFlushedAndWarnsOnce() throws IOException {
    Path path = folder.resolve("live.h5");
    Path script = Path.of(System.getProperty("test.scripts"), "swmr_writer.py");
    Process writer =
        new ProcessBuilder(System.getenv("H5MATRIX_PYTHON"), script.toString(), path.toString())
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    List<LogRecord> warnings = new ArrayList<>();
    Logger logger = Logger.getLogger("io.h5matrix");
    logger.setFilter(record -> !warnings.add(record));
    try (BufferedReader answers = writer.inputReader();
        PrintWriter commands = new PrintWriter(writer.outputWriter(), true)) {
      assertEquals("5", answers.readLine());
      try (H5File closed = H5File.open(path)) {
        assertFalse(closed.isMarkedForWriting());
      }
      commands.println("open");
      assertEquals("5", answers.readLine());
      try (H5File local = H5File.open(path);
          H5File supplied = H5File.open("source", new Growing(FileChannel.open(path)))) {
        for (int round = 0; round < 12; round++) {
          commands.println("append 1");
          long[] expected =
              LongStream.rangeClosed(1, 4 * Long.parseLong(answers.readLine())).toArray();
          String name = List.of("extensible", "btree", "fixed").get(round % 3) + "-gzip-0";
          for (H5File file : List.of(local, supplied)) {
            assertTrue(file.isMarkedForWriting());
            assertArrayEquals(expected, file.dataset(name).readLongs(), name);
          }
        }
      }
    } finally {
      logger.setFilter(null);
      writer.destroyForcibly().onExit().join();
    }
    assertEquals(2, warnings.size());
    Expect.mentions(warnings.get(0).getMessage(), path.toString(), "marked as open for writing");
  }
}
