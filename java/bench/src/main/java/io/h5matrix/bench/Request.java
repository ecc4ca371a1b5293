package io.h5matrix.bench;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.net.URI;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.Callable;

/** One turn's work. */
final class Request {
  private static final List<MemoryPoolMXBean> HEAP =
      ManagementFactory.getMemoryPoolMXBeans().stream()
          .filter(pool -> pool.getType() == MemoryType.HEAP)
          .toList();

  private final Map<String, String> fields = new HashMap<>();
  private final StringJoiner answer = new StringJoiner("\t");
  private final BufferedReader fromDriver;
  private final PrintStream toDriver;

  Request(String line, BufferedReader fromDriver, PrintStream toDriver) {
    for (String field : line.split("\t")) {
      String[] sides = field.split("=", 2);
      fields.put(sides[0], sides[1]);
    }
    this.fromDriver = fromDriver;
    this.toDriver = toDriver;
  }

  String operation() {
    return fields.get("operation");
  }

  boolean has(String name) {
    return fields.containsKey(name);
  }

  Path path(String name) {
    return Path.of(fields.get(name));
  }

  URI uri(String name) {
    return URI.create(fields.get(name));
  }

  int number(String name) {
    return Integer.parseInt(fields.get(name));
  }

  int[] ints(String name) {
    return Arrays.stream(fields.get(name).split(",")).mapToInt(Integer::parseInt).toArray();
  }

  long[] longs(String name) {
    return Arrays.stream(ints(name)).asLongStream().toArray();
  }

  /** Offers two ways to do the work, and says whether to take the first. */
  boolean takesFirstWay(String first, String second) {
    tell("ways", first + ";" + second);
    return !second.equals(fields.get("way"));
  }

  /** Adds a field to the answer. */
  void tell(String name, Object value) {
    answer.add(name + "=" + value);
  }

  String answer() {
    return answer.toString();
  }

  /** Runs the part that counts. */
  <T> T timed(Callable<T> work) throws Exception {
    HEAP.forEach(MemoryPoolMXBean::resetPeakUsage);
    pause();
    long start = System.nanoTime();
    T result = work.call();
    long taken = System.nanoTime() - start;
    pause();
    tell("nanoseconds", taken);
    tell("heap", HEAP.stream().mapToLong(pool -> pool.getPeakUsage().getUsed()).sum());
    return result;
  }

  private void pause() throws IOException {
    toDriver.println("paused=");
    fromDriver.readLine();
  }

  /** The name of one of many-small's matrices. String.format would be a large part of the time. */
  static String smallMatrix(int number) {
    return "m" + Integer.toString(1_000_000 + number).substring(1);
  }
}
