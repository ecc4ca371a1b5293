//! Matrices: what the program that wrote a file would load from it, in two dimensions.
//!
//! A [`Matrix`] is a selection of rows and columns from a [`Store`](store::Store). There is one kind of store for each
//! way of keeping a matrix in a file, such as one dataset, CSR arrays or the columns of a data frame. The
//! [`conventions`] recognise an ecosystem's layout, and build the store for it.

mod arranged;
mod band;
mod batches;
pub(crate) mod conventions;
mod copying;
mod decoding;
mod dense;
mod element_type;
mod encoding;
mod joined;
mod masked;
mod names;
mod open;
mod packed;
mod placement;
mod records;
mod relay;
mod rounding;
mod row_blocks;
mod row_cursor;
mod rows_ahead;
pub(crate) mod sparse;
mod statistics;
mod store;
mod summary;
pub(crate) mod table;
mod view;

pub use batches::{BatchCursor, BatchOptions, CsrBatch, CsrBatches, RowBatch, RowBatches};
pub use conventions::netcdf::{NetCdfDimension, NetCdfVariable};
pub use conventions::suspicion::Suspicion;
pub use conventions::{Annotation, Convention};
pub(crate) use decoding::{Scalar, widest};
pub(crate) use encoding::{UndeclaredBlanks, ValueEncoding};
pub(crate) use names::NameBands;
pub use packed::{PackOptions, PackedArray};
pub(crate) use records::copy_strided;
pub use row_blocks::{RowBlock, RowBlocks};
pub use row_cursor::RowCursor;
pub use sparse::{CscArray, CsrArray, CsrBlock, CsrBlocks, DenseOrCsr};
pub use statistics::Statistics;
pub use summary::Summary;
pub use table::{Column, ColumnValues, Table, TableBlock, TableBlocks, TimeUnit};
pub use view::Matrix;
