package io.h5matrix.systemds.internal;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.apache.sysds.common.Types.DataType;
import org.apache.sysds.common.Types.FileFormat;
import org.apache.sysds.common.Types.OpOpData;
import org.apache.sysds.hops.DataOp;
import org.apache.sysds.hops.Hop;
import org.apache.sysds.hops.LiteralOp;
import org.apache.sysds.hops.recompile.Recompiler;
import org.apache.sysds.hops.rewrite.ProgramRewriteStatus;
import org.apache.sysds.hops.rewrite.RewriteMergeBlockSequence;
import org.apache.sysds.hops.rewrite.RewriteRemoveReadAfterWrite;
import org.apache.sysds.parser.ConstIdentifier;
import org.apache.sysds.parser.DMLProgram;
import org.apache.sysds.parser.DMLTranslator;
import org.apache.sysds.parser.DataExpression;
import org.apache.sysds.parser.DataIdentifier;
import org.apache.sysds.parser.Expression;
import org.apache.sysds.parser.StatementBlock;
import org.apache.sysds.parser.StringIdentifier;
import org.apache.sysds.runtime.controlprogram.BasicProgramBlock;
import org.apache.sysds.runtime.meta.MetaDataAll;

/** Tells SystemDS's compiler the sizes of datasets, and that one file can hold several. */
public final class CompilerHooks {
  /** The dataset of a write that names none, as in Spark. */
  private static final String UNNAMED_DATASET = "data";

  /** The script that this thread validates, or validated last. */
  private static final ThreadLocal<Script> SCRIPT = new ThreadLocal<>();

  private static final class Script {
    final Map<DataExpression, ReadStatement> reads = new HashMap<>();

    /** The reads for which MLContext supplies the data, so that their path means nothing. */
    final Set<DataExpression> bound = new HashSet<>();

    final ScriptWrites writes;

    /** The read that SystemDS's own code is validating on our behalf. */
    DataExpression validating;

    Script(DMLProgram program) {
      writes = new ScriptWrites(program, this::statement);
    }

    ReadStatement statement(DataExpression read) {
      return reads.computeIfAbsent(read, ReadStatement::new);
    }
  }

  private CompilerHooks() {}

  public static boolean beginScript(
      DMLTranslator translator, DMLProgram program, boolean withFunctions) {
    SCRIPT.set(new Script(program));
    return false;
  }

  public static boolean noteBinding(DataExpression read, boolean readsMetadata) {
    if (!readsMetadata && SCRIPT.get() != null) {
      SCRIPT.get().bound.add(read);
    }
    return false;
  }

  public static boolean validate(
      DataExpression expression,
      HashMap<String, DataIdentifier> variables,
      HashMap<String, ConstIdentifier> constants,
      boolean conditional) {
    if (expression.getOpCode() == Expression.DataOp.WRITE) {
      nameDataset(expression, variables, constants);
    }
    Script script = SCRIPT.get();
    if (!expression.isRead()
        || script == null
        || script.validating == expression
        || script.bound.contains(expression)) {
      return false;
    }
    ReadStatement read = script.statement(expression);
    Optional<String> file = read.hdf5File(constants);
    if (file.isEmpty()) {
      return false;
    }
    boolean mayBeRewritten = script.writes.mayPrecede(expression, file.get());
    read.prepare(file.get(), constants, mayBeRewritten);
    script.validating = expression;
    try {
      // In a conditional statement, a file that does not exist yet is no error.
      expression.validateExpression(variables, constants, conditional || mayBeRewritten);
    } finally {
      script.validating = null;
    }
    read.finish();
    return true;
  }

  private static void nameDataset(
      DataExpression write,
      Map<String, DataIdentifier> variables,
      Map<String, ConstIdentifier> constants) {
    if (ReadStatement.isHdf5(
            ReadStatement.constant(write.getVarParam(DataExpression.FORMAT_TYPE), constants))
        && write.getOutput() instanceof DataIdentifier written) {
      DataIdentifier variable = variables.get(written.getName());
      if (variable != null && variable.getDataType() == DataType.SCALAR) {
        write.raiseValidateError("a scalar cannot be written as HDF5; use as.matrix", false);
      }
      write
          .getVarParams()
          .putIfAbsent(
              DataExpression.HDF5_DATASET_NAME, new StringIdentifier(UNNAMED_DATASET, write));
    }
  }

