package io.h5matrix.spark.internal.table;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.plans.logical.ReplaceTable;
import org.apache.spark.sql.catalyst.trees.CurrentOrigin;
import scala.Option;

/**
 * Has Spark 3.5 create tables through DataSource V1. Spark 4 needs none of this.
 *
 * <p>Through V2, Spark 3.5 cannot fill a table that it replaces, as {@code saveAsTable} does in the
 * mode {@code overwrite}. It finds that out after it has dropped the old table and its files, and
 * until then it asks the source for nothing but its short name. It takes V1 only if that name is in
 * {@code useV1SourceList}, or if the source has no V2 reader or is one of Spark's file formats. The
 * last two would hold for every call, and so cost us columnar reads or saves of intervals.
 */
public final class Spark3Catalog {
  private Spark3Catalog() {}

  /** A short name that stands for V1, if Spark 3.5 is choosing how to create a table. */
  public static Optional<String> nameForV1() {
    List<String> callers = RunningCommand.callers(3);
    boolean isChoosing =
        callers.size() == 3
            && callers.get(0).equals("lookupDataSourceV2")
            && (callers.get(1).endsWith("isV2Provider") || callers.get(2).equals("saveAsTable"));
    if (!isChoosing
        || !SparkSession.active().version().startsWith("3.")
        || replacesWithoutQuery()) {
      return Optional.empty();
    }
    String names = SparkSession.active().conf().get("spark.sql.sources.useV1SourceList");
    return Optional.of(names.split(",", -1)[0].strip().toLowerCase(Locale.ROOT));
  }

  /** Only V2 has {@code REPLACE TABLE}, and without a query there is nothing to fill. */
  private static boolean replacesWithoutQuery() {
    Option<String> statement = CurrentOrigin.get().sqlText();
    try {
      return statement.isDefined()
          && SparkSession.active().sessionState().sqlParser().parsePlan(statement.get())
              instanceof ReplaceTable;
    } catch (ParseException e) {
      return false;
    }
  }
}
