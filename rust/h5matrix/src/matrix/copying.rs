//! Goes through a matrix to write it elsewhere: in one pass whatever the order of its rows, and without the chunk cache.

use std::path::Path;

use ndarray::ArrayView2;

use super::rows_ahead::RowsAhead;
use super::{Matrix, band};
use crate::element::Element;
use crate::error::{Result, error};
use crate::pipeline::{ReadOptions, Reorder};
use crate::storage::memory::reserve;

/// What the reordered rows of dense storage are passed on in.
const BLOCK_BYTES: u64 = 1 << 20;

impl Matrix {
    /// Gives the rows to `take` as dense blocks. Shuffled ones may pass through a temporary file in `folder`.
    pub(crate) fn copy_rows<T: Element>(
        &self,
        folder: &Path,
        take: &mut dyn FnMut(ArrayView2<'_, T>) -> Result<()>,
    ) -> Result<()> {
        let (grain, most) = (self.row_grain(), band::rows_in(band::largest_bytes(), self.cols(), T::TYPE));
        if self.is_sparse() || self.picks[0].as_range().is_some() || !(2..=most).contains(&grain) {
            return self.row_blocks::<T>().try_for_each(|block| take(block?.values.view()));
        }
        self.check_pass()?;
        if !self.picks[0].is_ascending() {
            return self.copy_shuffled_rows(folder, take);
        }
        // Blocks end with a row of chunks, so no two need the same chunk.
        let (usual, mut start) = (band::rows_in(band::usual_bytes(self.options.threads), self.cols(), T::TYPE), 0);
        let next_rows = self.picks[0].indices().skip(1).map(Some).chain([None]);
        let mut ahead = RowsAhead::default();
        for (end, (row, next)) in (1..).zip(self.picks[0].indices().zip(next_rows)) {
            let is_full = |next: u64| end - start >= if next / grain == row / grain { most } else { usual };
            if next.is_none_or(is_full) {
                ahead.follow(self, &(start..end), start)?;
                let options = self.counting_cells().for_step(start, end - start, self.rows()).bypassing_cache();
                take(self.slice(start..end, ..)?.with_options(options).read::<T>()?.view())?;
                start = end;
            }
        }
        Ok(())
    }

    fn copy_shuffled_rows<T: Element>(
        &self,
        folder: &Path,
        take: &mut dyn FnMut(ArrayView2<'_, T>) -> Result<()>,
    ) -> Result<()> {
        let (mut reorder, sorted) = self.with_rows_sorted(folder)?;
        sorted.copy_rows::<T>(folder, &mut |block| {
            let block = block.as_standard_layout();
            let mut rows = block.as_slice().unwrap_or_default().chunks(block.ncols().max(1));
            rows.try_for_each(|row| reorder.push(&[bytemuck::cast_slice(row)]))
        })?;
        let (height, mut cells, mut done) = (band::rows_in(BLOCK_BYTES, self.cols(), T::TYPE), Vec::new(), 0);
        reorder.finish(&mut |row| {
            reserve(&mut cells, self.cols())?;
            cells.extend_from_slice(elements(row)?);
            done += 1;
            if done % height == 0 || done == self.rows() {
                let shape = (cells.len() / self.cols() as usize, self.cols() as usize);
                take(ArrayView2::from_shape(shape, &cells).expect("the rows are whole"))?;
                cells.clear();
                self.report_reordered(done)?;
            }
            Ok(())
        })
    }

    /// How many neighbouring rows of dense storage are decoded together.
    pub(super) fn row_grain(&self) -> u64 {
        self.store.grain(usize::from(self.is_transposed))
    }

    /// The same rows in ascending order, and what restores theirs. Reading them is the first half of the progress.
    pub(super) fn with_rows_sorted<'a>(&self, folder: &'a Path) -> Result<(Reorder<'a>, Self)> {
        let (reorder, rows) = Reorder::new(&self.picks[0], folder).map_err(|error| self.blame(error))?;
        let options = self.options.for_step(0, self.cells() / 2, self.cells());
        Ok((reorder, Self { picks: [rows.into(), self.picks[1].clone()], options, ..self.clone() }))
    }

    /// Reports the second half of the progress, once this many rows are passed on.
    pub(super) fn report_reordered(&self, rows: u64) -> Result<()> {
        let (half, all) = (self.cells() / 2, self.cells());
        self.options.for_step(half, all - half, all).report(rows, self.rows()).map_err(|error| self.blame(error))
    }

    /// Options whose progress counts the cells, whatever a read counts itself.
    pub(super) fn counting_cells(&self) -> ReadOptions {
        self.options.for_step(0, self.cells(), self.cells())
    }

    fn cells(&self) -> u64 {
        self.rows().saturating_mul(self.cols())
    }
}

/// The elements in a row that [`Reorder`] has given back.
pub(super) fn elements<T: Element>(row: &[u8]) -> Result<&[T]> {
    bytemuck::checked::try_cast_slice(row).map_err(|_| error!(Io, "the temporary file for shuffled rows is damaged"))
}
