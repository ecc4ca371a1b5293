package io.h5matrix.systemds.internal;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.sysds.runtime.controlprogram.caching.CacheableData;
import org.apache.sysds.runtime.controlprogram.context.ExecutionContext;
import org.apache.sysds.runtime.instructions.cp.Data;
import org.apache.sysds.runtime.instructions.cp.FunctionCallCPInstruction;
import org.apache.sysds.runtime.instructions.cp.ListObject;

/** Finds a script's matrices and frames. SystemDS shows a function only its own. */
public final class LiveVariables {
  /** The contexts from which this thread has called functions, the outermost first. */
  private static final ThreadLocal<List<WeakReference<ExecutionContext>>> CALLERS =
      ThreadLocal.withInitial(ArrayList::new);

  private LiveVariables() {}

  public static boolean noteCall(FunctionCallCPInstruction call, ExecutionContext caller) {
    callersOf(caller).add(new WeakReference<>(caller));
    return false;
  }

  /** Forgets the calls that have returned, as they all have from a context that runs again. */
  private static List<WeakReference<ExecutionContext>> callersOf(ExecutionContext running) {
    List<WeakReference<ExecutionContext>> callers = CALLERS.get();
    for (int depth = 0; depth < callers.size(); depth++) {
      ExecutionContext caller = callers.get(depth).get();
      if (caller == running || caller == null || caller.getProgram() != running.getProgram()) {
        callers.subList(depth, callers.size()).clear();
      }
    }
    return callers;
  }

  /** Those of the running function and of its callers, in lists too. */
  static List<CacheableData<?>> of(ExecutionContext running) {
    List<CacheableData<?>> found = new ArrayList<>();
    Stream.concat(Stream.of(running), callersOf(running).stream().map(WeakReference::get))
        .filter(Objects::nonNull)
        .flatMap(context -> context.getVariables().entrySet().stream())
        .forEach(variable -> collect(variable.getValue(), found));
    return found;
  }

  private static void collect(Data variable, List<CacheableData<?>> found) {
    if (variable instanceof CacheableData<?> data) {
      found.add(data);
    } else if (variable instanceof ListObject list) {
      list.getData().forEach(element -> collect(element, found));
    }
  }
}
