package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.h5matrix.H5Exception.Kind;
import io.h5matrix.TypeClass.ByteOrder;
import io.h5matrix.TypeClass.Padding;
import io.h5matrix.TypeClass.ReferenceFormat;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Datasets and attributes of any type, with libhdf5 as the judge. */
class WriteValuesTest {
  private static final WriteOptions PLAIN = WriteOptions.defaults();
  private static final long[] SCALAR = {};
  private static final Datatype INT8 = Datatype.of(ElementType.INT8);

  @TempDir Path folder;

  private Path out() {
    return folder.resolve("out.h5");
  }

  private void judge(String checks) throws IOException {
    Libhdf5.script(out(), "file = h5py.File(path)\n" + checks);
  }

  @Test
  void everyTypeIsWrittenAndWhatIsReadCanBeWrittenAgain() throws IOException {
    List<String> names = Stream.of("abcdefghijk".split("")).toList();
    Datatype record =
        Datatype.compound(
            names,
            List.of(
                Datatype.of(ElementType.UINT64).withByteOrder(ByteOrder.BIG),
                Datatype.float16(),
                Datatype.of(ElementType.BOOL),
                Datatype.bitField(1),
                Datatype.string(),
                Datatype.fixedString(3).withPadding(Padding.SPACES).ascii(),
                Datatype.opaque(2, ""),
                Datatype.enumeration(INT8, List.of("red", "blue"), new long[] {-1, 7}),
                Datatype.array(INT8, 1, 2),
                Datatype.sequence(INT8),
                Datatype.complex(Datatype.of(ElementType.FLOAT32))));
    Value pair = Value.of(List.of(Value.of(1), Value.of(2)));
    Value value =
        new Value.OfCompound(
            names,
            List.of(
                new Value.OfInteger(BigInteger.ONE.shiftLeft(63)),
                Value.of(0.5),
                Value.of(true),
                Value.of(255),
                Value.of("数据 😀"),
                Value.of("ab"),
                new Value.OfOpaque(new byte[] {1, 2}),
                Value.of("blue"),
                pair,
                pair,
                new Value.OfComplex(1, -2)));
    try (H5Writer out = H5Writer.open(out())) {
      out.writeValues("/made", record, SCALAR, List.of(value), PLAIN);
      out.checkpointWithoutSync();
      try (H5File file = H5File.open(out())) {
        H5Dataset made = file.dataset("/made");
        assertEquals(record, made.datatype());
        out.writeValues("/again", made.datatype(), SCALAR, made.readValues(), PLAIN);
        out.attribute("/", "a", AttributeValue.of(made.datatype(), SCALAR, made.readValues()));
      }
      out.writeNull("/null", INT8);
      out.attribute("/", "null", AttributeValue.ofNull(INT8));
      out.writeDatatype("/kind", Datatype.bfloat16());
      out.commitWithoutSync();
    }
    judge(
        """
        for record in file['made'][()], file['again'][()], file.attrs['a']:
            found = [np.asarray(record[name]).tolist() for name in 'abcdefghijk']
            text = '数据 😀'.encode()
            assert found == [2**63, 0.5, True, 255, text, b'ab', b'\\1\\2', 7, [[1, 2]], [1, 2], 1 - 2j], found
        assert file['null'][()] == file.attrs['null'] == h5py.Empty('i1')
        assert file['kind'].id.get_fields() == (15, 7, 8, 0, 7)
        """);
  }

  @Test
  void valuesComeInBatchesAndInRows() throws IOException {
    Iterable<Value> texts =
        () -> IntStream.range(0, 60_000).mapToObj(n -> Value.of("t" + n)).iterator();
    try (H5Writer out = H5Writer.create(out())) {
      out.writeValues("/many", Datatype.string(), new long[] {30_000, 2}, texts, PLAIN.gzip(1));
      ValueWriter log =
          out.streamValues("/log", Datatype.string(), new long[] {H5Writer.UNKNOWN_ROWS}, PLAIN);
      log.append(List.of(Value.of("a")));
      out.checkpointWithoutSync();
      Expect.failure(
          Kind.CONVERSION,
          () -> log.append(List.of(Value.of("b"), Value.of(1))),
          "/log: element 2");
      out.extendValues("/log").append(List.of(Value.of("c")));
      assertEquals(2, log.rows());
      assertEquals(Datatype.string(), log.datatype());
      WriteOptions halves = PLAIN.datatype(Datatype.float16()).fillValue(Value.of(-1));
      out.tiles("/half", ElementType.FLOAT64, new long[] {1, 2}, halves)
          .write(0, 0, DenseView.of(1, 1, new double[] {0.1}));
      out.commitWithoutSync();
      Expect.failure(Kind.CLOSED, () -> log.append(List.of()));
    }
    judge(
        """
        assert file['many'].asstr()[()].ravel().tolist() == [f't{n}' for n in range(60_000)]
        assert file['log'].asstr()[()].tolist() == ['a', 'c']
        assert file['half'].dtype == 'f2' and file['half'][()].tolist() == [[np.float16(0.1), -1]]
        """);
  }

