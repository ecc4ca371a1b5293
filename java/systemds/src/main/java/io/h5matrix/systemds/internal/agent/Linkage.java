package io.h5matrix.systemds.internal.agent;

import io.h5matrix.systemds.internal.asm.ClassReader;
import io.h5matrix.systemds.internal.asm.ClassVisitor;
import io.h5matrix.systemds.internal.asm.FieldVisitor;
import io.h5matrix.systemds.internal.asm.Handle;
import io.h5matrix.systemds.internal.asm.MethodVisitor;
import io.h5matrix.systemds.internal.asm.Opcodes;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Checks from class files alone that hooks will link, so that none fails in the middle of a job.
 */
final class Linkage {
  private final ClassLoader loader;
  private final Map<String, Outline> outlines = new HashMap<>();
  private final Set<String> checkedClasses = new HashSet<>();

  /** A field or a method. */
  private record Member(String owner, String name, String descriptor) {}

  /** A class's direct supertypes, and the access flags of what it declares. */
  private record Outline(List<String> supertypes, Map<Member, Integer> members) {}

  Linkage(ClassLoader loader) {
    this.loader = loader;
  }

  /** Fails unless the method and its handler exist, and all that our code uses of SystemDS. */
  void check(Hook hook) throws IOException {
    int access = declared(new Member(hook.owner(), hook.method(), hook.descriptor()));
    declared(new Member(hook.handlerOwner(), hook.handler(), hook.handlerDescriptor(access)));
    checkUses(hook.handlerOwner());
  }

  private int declared(Member member) throws IOException {
    Integer access = outline(member.owner).members.get(member);
    if (access == null) {
      throw unexpected(member);
    }
    return access;
  }

  private static IOException unexpected(Member member) {
    return new IOException(
        "%s.%s is not as expected".formatted(member.owner.replace('/', '.'), member.name));
  }

  private void checkUses(String ourClass) throws IOException {
    if (!checkedClasses.add(ourClass)) {
      return;
    }
    for (Member used : usedBy(ourClass)) {
      // The agent's own package uses nothing of SystemDS.
      if (used.owner.startsWith(Hook.HANDLERS) && !used.owner.contains("/agent/")) {
        checkUses(used.owner);
      } else if (used.owner.startsWith("org/apache/sysds/") && !isUsable(used.owner, used)) {
        throw unexpected(used);
      }
    }
  }

  private boolean isUsable(String type, Member member) throws IOException {
    if (type.startsWith("java/")) {
      return jdkHasMethod(type, member.name);
    }
    Outline outline = outline(type);
    Integer access = outline.members.get(new Member(type, member.name, member.descriptor));
    if (access != null) {
      return (access & (Opcodes.ACC_PUBLIC | Opcodes.ACC_PROTECTED)) != 0;
    }
    for (String supertype : outline.supertypes) {
      if (isUsable(supertype, member)) {
        return true;
      }
    }
    return false;
  }

  /** The JDK's class files may be too new for ASM. */
  private static boolean jdkHasMethod(String type, String name) throws IOException {
    try {
      return Arrays.stream(Class.forName(type.replace('/', '.')).getMethods())
          .anyMatch(method -> method.getName().equals(name));
    } catch (ClassNotFoundException e) {
      throw new IOException("there is no class " + e.getMessage(), e);
    }
  }

  private ClassReader read(String type) throws IOException {
    try (InputStream in = loader.getResourceAsStream(type + ".class")) {
      if (in == null) {
        throw new IOException("there is no class " + type.replace('/', '.'));
      }
      return new ClassReader(in);
    }
  }

  private Outline outline(String type) throws IOException {
    if (outlines.containsKey(type)) {
      return outlines.get(type);
    }
    ClassReader reader = read(type);
    Map<Member, Integer> members = new HashMap<>();
    reader.accept(
        new ClassVisitor(Opcodes.ASM9) {
          @Override
          public FieldVisitor visitField(
              int access, String name, String descriptor, String signature, Object value) {
            members.put(new Member(type, name, descriptor), access);
            return null;
          }

          @Override
          public MethodVisitor visitMethod(
              int access, String name, String descriptor, String signature, String[] exceptions) {
            members.put(new Member(type, name, descriptor), access);
            return null;
          }
        },
        ClassReader.SKIP_CODE);
    List<String> supertypes = new ArrayList<>(List.of(reader.getSuperName()));
    supertypes.addAll(List.of(reader.getInterfaces()));
    outlines.put(type, new Outline(supertypes, members));
    return outlines.get(type);
  }

  private Set<Member> usedBy(String type) throws IOException {
    Set<Member> used = new LinkedHashSet<>();
    var collector =
        new MethodVisitor(Opcodes.ASM9) {
          @Override
          public void visitFieldInsn(int opcode, String owner, String name, String descriptor) {
            used.add(new Member(owner, name, descriptor));
          }

          @Override
          public void visitMethodInsn(
              int opcode, String owner, String name, String descriptor, boolean isInterface) {
            used.add(new Member(owner, name, descriptor));
          }

          @Override
          public void visitInvokeDynamicInsn(
              String name, String descriptor, Handle bootstrap, Object... arguments) {
            Stream.of(arguments)
                .filter(Handle.class::isInstance)
                .map(Handle.class::cast)
                .forEach(to -> used.add(new Member(to.getOwner(), to.getName(), to.getDesc())));
          }
        };
    read(type)
        .accept(
            new ClassVisitor(Opcodes.ASM9) {
              @Override
              public MethodVisitor visitMethod(
                  int access, String name, String descriptor, String signature, String[] thrown) {
                return collector;
              }
            },
            ClassReader.SKIP_DEBUG);
    return used;
  }
}
