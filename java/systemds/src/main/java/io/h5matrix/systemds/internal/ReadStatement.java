package io.h5matrix.systemds.internal;

import static org.apache.sysds.parser.DataExpression.DATATYPEPARAM;
import static org.apache.sysds.parser.DataExpression.FORMAT_TYPE;
import static org.apache.sysds.parser.DataExpression.HDF5_DATASET_NAME;
import static org.apache.sysds.parser.DataExpression.IO_FILENAME;
import static org.apache.sysds.parser.DataExpression.READCOLPARAM;
import static org.apache.sysds.parser.DataExpression.READNNZPARAM;
import static org.apache.sysds.parser.DataExpression.READROWPARAM;
import static org.apache.sysds.parser.DataExpression.SCHEMAPARAM;
import static org.apache.sysds.parser.DataExpression.VALUETYPEPARAM;

import io.h5matrix.H5File;
import io.h5matrix.hadoop.HadoopFiles;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.sysds.conf.CompilerConfig.ConfigType;
import org.apache.sysds.conf.ConfigurationManager;
import org.apache.sysds.parser.BinaryExpression;
import org.apache.sysds.parser.ConstIdentifier;
import org.apache.sysds.parser.DataExpression;
import org.apache.sysds.parser.DataIdentifier;
import org.apache.sysds.parser.Expression;
import org.apache.sysds.parser.IntIdentifier;
import org.apache.sysds.parser.StringIdentifier;
import org.apache.sysds.runtime.meta.MetaDataAll;

/**
 * One {@code read} in a script. SystemDS completes its arguments from the .mtd file, or from an
 * earlier write to the path, though either may be about another dataset. For HDF5 this class
 * completes them instead.
 */
final class ReadStatement {
  private static final List<String> SIZES = List.of(READROWPARAM, READCOLPARAM, READNNZPARAM);

  private final DataExpression read;
  private final Map<String, Expression> arguments;

  /** SystemDS validates some statements several times, and one look at the file serves them all. */
  private Source source;

  private record Source(
      String file, String namedDataset, String dataset, String type, Sizes sizes) {}

  /** Remembers the arguments as the script has them. */
  ReadStatement(DataExpression read) {
    this.read = read;
    arguments = new HashMap<>(read.getVarParams());
    // The copy that inlining makes of a statement has the placeholders of its original.
    SIZES.forEach(size -> arguments.computeIfPresent(size, ReadStatement::unlessUnknown));
  }

  private static Expression unlessUnknown(String name, Expression size) {
    return size instanceof IntIdentifier number && number.getValue() < 0 ? null : size;
  }

  static boolean isHdf5(String format) {
    return "hdf5".equalsIgnoreCase(format);
  }

  /** The value of a constant, or of text that is joined from constants. Otherwise it is null. */
  static String constant(Expression expression, Map<String, ConstIdentifier> constants) {
    return Objects.toString(fold(expression, constants), null);
  }

  private static ConstIdentifier fold(Expression tree, Map<String, ConstIdentifier> constants) {
    if (tree instanceof BinaryExpression sum && sum.getOpCode() == Expression.BinaryOp.PLUS) {
      ConstIdentifier left = fold(sum.getLeft(), constants);
      ConstIdentifier right = fold(sum.getRight(), constants);
      boolean isText = left instanceof StringIdentifier || right instanceof StringIdentifier;
      return isText && left != null && right != null
          ? new StringIdentifier(left.toString() + right, sum)
          : null;
    }
    if (tree instanceof DataIdentifier variable) {
      return constants.get(variable.getName());
    }
    return tree instanceof ConstIdentifier value ? value : null;
  }

  /** The path, if the statement reads a matrix or a frame from HDF5. */
  Optional<String> hdf5File(Map<String, ConstIdentifier> constants) {
    String file = constant(arguments.get(IO_FILENAME), constants);
    String type = constant(arguments.get(DATATYPEPARAM), constants);
    if (file == null
        || file.isBlank()
        || !(type == null || type.equalsIgnoreCase("matrix") || type.equalsIgnoreCase("frame"))) {
      return Optional.empty();
    }
    // Where the script names no format, SystemDS has put in that of an earlier write, if any.
    Expression named = arguments.getOrDefault(FORMAT_TYPE, read.getVarParam(FORMAT_TYPE));
    String format = constant(named, constants);
    if (named == null) {
      boolean hasEnding = file.toLowerCase(Locale.ROOT).endsWith(".h5");
      format = metadata(file).getOrDefault(FORMAT_TYPE, hasEnding ? "hdf5" : null);
    }
    return isHdf5(format) ? Optional.of(file) : Optional.empty();
  }

  /** The entries of the .mtd file, if there is one. */
  private static Map<String, String> metadata(String file) {
    String name = DataExpression.getMTDFileName(file);
    var parser = new MetaDataAll(name, true, false);
    Map<String, String> entries = new HashMap<>();
    if (parser.mtdExists()) {
      parser
          .parseMetaDataFileParameters(name, true, new HashMap<>())
          .forEach((key, value) -> entries.put(key, value.toString()));
    }
    return entries;
  }

