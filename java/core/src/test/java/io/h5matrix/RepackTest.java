package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.H5Exception.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

class RepackTest {
  private static final DenseView VALUES =
      DenseView.of(2000, 50, IntStream.range(0, 100_000).mapToDouble(i -> i % 7).toArray());
  private static final WriteOptions GZIP = WriteOptions.defaults().gzip(1).chunks(100, 50);

  @TempDir Path folder;
  private Path in;
  private Path out;

  @BeforeEach
  void writeInput() throws IOException {
    in = folder.resolve("in.h5");
    out = folder.resolve("out.h5");
    try (H5Writer writer = H5Writer.create(in)) {
      for (String path : List.of("/a", "/b", "/c")) {
        writer.write(path, VALUES, WriteOptions.defaults().shuffle());
      }
      writer.commitWithoutSync();
    }
  }

  private List<String> filtersOf(String path) throws IOException {
    try (H5File file = H5File.open(out)) {
      return file.dataset(path).filters().stream().map(Filter::name).toList();
    }
  }

  @Test
  void optionsChangeTheDatasetsThatTheyName() throws IOException {
    try (H5File file = H5File.open(in)) {
      Repacked sizes = file.repack(out, RepackOptions.defaults().storage(GZIP).only("a").only("b"));
      assertEquals(Files.size(in), sizes.bytesBefore());
      assertEquals(Files.size(out), sizes.bytesAfter());
      assertEquals(List.of("shuffle", "deflate"), filtersOf("/a"));
      assertEquals(List.of("shuffle", "deflate"), filtersOf("/b"));
      assertEquals(List.of("shuffle"), filtersOf("/c"));
      file.repack(out, RepackOptions.defaults().storage(GZIP).noFilters());
      assertEquals(List.of("deflate"), filtersOf("/c"));
      file.repack(out, RepackOptions.defaults().contiguous());
    }
    try (H5File file = H5File.open(out)) {
      assertEquals(Layout.CONTIGUOUS, file.dataset("/a").layout());
    }
  }

  @Test
  void theBytesDoNotDependOnTheThreads() throws IOException {
    Path other = folder.resolve("other.h5");
    try (H5File file = H5File.open(in)) {
      file.repack(out, RepackOptions.defaults().storage(GZIP.threads(1)));
      file.repack(other, RepackOptions.defaults().storage(GZIP.threads(3)));
    }
    assertArrayEquals(Files.readAllBytes(out), Files.readAllBytes(other));
  }

  @Test
  @DisabledIfSystemProperty(
      named = "test.wine",
      matches = "true",
      disabledReason = "Wine 8 cannot replace a file that is open")
  void inPlaceNothingIsLostThatWasCommittedSinceOpening() throws IOException {
    try (H5File file = H5File.open(in)) {
      try (H5Writer writer = H5Writer.open(in)) {
        writer.write("/later", VALUES);
        var refusal =
            assertThrows(H5Exception.class, () -> file.repack(in, RepackOptions.defaults()));
        assertEquals(Kind.LOCKED, refusal.kind());
        writer.commitWithoutSync();
      }
      file.repack(in, RepackOptions.defaults());
      file.refresh();
      assertEquals(List.of("/a", "/b", "/c", "/later"), file.matrices());
    }
  }

  @Test
  void progressRisesToTheSizeAndCancellingLeavesNothing() throws IOException {
    for (RepackOptions options :
        List.of(RepackOptions.defaults(), RepackOptions.defaults().storage(GZIP))) {
      List<Long> done = new ArrayList<>();
      try (H5File file = H5File.open(in)) {
        RepackOptions cancelling = options.progress((bytes, total) -> bytes < total / 2);
        var failure = assertThrows(H5Exception.class, () -> file.repack(out, cancelling));
        assertEquals(Kind.CANCELLED, failure.kind());
        assertArrayEquals(new String[] {"in.h5"}, folder.toFile().list());
        file.repack(out, options.progress((bytes, total) -> done.add(bytes)));
      }
      assertEquals(done.stream().sorted().toList(), done);
      assertEquals(Files.size(in), done.get(done.size() - 1));
      assertTrue(done.stream().distinct().count() > 3);
      Files.delete(out);
    }
  }

  @Test
  void optionsThatChangeValuesAreRefused() throws IOException {
    try (H5File file = H5File.open(in)) {
      RepackOptions packing = RepackOptions.defaults().storage(WriteOptions.defaults().pack());
      var refusal = assertThrows(H5Exception.class, () -> file.repack(out, packing));
      assertEquals(Kind.INVALID_ARGUMENT, refusal.kind());
    }
  }
}
