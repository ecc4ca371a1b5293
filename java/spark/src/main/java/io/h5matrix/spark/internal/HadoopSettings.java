package io.h5matrix.spark.internal;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;

/**
 * Hadoop's configuration, broadcast to the executors. Hadoop's own serialization opens a gzip
 * stream for each of about a thousand settings, which would delay every query.
 */
public record HadoopSettings(Broadcast<String[]> namesAndValues) implements Serializable {
  static HadoopSettings broadcast(JavaSparkContext context, Configuration hadoop) {
    List<String> flat = new ArrayList<>();
    for (Map.Entry<String, String> setting : hadoop) {
      flat.add(setting.getKey());
      flat.add(setting.getValue());
    }
    return new HadoopSettings(context.broadcast(flat.toArray(String[]::new)));
  }

  public Configuration toConfiguration() {
    String[] flat = namesAndValues.value();
    var hadoop = new Configuration(false);
    for (int at = 0; at < flat.length; at += 2) {
      hadoop.set(flat[at], flat[at + 1]);
    }
    return hadoop;
  }
}
