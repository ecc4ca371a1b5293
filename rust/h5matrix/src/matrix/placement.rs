//! What an engine needs to share the rows of a matrix among machines.

use super::Matrix;
use crate::error::Result;

impl Matrix {
    /// Where to cut the matrix so that no chunk is decoded for two parts: at multiples of this, counted from the
    /// first row before any slice or selection. It is 1 for contiguous storage and stored CSR.
    pub fn rows_per_chunk(&self) -> u64 {
        self.store.grain(usize::from(self.is_transposed))
    }

    /// For each of these rows, the byte offset in the file at which a read of it starts, if it has one.
    pub(crate) fn row_offsets(&self, rows: &[u64]) -> Result<Vec<Option<u64>>> {
        let selected = self.select_rows(rows)?;
        let Some(col) = self.picks[1].indices().next() else { return Ok(vec![None; rows.len()]) };
        let cells = Vec::from_iter(selected.picks[0].indices().map(|row| self.in_store_order([row, col])));
        self.store.offsets_of(&cells).map_err(|error| self.blame(error))
    }
}
