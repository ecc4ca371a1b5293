//! A symmetric matrix of which only the upper triangle is stored, as CSR.
//!
//! Any part of it has two *halves*: the same part of the triangle, and of the transposed triangle. Each is an ordinary
//! sparse matrix, and they have only the diagonal in common.

use std::ops::Range;
use std::sync::Arc;

use super::triangle::Triangle;
use super::{Lines, SparseCursor, SparseStore};
use crate::element::{Element, ElementType, with_element};
use crate::error::Result;
use crate::matrix::Matrix;
use crate::matrix::store::{DenseTarget, Store};
use crate::object::{Dataset, Object};
use crate::pipeline::{Order, Picks};
use crate::storage::memory::{check_fits, reserve};

#[derive(Clone)]
pub(in crate::matrix) struct SymmetricStore {
    pub(super) upper: Arc<SparseStore>,
}

impl SymmetricStore {
    /// `upper` must be square and CSR. An entry below its diagonal is refused when its row is read.
    pub(in crate::matrix) fn new(mut upper: SparseStore) -> Self {
        upper.triangle = Some(Triangle::new(upper.line_length()));
        Self { upper: Arc::new(upper) }
    }

    /// The upper and the lower half of a matrix of this store. Whether that is transposed makes no difference.
    fn halves(&self, matrix: &Matrix) -> [Matrix; 2] {
        [false, true].map(|is_transposed| Matrix { store: self.upper.clone(), is_transposed, ..matrix.clone() })
    }

    /// These rows of `matrix`, with a cursor for each of its halves.
    pub(super) fn rows<T: Element>(
        &self,
        matrix: &Matrix,
        rows: Range<u64>,
        cursors: &mut [SparseCursor; 2],
    ) -> Result<Lines<T>> {
        // Both halves go through the same rows, so the progress stays where it is until both are read.
        let [upper, lower] = self.halves(&matrix.with_options(matrix.options_at(rows.start, matrix.cols().min(1))));
        let read = |half: &Matrix, cursor: &mut SparseCursor| match cursor.rows(half, rows.clone())? {
            Some(lines) => Ok(lines),
            None => half.slice(rows.clone(), ..)?.read_lines(Order::Rows),
        };
        let lines = union(read(&lower, &mut cursors[1])?, read(&upper, &mut cursors[0])?);
        let reported = lines.and_then(|lines| matrix.options_at(rows.end, 0).report(0, 0).map(|()| lines));
        reported.map_err(|error| matrix.blame(error))
    }

    /// Gives all rows of `matrix` to `take` in bands, each with the number of its first row.
    pub(super) fn in_bands<T: Element>(
        &self,
        matrix: &Matrix,
        take: &mut dyn FnMut(u64, Lines<T>) -> Result<()>,
    ) -> Result<()> {
        check_fits(matrix.rows(), size_of::<usize>())?;
        let (height, cursors) = (matrix.csr_block_height(), &mut [SparseCursor::new(), SparseCursor::new()]);
        (0..matrix.rows())
            .step_by(height as usize)
            .try_for_each(|first| take(first, self.rows(matrix, first..matrix.rows().min(first + height), cursors)?))
    }

    /// As [`Matrix::for_entries`]. Since the order does not matter, neither half is transposed.
    pub(super) fn for_entries<T: Element>(
        &self,
        matrix: &Matrix,
        take: &(dyn Fn(&[T]) -> Result<()> + Sync),
    ) -> Result<()> {
        let ([upper, lower], options) = (self.halves(matrix), matrix.counting_cells());
        upper.with_options(options.for_step(0, 1, 2)).for_entries(take)?;
        let mut rows = Vec::new();
        reserve(&mut rows, matrix.rows())?;
        rows.extend(matrix.picks[0].indices());
        lower.with_options(options.for_step(1, 1, 2)).for_bands(&|first, band: &mut Lines<T>, _| {
            let (cols, mut kept) = (matrix.picks[1].slice(first..first + band.count() as u64), 0);
            for (col, entries) in cols.indices().zip(band.pointers.windows(2)) {
                for entry in entries[0]..entries[1] {
                    band.values[kept] = band.values[entry];
                    kept += usize::from(rows[band.indices[entry] as usize] != col);
                }
            }
            take(&band.values[..kept])
        })
    }
}

/// The entries of two sets of sorted lines. An entry that both have is on the diagonal, and is taken once.
fn union<T: Element>(lower: Lines<T>, upper: Lines<T>) -> Result<Lines<T>> {
    if lower.values.is_empty() || upper.values.is_empty() {
        return Ok(if lower.values.is_empty() { upper } else { lower });
    }
    let mut all = Lines::empty();
    all.make_room(upper.count(), lower.values.len() + upper.values.len())?;
    for line in 0..upper.count() {
        let (mut early, mut late) = (lower.line(line), upper.line(line));
        // Unless the columns are shuffled, one half ends where the other starts, and this takes two or three turns.
        while !(early.0.is_empty() && late.0.is_empty()) {
            let count = late.0.first().map_or(early.0.len(), |next| early.0.partition_point(|index| index < next));
            all.indices.extend_from_slice(&early.0[..count]);
            all.values.extend_from_slice(&early.1[..count]);
            let taken = count + usize::from(early.0.get(count).is_some_and(|index| late.0.first() == Some(index)));
            (early, late) = (late, (&early.0[taken..], &early.1[taken..]));
        }
        all.pointers.push(all.values.len());
    }
    Ok(all)
}

impl Store for SymmetricStore {
    fn object(&self) -> &Object {
        self.upper.object()
    }

    fn shape(&self) -> [u64; 2] {
        self.upper.shape()
    }

    fn datasets(&self) -> Vec<&Dataset> {
        self.upper.datasets()
    }

    fn grain(&self, _: usize) -> u64 {
        1
    }

    fn element_type(&self, cols: &Picks) -> ElementType {
        self.upper.element_type(cols)
    }

    fn as_symmetric(&self) -> Option<&SymmetricStore> {
        Some(self)
    }

    fn read_dense(&self, mut picks: [&Picks; 2], target: &DenseTarget<'_>) -> Result<u64> {
        let mut strides = target.strides;
        // The upper half reads all the lines that it is asked for, so the shorter side makes them.
        if picks[1].len() < picks[0].len() {
            picks.reverse();
            strides.reverse();
        }
        let (picks, options) = (picks.map(|picks| Arc::new(picks.clone())), target.options.clone());
        let (matrix, mut non_zeros) = (Matrix { picks, options, ..Matrix::new(self.clone()) }, 0);
        with_element!(target.kind, T => self.in_bands::<T>(&matrix, &mut |first, band| {
            non_zeros += band.values.len() as u64;
            let origin = target.origin + first as i64 * strides[0];
            band.spread(matrix.cols(), &DenseTarget { origin, strides, ..*target })
        }))?;
        Ok(non_zeros)
    }
}
