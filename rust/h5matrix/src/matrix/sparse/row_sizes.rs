//! Tells how much memory the rows of sparse storage will take, before they are read.

use crate::error::Result;
use crate::matrix::Matrix;
use crate::pipeline::Order;
use crate::storage::memory::{reserve, zeroed};

impl Matrix {
    /// Calls `each` with the entries of every row of sparse storage. Along the stored lines they are all that a line
    /// has, in any column. Across them, counting takes a pass over the matrix.
    pub(in crate::matrix) fn count_entries_by_row(&self, each: &mut dyn FnMut(u64) -> Result<()>) -> Result<()> {
        if let Some(store) = self.store.as_sparse().filter(|_| self.stored_order() == Order::Rows) {
            let mut visit = |_, pointers: &[u64]| pointers.windows(2).try_for_each(|ends| each(ends[1] - ends[0]));
            return store.pointers.for_runs(&self.picks[0], self.options.threads, &mut visit).map(drop);
        }
        let mut counts = zeroed::<u32>(self.rows())?;
        self.read_bands::<f64>(Order::Columns, &mut |band| {
            band.indices.iter().for_each(|&row| counts[row as usize] = counts[row as usize].saturating_add(1));
            Ok(())
        })?;
        counts.into_iter().try_for_each(|count| each(count.into()))
    }

    /// The most copies of one stored entry that a read along the stored lines holds: the entry itself, and unless all
    /// columns are taken, another for each time that its column is picked.
    pub(in crate::matrix) fn copies_of_an_entry(&self) -> Result<u64> {
        if let Some(cols) = self.picks[1].as_range() {
            return Ok(if cols == (0..self.in_store_order(self.store.shape())[1]) { 1 } else { 2 });
        }
        let mut cols = Vec::new();
        reserve(&mut cols, self.cols())?;
        cols.extend(self.picks[1].indices());
        cols.sort_unstable();
        Ok(1 + cols.chunk_by(PartialEq::eq).map(<[u64]>::len).max().unwrap_or(0) as u64)
    }

    /// The entries of the whole storage, whatever part of it this matrix is. Mirrored ones count twice.
    pub(in crate::matrix) fn all_stored_entries(&self) -> u64 {
        let copies = if self.store.as_symmetric().is_some() { 2 } else { 1 };
        self.sparse_arrays().map_or(0, |store| store.stored_entries().saturating_mul(copies))
    }

    /// How many stored entries are decoded together.
    pub(in crate::matrix) fn entries_per_chunk(&self) -> u64 {
        self.store.as_sparse().map_or(1, |store| store.entries_per_chunk())
    }
}
