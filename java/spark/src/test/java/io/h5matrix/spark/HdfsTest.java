package io.h5matrix.spark;

import static io.h5matrix.spark.Frames.expect;
import static io.h5matrix.spark.Frames.hdf5;
import static io.h5matrix.spark.Frames.shuffled;
import static io.h5matrix.spark.Frames.single;
import static io.h5matrix.spark.Frames.writer;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.h5matrix.Cells;
import io.h5matrix.Libhdf5;
import io.h5matrix.hadoop.Hdfs;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.util.List;
import java.util.Random;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.AclEntry;
import org.apache.hadoop.fs.permission.FsAction;
import org.apache.hadoop.fs.permission.FsPermission;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Permissions, syncs and checksums on a real HDFS, where the tests are not the superuser. */
class HdfsTest {
  private static final Cells CELLS = Cells.random(new Random(3), 700, 30);

  private static Hdfs server;
  private static FileSystem admin;

  @BeforeAll
  static void start() throws Exception {
    server = Hdfs.shared();
    admin = FileSystem.newInstance(URI.create(server.uri("/")), new Configuration(), "hdfs");
  }

  @AfterAll
  static void stop() throws IOException {
    admin.close();
  }

  private static Path teamFolder(String parent) throws IOException {
    var out = new Path(server.uri(parent + "/out"));
    admin.mkdirs(out);
    admin.setOwner(out, System.getProperty("user.name"), "team");
    String acl = "default:user::rwx,default:group::r-x,default:other::---,default:user:guest:r--";
    admin.modifyAclEntries(out, AclEntry.parseAclSpec(acl, true));
    return out;
  }

  @Test
  void anAppendNeedsOnlyItsFolderToBeWritable() throws IOException {
    String out = teamFolder("/closed").toString();
    writer(shuffled(CELLS)).mode("append").save(out);
    expect(CELLS, hdf5().load(out));
  }

  @Test
  void appendedFilesGetTheGroupAndTheDefaultAclOfTheirFolder() throws IOException {
    Path out = teamFolder("/open");
    admin.setPermission(out.getParent(), new FsPermission("777"));
    writer(shuffled(CELLS)).mode("append").save(out.toString());
    writer(shuffled(CELLS)).mode("append").option("sync", true).save(out.toString());
    FileStatus[] ours = admin.globStatus(new Path(out, "*.h5"));
    assertEquals(6, ours.length);

    shuffled(CELLS).write().mode("append").parquet(out.toString());
    FileStatus parquet = admin.globStatus(new Path(out, "*.parquet"))[0];
    assertEquals(FsAction.NONE, parquet.getPermission().getOtherAction());
    for (FileStatus file : ours) {
      assertEquals("team", file.getGroup());
      assertEquals(admin.getAclStatus(parquet.getPath()), admin.getAclStatus(file.getPath()));
      assertEquals(parquet.getPermission(), file.getPermission());
    }
  }

  @Test
  void syncReachesEveryBlockOfAFolderAndOfAJoinedFile() throws IOException {
    for (boolean single : List.of(false, true)) {
      String out = server.uri("/synced-" + single);
      long before = server.syncs();
      writer(shuffled(CELLS))
          .option("singleFile", single)
          .option("sync", true)
          .option("dfs.blocksize", 16384)
          .option("fs.hdfs.impl.disable.cache", true)
          .save(out);
      long blocks = 0;
      for (var files = admin.listFiles(new Path(out), false); files.hasNext(); ) {
        blocks += files.next().getBlockLocations().length;
      }
      long syncs = server.syncs() - before;
      assertTrue(blocks > 10 && syncs >= blocks, syncs + " syncs for " + blocks + " blocks");
    }
  }

  @Test
  void aTableWithStringsIsConcatenated(@TempDir java.nio.file.Path folder) throws IOException {
    String joined = server.uri("/table.h5");
    TableWriteTest.single(TableWriteTest.numbered(0, 3000))
        .option("chunks", 100)
        .option("compression", "gzip")
        .save(joined);
    try (var in = admin.open(new Path(joined))) {
      Files.copy(in, folder.resolve("t.h5"));
    }
    String read = "t = h5py.File(path)['data'][()]\nassert len(t) == 3000\n";
    Libhdf5.script(folder.resolve("t.h5"), read + TableWriteTest.IS_NUMBERED);
  }

  /** This is what the manual says about distcp, which compares these checksums. */
  @Test
  void aJoinedFileAndItsCopyAgreeOnlyInTheCompositeChecksum() throws IOException {
    var joined = new Path(server.uri("/joined.h5"));
    Path copy = joined.suffix(".copy");
    single(shuffled(CELLS)).save(joined.toString());
    var settings = new Configuration();
    FileUtil.copy(admin, joined, admin, copy, false, settings);
    assertNotEquals(admin.getFileChecksum(joined), admin.getFileChecksum(copy));
    settings.set("dfs.checksum.combine.mode", "COMPOSITE_CRC");
    try (FileSystem composite = FileSystem.newInstance(joined.toUri(), settings)) {
      assertEquals(composite.getFileChecksum(joined), composite.getFileChecksum(copy));
    }
  }
}
