package io.h5matrix.spark.internal.table;

import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ReplaceTableAsSelect;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.execution.command.CreateDataSourceTableAsSelectCommand;
import org.apache.spark.sql.execution.command.CreateDataSourceTableCommand;

/**
 * Finds out what Spark does not tell a data source. Its catalog asks for a table as {@code load}
 * does, and fills a new or replaced table with what looks like an append or a save. So this looks
 * at the stack, and at the plan of the command. The tests run every such statement on both lines of
 * Spark.
 */
public final class RunningCommand {
  private RunningCommand() {}

  private static boolean isOfSpark(StackWalker.StackFrame frame) {
    return frame.getClassName().startsWith("org.apache.spark.sql.");
  }

  private static boolean isCalledFrom(Predicate<StackWalker.StackFrame> caller) {
    return StackWalker.getInstance()
        .walk(frames -> frames.filter(RunningCommand::isOfSpark).anyMatch(caller));
  }

  private static boolean isCalledFrom(String simpleName) {
    return isCalledFrom(frame -> frame.getClassName().endsWith("." + simpleName));
  }

  /**
   * A temporary view keeps its table, and Spark has no call that tells a DataSource V2 table about
   * a refresh. It does analyse the view during one.
   */
  static boolean refreshesTable() {
    return isCalledFrom(frame -> frame.getMethodName().equals("refreshTable"));
  }

  /** Whether a schema is that of a table or a view, and not one that was given to a reader. */
  public static boolean declaresTable() {
    return isCalledFrom("V2SessionCatalog") || isCalledFrom("CreateTempViewUsing");
  }

  /** The names of the innermost methods of Spark on the stack. */
  static List<String> callers(int count) {
    return StackWalker.getInstance()
        .walk(
            frames ->
                frames
                    .filter(RunningCommand::isOfSpark)
                    .limit(count)
                    .map(StackWalker.StackFrame::getMethodName)
                    .toList());
  }

  /** Whether Spark 3.5 runs {@code CREATE TABLE} without a query. */
  public static boolean createsEmptyTable(SparkSession session) {
    return find(session, CreateDataSourceTableCommand.class).isPresent();
  }

  /** Whether Spark 3.5 runs {@code CREATE TABLE AS} or {@code saveAsTable}. */
  public static boolean savesToTable(SparkSession session) {
    return find(session, CreateDataSourceTableAsSelectCommand.class).isPresent();
  }

  /** Whether Spark 3.5 runs {@code DataFrameWriter.save}. */
  static boolean savesToPath() {
    return isCalledFrom(frame -> frame.getMethodName().equals("saveInternal"));
  }

  /** Whether the rows are the first of a new table. */
  static boolean createsTable(SparkSession session, boolean overwrites) {
    return isCalledFrom("CreateTableAsSelectExec")
        || (overwrites && savesToTable(session) && !replacesTable(session));
  }

  /** Whether the rows are the first of a table that takes the place of any earlier one. */
  static boolean replacesTable(SparkSession session) {
    return isCalledFrom("ReplaceTableAsSelectExec")
        || find(session, CreateDataSourceTableAsSelectCommand.class)
            .filter(command -> command.mode() == SaveMode.Overwrite)
            .isPresent();
  }

  static boolean dropsTable() {
    return isCalledFrom(frame -> frame.getMethodName().equals("dropTable"));
  }

  /** The innermost command, if it is of this kind. */
  private static <T> Optional<T> find(SparkSession session, Class<T> kind) {
    return Optional.ofNullable(
            session.sparkContext().getLocalProperty(SQLExecution.EXECUTION_ID_KEY()))
        .map(id -> SQLExecution.getQueryExecution(Long.parseLong(id)))
        .map(QueryExecution::analyzed)
        .filter(kind::isInstance)
        .map(kind::cast);
  }

  /** The query whose result is to replace a table. */
  static Optional<LogicalPlan> replacingQuery(SparkSession session) {
    return find(session, ReplaceTableAsSelect.class).map(ReplaceTableAsSelect::query);
  }

  /** Whether the table that Spark 3.5 is creating has partitions or buckets. */
  static boolean createsPartitionedTable(SparkSession session) {
    return find(session, CreateDataSourceTableCommand.class)
        .map(CreateDataSourceTableCommand::table)
        .or(
            () ->
                find(session, CreateDataSourceTableAsSelectCommand.class)
                    .map(CreateDataSourceTableAsSelectCommand::table))
        .filter(table -> table.bucketSpec().isDefined() || hasPartitionColumns(table))
        .isPresent();
  }

  /** The getter returns a {@code Seq}, which is another class in each version of Scala. */
  private static boolean hasPartitionColumns(CatalogTable table) {
    try {
      Object names = CatalogTable.class.getMethod("partitionColumnNames").invoke(table);
      return ((scala.collection.Iterable<?>) names).iterator().hasNext();
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("this version of Spark is not supported", e);
    }
  }
}
