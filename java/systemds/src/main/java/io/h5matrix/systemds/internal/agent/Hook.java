package io.h5matrix.systemds.internal.agent;

import io.h5matrix.systemds.internal.asm.ClassReader;
import io.h5matrix.systemds.internal.asm.ClassVisitor;
import io.h5matrix.systemds.internal.asm.ClassWriter;
import io.h5matrix.systemds.internal.asm.Label;
import io.h5matrix.systemds.internal.asm.MethodVisitor;
import io.h5matrix.systemds.internal.asm.Opcodes;
import io.h5matrix.systemds.internal.asm.Type;
import java.util.ArrayList;
import java.util.List;

/**
 * A call to a static method of ours, the handler, at the start of another program's method.
 *
 * <p>The handler gets the object, unless the method is static, and then the arguments. For a void
 * method it returns whether it has done the work. Otherwise it returns the method's result, which
 * is an object, or null to let the method run.
 *
 * @param handlerClass its name below {@link #HANDLERS}
 */
record Hook(String owner, String method, String descriptor, String handlerClass, String handler) {
  static final String HANDLERS = "io/h5matrix/systemds/internal/";

  private static final String PARSER = "org/apache/sysds/parser/";
  private static final String HOPS = "org/apache/sysds/hops/";
  private static final String FRAME = "org/apache/sysds/runtime/controlprogram/caching/FrameObject";
  private static final String MAP = "Ljava/util/HashMap;";
  private static final String INSTRUCTIONS = "org/apache/sysds/runtime/instructions/";
  private static final String CONTEXTS = "org/apache/sysds/runtime/controlprogram/context/";

  /** Those in SystemDS. Several on one method run in this order. */
  static final List<Hook> ALL =
      List.of(
          new Hook(
              CONTEXTS + "SparkExecutionContext",
              "handleIllegalReflectiveAccessSpark",
              "()V",
              "agent/SparkOptions",
              "openReferences"),
          new Hook(
              CONTEXTS + "SparkExecutionContext",
              "createSystemDSSparkConf",
              "()Lorg/apache/spark/SparkConf;",
              "agent/SparkOptions",
              "passOn"),
          new Hook(
              INSTRUCTIONS + "cp/FunctionCallCPInstruction",
              "processInstruction",
              "(L" + CONTEXTS + "ExecutionContext;)V",
              "LiveVariables",
              "noteCall"),
          new Hook(
              INSTRUCTIONS + "spark/ReblockSPInstruction",
              "processInstruction",
              "(L" + CONTEXTS + "ExecutionContext;)V",
              "ReadHooks",
              "describe"),
          new Hook(
              INSTRUCTIONS + "spark/ReblockSPInstruction",
              "processMatrixReblockInstruction",
              "(L"
                  + CONTEXTS
                  + "SparkExecutionContext;Lorg/apache/sysds/common/Types$FileFormat;)V",
              "ReadHooks",
              "reblock"),
          new Hook(
              INSTRUCTIONS + "spark/WriteSPInstruction",
              "parseInstruction",
              "(Ljava/lang/String;)L" + INSTRUCTIONS + "spark/WriteSPInstruction;",
              "WriteHooks",
              "parse"),
          new Hook(
              INSTRUCTIONS + "spark/WriteSPInstruction",
              "processInstruction",
              "(L" + CONTEXTS + "ExecutionContext;)V",
              "WriteHooks",
              "write"),
          new Hook(
              INSTRUCTIONS + "cp/VariableCPInstruction",
              "writeHDF5File",
              "(L" + CONTEXTS + "ExecutionContext;Ljava/lang/String;)V",
              "WriteHooks",
              "write"),
          new Hook(
              PARSER + "DMLTranslator",
              "validateParseTree",
              "(L" + PARSER + "DMLProgram;Z)V",
              "CompilerHooks",
              "beginScript"),
          new Hook(
              PARSER + "DataExpression",
              "setCheckMetadata",
              "(Z)V",
              "CompilerHooks",
              "noteBinding"),
          new Hook(
              PARSER + "DataExpression",
              "validateExpression",
              "(" + MAP + MAP + "Z)V",
              "CompilerHooks",
              "validate"),
          new Hook(
              "org/apache/sysds/runtime/meta/MetaDataAll",
              "parseMetaDataFileParameters",
              "(Ljava/lang/String;Z" + MAP + ")" + MAP,
              "CompilerHooks",
              "skipMetadata"),
          new Hook(
              HOPS + "recompile/Recompiler",
              "tryReadMetaDataFileDataCharacteristics",
              "(L" + HOPS + "DataOp;)V",
              "CompilerHooks",
              "refreshSizes"),
          new Hook(
              HOPS + "rewrite/RewriteRemoveReadAfterWrite",
              "collectPersistentReadWriteOps",
              "(L" + HOPS + "Hop;" + MAP + MAP + ")V",
              "CompilerHooks",
              "pairReadsWithWrites"),
          new Hook(
              HOPS + "rewrite/RewriteMergeBlockSequence",
              "rewriteStatementBlocks",
              "(Ljava/util/List;L" + HOPS + "rewrite/ProgramRewriteStatus;)Ljava/util/List;",
              "CompilerHooks",
              "keepWritesBeforeReads"),
          new Hook(
              HOPS + "rewrite/RewriteBlockSizeAndReblock",
              "rule_BlockSizeAndReblock",
              "(L" + HOPS + "Hop;I)V",
              "FrameHooks",
              "planReblock"),
          new Hook(FRAME, "setSchema", "(Ljava/lang/String;)V", "FrameHooks", "describe"),
          new Hook(
              FRAME,
              "readBlobFromHDFS",
              "(Ljava/lang/String;[J)Lorg/apache/sysds/runtime/frame/data/FrameBlock;",
              "FrameHooks",
              "read"),
          new Hook(
              INSTRUCTIONS + "cp/VariableCPInstruction",
              "processWriteInstruction",
              "(L" + CONTEXTS + "ExecutionContext;)V",
              "FrameHooks",
              "write"),
          new Hook(
              INSTRUCTIONS + "spark/ReblockSPInstruction",
              "processFrameReblockInstruction",
              "(L"
                  + CONTEXTS
                  + "SparkExecutionContext;Lorg/apache/sysds/common/Types$FileFormat;)V",
              "SparkFrameHooks",
              "reblock"),
          new Hook(
              INSTRUCTIONS + "spark/WriteSPInstruction",
              "processInstruction",
              "(L" + CONTEXTS + "ExecutionContext;)V",
              "SparkFrameHooks",
              "write"));

