package io.h5matrix;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.H5Exception.Kind;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.lang.reflect.RecordComponent;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Holds the two sides of the JNI boundary to rust/boundary/table.txt, and to each other. */
class BoundaryTest {
  @TempDir static Path folder;
  private static Path input;

  @BeforeAll
  static void writeFile() throws IOException {
    input = folder.resolve("in.h5");
    Libhdf5.script(input, "h5py.File(path, 'w')['data'] = np.ones((4, 4))");
    NativeLibrary.require();
  }

  /** Generated code passes fields by position, so the compiler would miss two that are swapped. */
  @Test
  void handWrittenTypesHaveTheFieldsOfTheTableInItsOrder() {
    assertTrue(Table.FIELDS.size() > 40);
    Table.FIELDS.forEach(
        (type, fields) -> {
          if (type.isRecord()) {
            var names = Stream.of(type.getRecordComponents()).map(RecordComponent::getName);
            assertEquals(fields, names.toList(), type.getName());
          } else {
            for (var constructor : type.getDeclaredConstructors()) {
              var types = List.of(constructor.getParameterTypes());
              assertEquals(types.size(), new HashSet<>(types).size(), constructor.toString());
            }
          }
        });
  }

  @Test
  void sealedTypesHaveTheVariantsOfTheTable() {
    assertTrue(Table.VARIANTS.containsKey(TypeClass.class));
    Table.VARIANTS.forEach(
        (type, variants) ->
            assertEquals(Set.copyOf(variants), Set.of(type.getPermittedSubclasses())));
  }

  private static Wire.Sample sample(int count, long size, BigInteger wide) {
    return new Wire.Sample(
        true,
        Integer.MIN_VALUE,
        count,
        Long.MIN_VALUE,
        size,
        -0.0,
        wide,
        "größe? \0 \uD83D\uDE00".repeat(100),
        BitSet.valueOf(new long[] {0x81, 0, 5}),
        new boolean[] {false, true},
        new int[] {-1, 0x01020304},
        new long[] {},
        new double[] {Double.NaN, Double.MIN_VALUE},
        List.of(Optional.of(""), Optional.empty(), Optional.of("x")),
        List.of(ElementType.values()),
        List.of(
            new Region.None(),
            new Region.All(),
            new Region.Points(List.of(List.of(1L, 2L), List.of())),
            new Region.Blocks(List.of(List.of(new Region.Range(3, 4)))),
            new Region.Regular(List.of(new Region.Spacing(5, 6, 7, 8)))));
  }

  private static Object[] fields(Record record) throws ReflectiveOperationException {
    RecordComponent[] components = record.getClass().getRecordComponents();
    Object[] values = new Object[components.length];
    for (int index = 0; index < values.length; index++) {
      values[index] = components[index].getAccessor().invoke(record);
    }
    return values;
  }

  @Test
  void everyTypeComesBackFromRustAsItWent() throws Exception {
    BigInteger top = BigInteger.ONE.shiftLeft(127);
    for (BigInteger wide :
        List.of(
            BigInteger.valueOf(-1),
            BigInteger.ONE.shiftLeft(63),
            top.subtract(BigInteger.ONE),
            top.negate())) {
      Wire.Sample sent = sample(Integer.MAX_VALUE, Long.MAX_VALUE, wide);
      assertArrayEquals(fields(sent), fields(Native.echo(sent)));
    }
  }

  @Test
  void aNegativeNumberNeverBecomesALargeUnsignedOne() throws IOException {
    Expect.failure(Kind.INVALID_ARGUMENT, () -> Native.echo(sample(-7, 0, BigInteger.ONE)), "-7");
    Expect.failure(Kind.INVALID_ARGUMENT, () -> Native.echo(sample(0, -8, BigInteger.ONE)), "-8");
    try (H5File file = H5File.open(input)) {
      Expect.failure(
          Kind.INVALID_ARGUMENT, () -> Native.estimateNonZeros(file.matrix().handle, -9), "-9");
    }
  }

  /** As if a new kind of view had been added to Java alone. */
  @Test
  void storageOfAnotherTypeThanTheViewStatesIsNeverTouched() throws Exception {
    Field storage = DenseView.class.getDeclaredField("storage");
    storage.setAccessible(true);
    byte[] bytes = new byte[16];
    Object[] strangers = {bytes, new byte[][] {bytes}, ByteBuffer.allocateDirect(16), null};
    try (H5File file = H5File.open(input)) {
      for (Memory memory : Memory.everyForm(new Random(1), 4, 4)) {
        for (Object stranger : strangers) {
          storage.set(memory.view(), stranger);
          Expect.failure(
              Kind.INTERNAL,
              () -> Native.read(file.matrix().handle, memory.view(), false, 0, null),
              "does not hold");
        }
      }
    }
    assertArrayEquals(new byte[16], bytes);
  }

  @Test
  void aLibraryFromAnotherTableIsNotLoaded() throws Exception {
    Field field = Native.class.getDeclaredField("FINGERPRINT");
    field.setAccessible(true);
    String fingerprint = latin1(ByteBuffer.allocate(8).putLong(field.getLong(null)).array());
    Path classes = folder.resolve("other");
    Path changed = Files.createDirectories(classes.resolve("io/h5matrix")).resolve("Native.class");
    try (InputStream original = Native.class.getResourceAsStream("Native.class")) {
      String before = latin1(original.readAllBytes());
      String after = before.replace(fingerprint, "12345678");
      assertNotEquals(before, after);
      Files.writeString(changed, after, StandardCharsets.ISO_8859_1);
    }
    String classPath =
        String.join(
            File.pathSeparator,
            classes.toString(),
            Programs.JAR.toString(),
            Programs.home(JvmTest.class).toString());
    String main = JvmTest.Availability.class.getName();
    String output = Programs.run(List.of(Programs.JAVA, "-cp", classPath, main, input.toString()));
    Expect.mentions(output, "false", "UNAVAILABLE");
  }

  private static String latin1(byte[] bytes) {
    return new String(bytes, StandardCharsets.ISO_8859_1);
  }
}
