package io.h5matrix.systemds.internal;

import io.h5matrix.H5File;
import io.h5matrix.H5Group;
import io.h5matrix.Link;
import io.h5matrix.hadoop.HadoopFiles;
import io.h5matrix.hadoop.HadoopFiles.Content;
import io.h5matrix.hadoop.internal.Cleanup;
import io.h5matrix.hadoop.internal.Locations;
import io.h5matrix.hadoop.internal.Output;
import io.h5matrix.hadoop.internal.StorageSettings;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** The file that a write puts one dataset in. It replaces the file, or adds to it if asked. */
final class OutputFile {
  static final String APPEND = Engine.PROPERTIES + "append";

  /** The threads of a parfor take turns at a file. Its path chooses the lock. */
  private static final Object[] LOCKS = Stream.generate(Object::new).limit(64).toArray();

  final FileSystem fs;
  final Path path;
  final StorageSettings settings;
  private final boolean appends;
  private final String dataset;

  /** Writes a complete file that holds only the dataset. */
  @FunctionalInterface
  interface WholeFile {
    void writeTo(Path path) throws IOException;
  }

  OutputFile(String file, String dataset) throws IOException {
    this.dataset = dataset;
    try {
      settings = StorageSettings.parse(Engine.PROPERTIES, System::getProperty);
      appends = appends();
    } catch (IllegalArgumentException e) {
      throw new IOException(file + ": " + e.getMessage(), e);
    }
    fs = Engine.fileSystem(new Path(file));
    path = fs.makeQualified(new Path(file));
  }

  /** Whether a file keeps its other datasets. It then gets no .mtd, which describes only one. */
  static boolean appends() {
    return StorageSettings.isOn(APPEND, System::getProperty);
  }

  void write(Content content) throws IOException {
    write(whole -> Output.write(fs, whole, settings.sync(), content), content);
  }

  /** For a writer that makes whole files only. To be added, its dataset is copied over. */
  void writeWhole(WholeFile writer) throws IOException {
    write(
        writer,
        out -> {
          Path alone = Locations.temporary(path.getParent(), "dataset");
          try {
            writer.writeTo(alone);
            try (H5File written = HadoopFiles.open(fs, alone)) {
              out.copy(written.object(dataset), dataset);
            }
          } finally {
            Cleanup.run(alone, () -> fs.delete(alone, true));
          }
        });
  }

  private void write(WholeFile asNewFile, Content asAddition) throws IOException {
    if (!appends) {
      otherObject().ifPresent(this::warnOfLoss);
      asNewFile.writeTo(path);
      return;
    }
    synchronized (LOCKS[Math.floorMod(path.hashCode(), LOCKS.length)]) {
      if (!fs.exists(path)) {
        dropMetadata();
        asNewFile.writeTo(path);
        return;
      }
      Output.add(
          fs,
          path,
          settings.sync(),
          out -> {
            dropMetadata();
            out.setReplace(true);
            asAddition.writeTo(out);
          });
    }
  }

  /** Where SystemDS calls the writer itself, it writes a .mtd before, and sometimes after. */
  private void dropMetadata() throws IOException {
    Path metadata = path.suffix(".mtd");
    if (fs.deleteOnExit(metadata)) {
      fs.delete(metadata, true);
    }
  }

  /** Something in the present file that is neither the dataset nor a group above it. */
  private Optional<String> otherObject() {
    try {
      if (!fs.getFileStatus(path).isFile()) {
        return Optional.empty();
      }
      try (H5File old = HadoopFiles.open(fs, path)) {
        String above = "/";
        for (String step : Engine.steps(dataset)) {
          H5Group group = old.group(above);
          List<String> names = group.links().stream().map(Link::name).toList();
          for (String name : names) {
            // Stock SystemDS stores a path such as a/b as one name.
            if (!name.equals(step) && !name.equals(dataset)) {
              return Optional.of(above + name);
            }
          }
          above += step + "/";
        }
      }
    } catch (IOException e) {
      // What is missing or cannot be read has no datasets to tell of.
    }
    return Optional.empty();
  }

  private void warnOfLoss(String other) {
    Engine.warn(
        "%s: writing %s replaces the whole file, so %s is lost; -D%s=true adds to the file instead"
            .formatted(Locations.name(fs, path), dataset, other, APPEND));
  }
}
