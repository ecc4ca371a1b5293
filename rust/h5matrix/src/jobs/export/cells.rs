//! Goes through the cells of a matrix in row order, in runs that other threads can take.

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;

use super::output::{parts_of, ranges};
use crate::element::Element;
use crate::error::Result;
use crate::matrix::Matrix;

/// Longer rows are read in parts.
const WIDEST_BLOCK: u64 = 1 << 22;

/// Neighbouring cells, which may start and end anywhere in a row.
pub(super) struct Run<T> {
    block: Arc<Vec<T>>,
    cells: Range<usize>,
    /// The column of the first.
    pub col: u64,
}

impl<T> Run<T> {
    pub(super) fn cells(&self) -> &[T] {
        &self.block[self.cells.clone()]
    }
}

/// Each run has at most `most` cells.
pub(super) fn runs<T: Element>(matrix: &Matrix, most: usize) -> impl Iterator<Item = Result<Run<T>>> {
    let (cols, mut col) = (matrix.cols(), 0);
    parts_of(blocks::<T>(matrix), move |block| {
        let (block, first) = (Arc::new(block.into_raw_vec_and_offset().0), col);
        col = (col + block.len() as u64) % cols;
        ranges(block.len(), most).map(move |cells| Run {
            block: Arc::clone(&block),
            col: (first + cells.start as u64) % cols,
            cells,
        })
    })
}

fn blocks<T: Element>(matrix: &Matrix) -> Box<dyn Iterator<Item = Result<Array2<T>>> + '_> {
    let (rows, cols) = (matrix.rows(), matrix.cols());
    if cols <= WIDEST_BLOCK {
        // Rows without columns hold nothing, however many a file claims.
        let blocks = matrix.row_blocks().take(if cols > 0 { usize::MAX } else { 0 });
        return Box::new(blocks.map(|block| Ok(block?.values)));
    }
    let corners = (0..rows).flat_map(move |row| (0..cols).step_by(WIDEST_BLOCK as usize).map(move |col| (row, col)));
    Box::new(corners.map(move |(row, col)| {
        let (done, width) = (row.saturating_mul(cols).saturating_add(col), WIDEST_BLOCK.min(cols - col));
        let options = matrix.read_options().for_step(done, width, rows.saturating_mul(cols));
        matrix.slice(row..row + 1, col..col + width)?.with_options(options).read()
    }))
}
