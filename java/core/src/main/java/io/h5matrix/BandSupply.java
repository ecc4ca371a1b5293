package io.h5matrix;

import java.util.Iterator;
import java.util.Objects;

/** Passes the caller's blocks of rows to the native library, and checks them against the shape. */
final class BandSupply {
  private final String subject;
  private final long rows;
  private final long cols;
  private final Iterable<? extends DenseOrCsr> blocks;

  /** Null between passes. */
  private Iterator<? extends DenseOrCsr> pass;

  private long givenRows;

  // The native library reads the current block from one of these. The other is null.
  private Lines lines;
  private DenseView view;

  BandSupply(String subject, long rows, long cols, Iterable<? extends DenseOrCsr> blocks) {
    this.subject = subject;
    this.rows = rows;
    this.cols = cols;
    this.blocks = Objects.requireNonNull(blocks);
  }

  /** Called by the native library. Gives the block's rows, or -1 at the end of a pass. */
  private long advance() throws H5Exception {
    lines = null;
    view = null;
    if (pass == null) {
      pass = blocks.iterator();
      givenRows = 0;
    }
    if (!pass.hasNext()) {
      pass = null;
      require(givenRows == rows, "the blocks have %d rows instead of %d", givenRows, rows);
      return -1;
    }
    DenseOrCsr block = pass.next();
    givenRows += block.rows();
    require(block.cols() == cols, "a block has %d columns instead of %d", block.cols(), cols);
    require(givenRows <= rows, "the blocks have at least %d rows instead of %d", givenRows, rows);
    if (block instanceof CsrArray csr) {
      lines = csr.lines.widened();
    } else {
      view = ((DenseArray) block).view();
    }
    return block.rows();
  }

  private void require(boolean holds, String cause, long found, long wanted) throws H5Exception {
    if (!holds) {
      throw new H5Exception(
          H5Exception.Kind.INVALID_ARGUMENT, subject + ": " + cause.formatted(found, wanted));
    }
  }
}
