//! Goes through a matrix or dataset of any size in blocks of rows.

use std::marker::PhantomData;

use ndarray::{Array, Dimension, Ix2, IxDyn};

use super::{Matrix, RowCursor};
use crate::element::Element;
use crate::error::Result;
use crate::object::{Dataset, zeroed_array};
use crate::pipeline::{Memory, Order};

/// The iterator of [`Matrix::row_blocks`] and [`Dataset::row_blocks`]. It ends with the first block that has a
/// fault in its own rows.
///
/// Each block is read in parallel. Whatever their height, every chunk is decoded once, unless one row of chunks
/// takes more than 64 MiB.
///
/// ```
/// # use h5matrix::ndarray::Array2;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("in.h5");
/// # let mut out = h5matrix::Writer::create(&path)?;
/// # out.write("/data", &Array2::<u8>::ones((250, 4)), &Default::default())?;
/// # out.commit()?;
/// let mut sum = 0.0;
/// for block in h5matrix::File::open(&path)?.matrix("/data")?.row_blocks::<f64>().height(100) {
///     sum += block?.values.sum();
/// }
/// assert_eq!(sum, 1000.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct RowBlocks<T, D> {
    cursor: RowCursor,
    /// The shape of a block. Its first extent is the height asked for.
    shape: Vec<u64>,
    next_row: u64,
    element: PhantomData<fn() -> (T, D)>,
}

/// Neighbouring rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RowBlock<T, D: Dimension> {
    /// The index of the first row.
    pub first_row: u64,
    /// The rows.
    pub values: Array<T, D>,
    /// The count of cells that are not zero.
    pub non_zeros: u64,
}

impl Matrix {
    /// Reads the rows in blocks of a few megabytes, so that memory stays bounded.
    pub fn row_blocks<T: Element>(&self) -> RowBlocks<T, Ix2> {
        RowBlocks::new(self.clone(), &[self.cols()])
    }

    /// Refuses a pass that would practically never end, because a small file declares a vast shape.
    pub(super) fn check_pass(&self) -> Result<()> {
        self.check_pass_over(if self.is_sparse() { 1 } else { self.cols().max(1) })
    }

    /// The same for a pass that goes through so many cells in each row.
    pub(crate) fn check_pass_over(&self, cells_in_row: u64) -> Result<()> {
        let bytes = self.rows().saturating_mul(cells_in_row).saturating_mul(size_of::<f64>() as u64);
        self.object().check_pass_through(bytes, || self.store.datasets())
    }
}

impl Dataset {
    /// Reads blocks along the first axis, so that memory stays bounded. They have the dataset's rank, or 1 for a scalar.
    /// Elements that are arrays add their axes.
    pub fn row_blocks<T: Element>(&self) -> Result<RowBlocks<T, IxDyn>> {
        self.warn_if_unscaled();
        Ok(RowBlocks::new(self.as_matrix()?, &self.clone().unfolded()?.shape()[self.shape().len().min(1)..]))
    }
}

impl<T: Element, D: Dimension> RowBlocks<T, D> {
    fn new(matrix: Matrix, row_shape: &[u64]) -> Self {
        let cursor = RowCursor::new(matrix);
        Self { shape: [&[cursor.block_height(T::TYPE)], row_shape].concat(), cursor, next_row: 0, element: PhantomData }
    }

    /// Gives every block but the last this many rows, and at least one.
    pub fn height(mut self, rows: u64) -> Self {
        self.shape[0] = rows.max(1);
        self
    }

    fn read(&mut self, first_row: u64) -> Result<RowBlock<T, D>> {
        self.cursor.matrix().check_pass()?;
        let shape = [&[self.next_row - first_row], &self.shape[1..]].concat();
        let mut values = zeroed_array::<T, D>(&shape).map_err(|error| self.cursor.matrix().blame(error))?;
        let mut view = values.view_mut();
        // SAFETY: the read gives values of `T::TYPE`, and the new array has no gaps between its elements.
        let (memory, _) = unsafe { Memory::of_view(&mut view, 1) };
        let non_zeros = self.cursor.read_to(first_row..self.next_row, T::TYPE, Order::Rows, &memory.zeroed(true))?;
        Ok(RowBlock { first_row, values, non_zeros })
    }
}

impl<T: Element, D: Dimension> Iterator for RowBlocks<T, D> {
    type Item = Result<RowBlock<T, D>>;

    fn next(&mut self) -> Option<Self::Item> {
        let (first_row, rows) = (self.next_row, self.cursor.matrix().rows());
        self.next_row = first_row.saturating_add(self.shape[0]).min(rows);
        (first_row < rows).then(|| self.read(first_row).inspect_err(|_| self.next_row = rows))
    }
}

impl<T, D> std::fmt::Debug for RowBlocks<T, D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RowBlocks").finish_non_exhaustive()
    }
}
