package io.h5matrix.spark.internal.table;

/**
 * Notices {@code REFRESH TABLE} and {@code Catalog.refreshTable}. A temporary view keeps its table,
 * and Spark has no call that tells a DataSource V2 table about a refresh. It does analyse the view
 * during one, so the table looks at who is asking.
 */
final class RefreshTable {
  private RefreshTable() {}

  static boolean isRunning() {
    return StackWalker.getInstance()
        .walk(
            frames ->
                frames.anyMatch(
                    frame ->
                        frame.getMethodName().equals("refreshTable")
                            && frame.getClassName().startsWith("org.apache.spark.sql.")));
  }
}