  String handlerOwner() {
    return HANDLERS + handlerClass;
  }

  String handlerDescriptor(int access) {
    Type result = isVoid() ? Type.BOOLEAN_TYPE : Type.getReturnType(descriptor);
    return Type.getMethodDescriptor(result, parameters(access).toArray(Type[]::new));
  }

  private boolean isVoid() {
    return descriptor.endsWith(")V");
  }

  private List<Type> parameters(int access) {
    List<Type> types = new ArrayList<>(List.of(Type.getArgumentTypes(descriptor)));
    if ((access & Opcodes.ACC_STATIC) == 0) {
      types.add(0, Type.getObjectType(owner));
    }
    return types;
  }

  /** Returns the class file with the calls of those hooks that belong in it. */
  static byte[] addCalls(List<Hook> hooks, byte[] original) {
    var reader = new ClassReader(original);
    var writer = new ClassWriter(reader, ClassWriter.COMPUTE_MAXS);
    reader.accept(
        new ClassVisitor(Opcodes.ASM9, writer) {
          @Override
          public MethodVisitor visitMethod(
              int access, String name, String descriptor, String signature, String[] exceptions) {
            MethodVisitor code = super.visitMethod(access, name, descriptor, signature, exceptions);
            List<Hook> own =
                hooks.stream()
                    .filter(hook -> hook.owner.equals(reader.getClassName()))
                    .filter(hook -> hook.method.equals(name) && hook.descriptor.equals(descriptor))
                    .toList();
            return own.isEmpty() ? code : withCalls(own, access, code);
          }
        },
        0);
    return writer.toByteArray();
  }

  private static MethodVisitor withCalls(List<Hook> hooks, int access, MethodVisitor code) {
    return new MethodVisitor(Opcodes.ASM9, code) {
      @Override
      public void visitCode() {
        super.visitCode();
        hooks.forEach(hook -> hook.writeCall(access, code));
      }
    };
  }

  /** The stack frames are written by hand, since computing them would load classes. */
  private void writeCall(int access, MethodVisitor code) {
    int slot = 0;
    for (Type parameter : parameters(access)) {
      code.visitVarInsn(parameter.getOpcode(Opcodes.ILOAD), slot);
      slot += parameter.getSize();
    }
    code.visitMethodInsn(
        Opcodes.INVOKESTATIC, handlerOwner(), handler, handlerDescriptor(access), false);
    var declined = new Label();
    if (isVoid()) {
      code.visitJumpInsn(Opcodes.IFEQ, declined);
      code.visitInsn(Opcodes.RETURN);
      code.visitLabel(declined);
      code.visitFrame(Opcodes.F_SAME, 0, null, 0, null);
      // The method may start with a frame of its own, and two cannot share an instruction.
      code.visitInsn(Opcodes.NOP);
    } else {
      code.visitInsn(Opcodes.DUP);
      code.visitJumpInsn(Opcodes.IFNULL, declined);
      code.visitInsn(Opcodes.ARETURN);
      code.visitLabel(declined);
      Object[] stack = {Type.getReturnType(descriptor).getInternalName()};
      code.visitFrame(Opcodes.F_SAME1, 0, null, 1, stack);
      code.visitInsn(Opcodes.POP);
    }
  }
}
