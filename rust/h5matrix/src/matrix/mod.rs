//! Matrices: what a file's own ecosystem would load, in two dimensions.

pub(crate) mod conventions;
mod decoding;
mod dense;
mod joined;
mod masked;
mod names;
mod open;
mod packed;
mod padded;
mod placement;
mod records;
mod relay;
mod rounding;
mod row_blocks;
mod row_cursor;
pub(crate) mod sparse;
mod store;
mod view;

pub use conventions::{Annotation, Convention};
pub use packed::{PackOptions, PackedArray};
pub use row_blocks::{RowBlock, RowBlocks};
pub use row_cursor::RowCursor;
pub use sparse::{CscArray, CsrArray, CsrBlock, CsrBlocks, DenseOrCsr};
pub use view::Matrix;