  /** Gives SystemDS the script's own arguments to validate, with the dataset and the data type. */
  void prepare(String file, Map<String, ConstIdentifier> constants, boolean mayBeRewritten) {
    String dataset = constant(arguments.get(HDF5_DATASET_NAME), constants);
    if (source == null
        || !source.file.equals(file)
        || !Objects.equals(source.namedDataset, dataset)) {
      source = inspect(file, dataset, constants, mayBeRewritten);
    }
    read.setVarParams(new HashMap<>(arguments));
    read.addVarParam(FORMAT_TYPE, new StringIdentifier("hdf5", read));
    setDefault(DATATYPEPARAM, new StringIdentifier(source.type, read));
    if (source.dataset != null) {
      read.addVarParam(HDF5_DATASET_NAME, new StringIdentifier(source.dataset, read));
    }
  }

  private Source inspect(
      String file, String named, Map<String, ConstIdentifier> constants, boolean mayBeRewritten) {
    String askedType = constant(arguments.get(DATATYPEPARAM), constants);
    Map<String, String> metadata = metadata(file);
    String described = metadata.get(HDF5_DATASET_NAME);
    String dataset =
        arguments.containsKey(HDF5_DATASET_NAME)
            ? named
            : Objects.requireNonNullElse(described, Engine.MAIN_DATASET);
    if (dataset == null || mayBeRewritten) {
      return new Source(file, named, dataset, "matrix", Sizes.UNKNOWN);
    }
    if (described != null && !Engine.steps(described).equals(Engine.steps(dataset))) {
      metadata = Map.of();
    }
    var stated =
        new Sizes(
            number(metadata.get(READROWPARAM)),
            number(metadata.get(READCOLPARAM)),
            metadata.containsKey(READNNZPARAM) && !isNewerThanMetadata(file)
                ? number(metadata.get(READNNZPARAM))
                : -1);
    boolean describesFrame = "frame".equalsIgnoreCase(metadata.get(DATATYPEPARAM));
    boolean isFrame =
        askedType != null
            ? askedType.equalsIgnoreCase("frame")
            : describesFrame && stated.hasShape() && stated.equals(Sizes.of(file, dataset, true));

    Sizes sizes = Sizes.UNKNOWN;
    if (!isFrame && !describesFrame && !metadata.isEmpty()) {
      sizes = described != null || !hasSeveralMatrices(file) ? stated : sizes;
    }
    // JMLC compiles a script once, to run it on any data.
    if (!sizes.hasShape()
        && !ConfigurationManager.getCompilerConfigFlag(ConfigType.IGNORE_READ_WRITE_METADATA)) {
      sizes = sizes.or(Sizes.of(file, dataset, isFrame));
    }
    return new Source(file, named, dataset, isFrame ? "frame" : "matrix", sizes);
  }

  /** A read checks the shape, but nothing would notice a count of non-zeros that is out of date. */
  private static boolean isNewerThanMetadata(String file) {
    Path path = new Path(file);
    try {
      FileSystem fs = Engine.fileSystem(path);
      return fs.getFileStatus(path).getModificationTime()
          > fs.getFileStatus(new Path(DataExpression.getMTDFileName(file))).getModificationTime();
    } catch (IOException e) {
      return true;
    }
  }

  private static boolean hasSeveralMatrices(String file) {
    Path path = new Path(file);
    try (H5File opened =
        HadoopFiles.open(Engine.fileSystem(path), path, Engine.readSettings().options())) {
      return opened.matrices().size() > 1;
    } catch (IOException e) {
      // A folder's .mtd describes its parts together, and the read reports any other failure.
      return false;
    }
  }

  private static long number(Object text) {
    return text != null && text.toString().matches("\\d{1,18}")
        ? Long.parseLong(text.toString())
        : -1;
  }

  /** Adds the sizes to the validated statement. Those that the script gives come first. */
  void finish() {
    Sizes sizes =
        new Sizes(
                number(read.getVarParam(READROWPARAM)),
                number(read.getVarParam(READCOLPARAM)),
                number(read.getVarParam(READNNZPARAM)))
            .or(source.sizes);
    if (sizes.hasShape()) {
      read.getOutput().setDimensions(sizes.rows(), sizes.cols());
    }
    read.getOutput().setNnz(sizes.nonZeros());
    // If two reads of a file have different sets of arguments, SystemDS fails when it compares
    // them, or takes them for the same.
    setDefault(SCHEMAPARAM, new StringIdentifier(FrameHooks.ANY_SCHEMA, read));
    SIZES.forEach(size -> setDefault(size, new IntIdentifier(-1, read)));
    setDefault(VALUETYPEPARAM, new StringIdentifier("double", read));
  }

  private void setDefault(String name, Expression value) {
    read.getVarParams().putIfAbsent(name, value);
  }
}
