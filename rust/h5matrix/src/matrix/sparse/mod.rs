//! Sparse matrices, in files and in memory.
//!
//! A *line* is a row of CSR or a column of CSC, an *entry* is one stored index with its value, and a *band* is a run
//! of lines that is read at once. A read first gets the lines that the storage has, and transposes them in sparse form
//! if the other kind is wanted.

mod arrays;
mod automatic;
mod bands;
mod copying;
mod cursor;
mod exact_sums;
mod from_dense;
mod lines;
mod picker;
mod pointers;
mod read;
mod row_sizes;
mod sink;
mod stored;
mod symmetric;
mod to_dense;
mod transpose;
mod triangle;

pub use arrays::{CscArray, CsrArray};
pub use automatic::{AutoTarget, DenseOrCsr};
pub(super) use bands::Buffers;
pub(super) use cursor::SparseCursor;
pub(crate) use from_dense::Collector;
pub(crate) use lines::{Lines, check_line_length};
pub use read::{CsrBlock, CsrBlocks};
pub use sink::{Errand, SparseSink};
pub(super) use stored::SparseStore;
pub(super) use symmetric::SymmetricStore;
pub(crate) use transpose::Transposition;
