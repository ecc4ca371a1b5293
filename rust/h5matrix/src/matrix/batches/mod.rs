//! Goes through a matrix of any size in shuffled mini-batches.
//!
//! The rows are cut into [`units`] that are stored together, and the [`schedule`] deals those out to *windows*. One
//! [`window`] is in memory and gives its rows in random order, while the thread pool reads the next.

mod ahead;
mod cursor;
mod options;
mod random;
mod schedule;
mod units;
mod window;

use std::marker::PhantomData;

use ndarray::Array2;

pub use self::cursor::BatchCursor;
pub use self::options::BatchOptions;
use super::{CsrArray, Matrix};
use crate::element::Element;
use crate::error::Result;

impl Matrix {
    /// Gives every row once, in shuffled batches and in bounded memory. That is one epoch of training.
    ///
    /// Chunks from all parts of the matrix are read into a window, and the window's rows are shuffled. While you use
    /// them, the thread pool reads the next window. The order depends only on the matrix and how it is stored, on the
    /// seed and on the memory bound.
    ///
    /// ```
    /// # use h5matrix::ndarray::Array2;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("in.h5");
    /// # let mut out = h5matrix::Writer::create(&path)?;
    /// # out.write("/data", &Array2::from_shape_fn((250, 4), |(row, _)| row as u8), &Default::default())?;
    /// # out.commit()?;
    /// let x = h5matrix::File::open(&path)?.matrix("/data")?;
    /// for epoch in 0..3 {
    ///     for batch in x.row_batches::<f32>(&h5matrix::BatchOptions::default().batch_size(64).seed(epoch)) {
    ///         let batch = batch?;
    ///         assert_eq!(batch.values[[0, 0]], batch.row_indices[0] as f32);
    ///     }
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn row_batches<T: Element>(&self, options: &BatchOptions) -> RowBatches<T> {
        RowBatches { cursor: Some(BatchCursor::new(self.clone(), options)), element: PhantomData }
    }

    /// Gives the batches of [`Matrix::row_batches`] as CSR.
    pub fn csr_batches<T: Element>(&self, options: &BatchOptions) -> CsrBatches<T> {
        CsrBatches { cursor: Some(BatchCursor::new(self.clone(), options)), element: PhantomData }
    }
}

/// The iterator of [`Matrix::row_batches`]. It ends after the first error. Dropping it stops the reading ahead.
#[derive(Debug)]
pub struct RowBatches<T> {
    cursor: Option<BatchCursor>,
    element: PhantomData<fn() -> T>,
}

/// Rows from all over a matrix.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RowBatch<T> {
    /// The index in the matrix of each row.
    pub row_indices: Vec<u64>,
    /// The rows.
    pub values: Array2<T>,
}

/// The iterator of [`Matrix::csr_batches`]. It ends after the first error. Dropping it stops the reading ahead.
#[derive(Debug)]
pub struct CsrBatches<T> {
    cursor: Option<BatchCursor>,
    element: PhantomData<fn() -> T>,
}

/// Rows from all over a matrix, as CSR.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CsrBatch<T> {
    /// The index in the matrix of each row.
    pub row_indices: Vec<u64>,
    /// The rows.
    pub values: CsrArray<T>,
}

impl<T: Element> Iterator for RowBatches<T> {
    type Item = Result<RowBatch<T>>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = next_batch(&mut self.cursor, BatchCursor::read)?;
        Some(batch.map(|(row_indices, values)| RowBatch { row_indices, values }))
    }
}

impl<T: Element> Iterator for CsrBatches<T> {
    type Item = Result<CsrBatch<T>>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = next_batch(&mut self.cursor, BatchCursor::read_csr)?;
        Some(batch.map(|(row_indices, values)| CsrBatch { row_indices, values }))
    }
}

/// Drops the cursor at the end of the epoch, and after an error.
fn next_batch<V>(
    held: &mut Option<BatchCursor>,
    read: impl FnOnce(&mut BatchCursor) -> Result<V>,
) -> Option<Result<(Vec<u64>, V)>> {
    let cursor = held.as_mut()?;
    let batch = match cursor.advance() {
        Ok(row_indices) if row_indices.is_empty() => None,
        advanced => Some(advanced.and_then(|row_indices| Ok((row_indices, read(cursor)?)))),
    };
    if !matches!(batch, Some(Ok(_))) {
        *held = None;
    }
    batch
}
