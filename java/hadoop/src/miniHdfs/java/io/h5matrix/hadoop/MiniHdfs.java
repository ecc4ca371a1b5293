package io.h5matrix.hadoop;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.Field;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.server.datanode.metrics.DataNodeMetrics;
import org.apache.hadoop.metrics2.lib.MutableCounterLong;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Serves HDFS on loopback from a folder, with "hdfs" as its superuser. It prints its address,
 * answers each line of input with the data node's count of fsync calls, and stops when the input
 * ends.
 */
public final class MiniHdfs {
  private MiniHdfs() {}

  public static void main(String[] args) throws IOException, ReflectiveOperationException {
    UserGroupInformation.setLoginUser(UserGroupInformation.createRemoteUser("hdfs"));
    var conf = new Configuration();
    conf.setLong("dfs.namenode.fs-limits.min-block-size", 1024);
    try (var cluster = new MiniDFSCluster.Builder(conf, new File(args[0])).build()) {
      cluster.waitActive();
      cluster.getFileSystem().setPermission(new Path("/"), new FsPermission("777"));
      System.out.println("hdfs://127.0.0.1:" + cluster.getNameNodePort());
      // The published metrics lag by several seconds, so the counter itself is read.
      Field syncs = DataNodeMetrics.class.getDeclaredField("fsyncCount");
      syncs.setAccessible(true);
      var counter = (MutableCounterLong) syncs.get(cluster.getDataNodes().get(0).getMetrics());
      while (System.in.read() == '\n') {
        System.out.println(counter.value());
      }
    }
    System.exit(0);
  }
}
