//! What an engine needs to share the rows of a table among machines.

use super::{Meaning, StoredColumn, Table};
use crate::error::Result;
use crate::matrix::dense::grain;

impl Table {
    /// As [`Matrix::rows_per_chunk`](crate::Matrix::rows_per_chunk), for the column with the tallest chunks.
    pub(crate) fn rows_per_chunk(&self) -> Result<u64> {
        let height = |column: &&StoredColumn| match (&column.meaning, column.values.chunk_shape()) {
            (Meaning::Serialized(_), _) => self.rows(),
            (_, Some(chunk_shape)) if column.place.is_some() => grain(&chunk_shape[..1], &column.values.shape()[..1]),
            (_, Some(chunk_shape)) => grain(chunk_shape, column.values.shape()),
            (_, None) => 1,
        };
        Ok(self.stored().map_err(|error| self.blame(error))?.iter().map(height).fold(1, u64::max))
    }

    /// For each of these rows, the byte offset in the file at which a read of its first column starts, if it has one.
    pub(crate) fn row_offsets(&self, rows: &[u64]) -> Result<Vec<Option<u64>>> {
        let stored = self.stored().map_err(|error| self.blame(error))?;
        let Some(first) = stored.iter().find(|column| !matches!(column.meaning, Meaning::Serialized(_))) else {
            return Ok(vec![None; rows.len()]);
        };
        let element = |row: u64| first.place.map_or(row, |place| row * first.values.shape()[1] + place);
        first.values.whole().offsets_of(&Vec::from_iter(self.select_rows(rows)?.rows.indices().map(element)))
    }
}
