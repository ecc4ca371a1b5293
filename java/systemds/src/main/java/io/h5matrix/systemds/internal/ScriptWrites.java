package io.h5matrix.systemds.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.apache.hadoop.fs.Path;
import org.apache.sysds.parser.AssignmentStatement;
import org.apache.sysds.parser.DMLProgram;
import org.apache.sysds.parser.DataExpression;
import org.apache.sysds.parser.Expression;
import org.apache.sysds.parser.ForStatement;
import org.apache.sysds.parser.FunctionStatement;
import org.apache.sysds.parser.IfStatement;
import org.apache.sysds.parser.OutputStatement;
import org.apache.sysds.parser.ParseInfo;
import org.apache.sysds.parser.Statement;
import org.apache.sysds.parser.StatementBlock;
import org.apache.sysds.parser.StringIdentifier;
import org.apache.sysds.parser.WhileStatement;

/** A script's writes of HDF5. They tell whether a file may change before a read of it runs. */
final class ScriptWrites {
  private static final int NO_LOOP = Integer.MAX_VALUE;

  /**
   * One write statement.
   *
   * @param file its path, or null if that is not a literal
   * @param firstLine the first line of the script that can run after it
   */
  private record Write(String file, int firstLine) {}

  private record Lines(String source, int first, int last) {
    boolean hold(ParseInfo place) {
      return Objects.equals(source, place.getFilename())
          && first <= place.getBeginLine()
          && place.getBeginLine() <= last;
    }
  }

  private final List<Write> writes = new ArrayList<>();
  private final List<Lines> functions = new ArrayList<>();

  /** Also shows the visitor each read that is a statement of its own. */
  ScriptWrites(DMLProgram program, Consumer<DataExpression> reads) {
    for (var namespace : program.getNamespaces().values()) {
      for (StatementBlock function : namespace.getFunctions().values()) {
        scan(List.of(function), 0, reads);
      }
    }
    scan(program.getStatementBlocks(), NO_LOOP, reads);
  }

  private void scan(List<StatementBlock> blocks, int loopLine, Consumer<DataExpression> reads) {
    for (StatementBlock block : blocks) {
      for (Statement statement : block.getStatements()) {
        int line = Math.min(loopLine, statement.getBeginLine());
        if (statement instanceof FunctionStatement function) {
          functions.add(
              new Lines(function.getFilename(), function.getBeginLine(), function.getEndLine()));
          scan(function.getBody(), 0, reads);
        } else if (statement instanceof WhileStatement loop) {
          scan(loop.getBody(), line, reads);
        } else if (statement instanceof ForStatement loop) {
          scan(loop.getBody(), line, reads);
        } else if (statement instanceof IfStatement choice) {
          scan(choice.getIfBody(), loopLine, reads);
          scan(choice.getElseBody(), loopLine, reads);
        } else if (statement instanceof OutputStatement write && mayBeHdf5(write)) {
          writes.add(new Write(literal(write.getExprParam(DataExpression.IO_FILENAME)), line));
        } else if (statement instanceof AssignmentStatement assignment
            && assignment.getSource() instanceof DataExpression source
            && source.isRead()) {
          reads.accept(source);
        }
      }
    }
  }

  private static String literal(Expression expression) {
    return expression instanceof StringIdentifier text ? text.getValue() : null;
  }

  private static boolean mayBeHdf5(OutputStatement write) {
    Expression format = write.getExprParam(DataExpression.FORMAT_TYPE);
    return format != null && (literal(format) == null || ReadStatement.isHdf5(literal(format)));
  }

  boolean mayPrecede(DataExpression read, String file) {
    boolean runsAtAnyTime = functions.stream().anyMatch(lines -> lines.hold(read));
    return writes.stream()
        .filter(write -> runsAtAnyTime || write.firstLine <= read.getBeginLine())
        .anyMatch(write -> write.file == null || mayChange(write.file, file));
  }

  /** Only names are compared, since two spellings of a folder can lead to the same place. */
  private static boolean mayChange(String written, String read) {
    if (written.isEmpty()) {
      return false;
    }
    String name = new Path(read).getName();
    Path target = new Path(written);
    return target.getName().equals(name)
        || (target.getParent() != null && target.getParent().getName().equals(name));
  }
}