  /** {@link ReadStatement} has already taken from the .mtd file what applies to the dataset. */
  public static HashMap<String, Expression> skipMetadata(
      MetaDataAll metadata,
      String file,
      boolean conditional,
      HashMap<String, Expression> arguments) {
    return SCRIPT.get() != null && SCRIPT.get().validating != null ? arguments : null;
  }

  /**
   * Gives sizes to a read that had none when the script was compiled. SystemDS also asks while it
   * optimizes, but only a block that is about to run sees the file that it will read.
   */
  public static boolean refreshSizes(DataOp read) {
    if (read.getFileFormat() != FileFormat.HDF5) {
      return false;
    }
    String dataset = literal(read, DataExpression.HDF5_DATASET_NAME);
    if (dataset != null && isAboutToRun()) {
      Sizes sizes = Sizes.of(read.getFileName(), dataset, read.getDataType() == DataType.FRAME);
      read.setDim1(sizes.rows());
      read.setDim2(sizes.cols());
      read.setNnz(sizes.nonZeros());
    }
    return true;
  }

  private static boolean isAboutToRun() {
    Set<String> callees = Set.of(CompilerHooks.class.getName(), Recompiler.class.getName());
    return StackWalker.getInstance()
        .walk(
            frames ->
                frames
                    .map(StackWalker.StackFrame::getClassName)
                    .dropWhile(callees::contains)
                    .findFirst())
        .equals(Optional.of(BasicProgramBlock.class.getName()));
  }

  /** Null unless the hop has that argument, as a literal. */
  private static String literal(DataOp hop, String argument) {
    try {
      Hop input = hop.getInput().get(hop.getParameterIndex(argument));
      return input instanceof LiteralOp value ? value.getStringValue() : null;
    } catch (NullPointerException e) {
      // A DataOp has no other way to tell that it lacks an argument.
      return null;
    }
  }

  /**
   * SystemDS replaces a read with the value that the same block writes under the same key. Its key
   * is the path alone, which would give a read another dataset's values.
   */
  public static boolean pairReadsWithWrites(
      RewriteRemoveReadAfterWrite rewrite,
      Hop hop,
      HashMap<String, Hop> writes,
      HashMap<String, Hop> reads) {
    if (hop.isVisited()
        || !(hop instanceof DataOp data)
        || !data.isPersistentReadWrite()
        || data.getFileFormat() != FileFormat.HDF5) {
      return false;
    }
    String dataset = String.valueOf(literal(data, DataExpression.HDF5_DATASET_NAME));
    String key =
        String.join(
            "\0",
            literal(data, DataExpression.IO_FILENAME),
            String.join("/", Engine.steps(dataset)),
            data.getDataType().name());
    if (data.getOp() == OpOpData.PERSISTENTWRITE) {
      writes.put(key, data);
    } else if (!dataset.equals(Engine.MAIN_DATASET)) {
      if (writes.containsKey(key)) {
        String pair = key + data.getHopID();
        writes.put(pair, writes.get(key));
        reads.put(pair, data);
      }
      data.setVisited();
    }
    return false;
  }

  /**
   * A block's writes run after all its reads. So one that writes HDF5 is kept from being merged
   * with a later one that reads HDF5.
   */
  public static List<StatementBlock> keepWritesBeforeReads(
      RewriteMergeBlockSequence rewrite, List<StatementBlock> blocks, ProgramRewriteStatus status) {
    boolean readFollows = false;
    for (int at = blocks == null ? -1 : blocks.size() - 1; at >= 0; at--) {
      StatementBlock block = blocks.get(at);
      Set<OpOpData> operations = hdf5Operations(block);
      if (readFollows && operations.contains(OpOpData.PERSISTENTWRITE)) {
        block.setSplitDag(true);
      }
      readFollows |= operations.contains(OpOpData.PERSISTENTREAD);
    }
    return null;
  }

  private static Set<OpOpData> hdf5Operations(StatementBlock block) {
    Set<OpOpData> operations = new HashSet<>();
    Set<Hop> seen = new HashSet<>();
    Deque<Hop> pending = new ArrayDeque<>(block.getHops() == null ? List.of() : block.getHops());
    while (!pending.isEmpty()) {
      Hop hop = pending.pop();
      if (hop instanceof DataOp data && data.getFileFormat() == FileFormat.HDF5) {
        operations.add(data.getOp());
      }
      hop.getInput().stream().filter(Objects::nonNull).filter(seen::add).forEach(pending::push);
    }
    return operations;
  }
}
