package io.h5matrix.spark.internal.write;

import io.h5matrix.AttributeValue;
import io.h5matrix.H5Exception;
import io.h5matrix.H5Writer;
import java.util.List;

/** The layout of a group of CSR arrays, as AnnData stores them. */
public final class CsrGroup {
  /** The names of the row pointers, the column indices and the values. */
  public static final List<String> ARRAYS = List.of("indptr", "indices", "data");

  private CsrGroup() {}

  static void writeAttributes(H5Writer out, String group, long rows, long cols) throws H5Exception {
    out.attribute(group, "encoding-type", AttributeValue.of("csr_matrix"));
    out.attribute(group, "encoding-version", AttributeValue.of("0.1.0"));
    out.attribute(group, "shape", AttributeValue.of(new long[] {rows, cols}));
  }
}