  @Test
  void referencesScalesLinksAndTheUserBlock() throws IOException {
    try (H5Writer out = H5Writer.create(out())) {
      out.setUserBlock(new byte[] {'h', 'i'});
      out.setTrackOrder(true);
      Reference later = out.reference("/z");
      Expect.failure(Kind.INVALID_ARGUMENT, later::follow, "was read");
      Expect.failure(Kind.NOT_FOUND, out::commit, "/z");
      out.write("/z", DenseArray.wrap(2, 2, new double[] {1, 2, 3, 4}));
      List<Value> objects = List.of(Value.of(later), new Value.OfReference(Optional.empty()));
      out.writeValues(
          "/y", Datatype.reference(ReferenceFormat.OBJECT), new long[] {2}, objects, PLAIN);
      Value part = Value.of(later.withRegion(new Region.Points(List.of(List.of(1L, 0L)))));
      out.attribute(
          "/",
          "part",
          AttributeValue.of(Datatype.reference(ReferenceFormat.REGION), SCALAR, List.of(part)));
      out.writeStrings("/x", List.of("a", "b"), PLAIN);
      out.makeScale("/x", "letters");
      out.attachScale("/z", 1, "/x");
      out.externalLink("/w", "other.h5", "/data");
      out.commitWithoutSync();
    }
    judge(
        """
        assert open(path, 'rb').read(3) == b'hi\\0' and list(file) == ['z', 'y', 'x', 'w']
        assert file[file['y'][0]].name == '/z' and not file['y'][1]
        assert file['z'][file.attrs['part']].ravel().tolist() == [3]
        assert file['z'].dims[1]['letters'] == file['x']
        assert file.get('w', getlink=True).filename == 'other.h5'
        """);
    try (H5File file = H5File.open(out());
        H5Writer other = H5Writer.create(folder.resolve("other.h5"))) {
      H5Dataset y = file.dataset("/y");
      Expect.failure(
          Kind.INVALID_ARGUMENT,
          () -> other.writeValues("/y", y.datatype(), y.shape(), y.readValues(), PLAIN),
          "not made by this writer");
    }
  }

  @Test
  void badTypesAndValuesAreRefusedAndAddNothing() throws IOException {
    Expect.illegal(() -> Datatype.fixedString(-1), "-1");
    Expect.illegal(() -> Datatype.compound(List.of("a"), List.of()), "1 names");
    Expect.illegal(() -> Datatype.array(INT8, 1L << 40), "4 GiB");
    Expect.illegal(INT8::ascii, "only a string");
    Value deep = Value.of(0);
    for (int depth = 0; depth < 100_000; depth++) {
      deep = Value.of(List.of(deep));
    }
    try (H5Writer out = H5Writer.create(out())) {
      refuse(out, Kind.TOO_LARGE, deep, "nests");
      refuse(out, Kind.CONVERSION, Value.of(300), "out.h5: /x: element 1: the value 300");
      refuse(out, Kind.CONVERSION, new Value.OfInteger(BigInteger.ONE.shiftLeft(127)), "128 bits");
      refuse(out, Kind.INVALID_ARGUMENT, new Value.OfCompound(List.of("a"), List.of()), "[a]");
      Iterable<Value> failing =
          () -> Stream.of(1, 0).map(divisor -> Value.of(1 / divisor)).iterator();
      assertThrows(
          ArithmeticException.class,
          () -> out.writeValues("/x", INT8, new long[] {2}, failing, PLAIN));
      assertFalse(out.contains("/x"));
      out.commitWithoutSync();
    }
  }

  private static void refuse(H5Writer out, Kind kind, Value value, String cause) {
    Expect.failure(
        kind,
        () -> out.writeValues("/x", INT8, new long[] {2}, List.of(Value.of(0), value), PLAIN),
        cause);
  }

  @Test
  void textThatIsNotUtf8KeepsItsBytes() throws IOException {
    List<Value> texts = List.of(new Value.OfOpaque(new byte[] {'f', (byte) 0xE9}), Value.of("é"));
    long[] shape = {2};
    try (H5Writer out = H5Writer.create(out())) {
      out.writeValues("/texts", Datatype.fixedString(3), shape, texts, PLAIN);
      out.attribute("/", "texts", AttributeValue.of(Datatype.string(), shape, texts));
      out.commitWithoutSync();
    }
    try (H5File file = H5File.open(out());
        Values values = file.dataset("/texts").exactValues()) {
      assertEquals(texts, List.of(values.next(), values.next()));
      assertEquals(texts, file.root().attribute("texts").readExactValues());
      assertEquals(List.of("f\uFFFD", "é"), file.dataset("/texts").readStrings());
    }
    judge("assert file['texts'][()].tolist() == [b'f\\xe9', b'\\xc3\\xa9']");
  }
}
