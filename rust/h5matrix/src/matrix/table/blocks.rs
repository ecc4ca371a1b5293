//! Goes through a table in blocks of rows. Small blocks are cut from a band, so that each read keeps all threads busy.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Table, TableBlock};
use crate::error::{Result, error};
use crate::format::Cost;
use crate::pipeline::ReadOptions;

/// About how much memory the rows of a band take while they are read.
const BAND_BYTES: u64 = 32 << 20;
/// What is reckoned for an index that is spelled as text.
const NAME_BYTES: u64 = 128;

/// The iterator of [`Table::blocks`]. It ends with the first error.
#[derive(Debug)]
pub struct TableBlocks {
    table: Table,
    height: usize,
    band_height: u64,
    /// The first row that has not been read.
    next: u64,
    /// With the first of its rows that has not been given out.
    band: Option<(TableBlock, usize)>,
}

impl Table {
    /// Reads the table in blocks of `rows` rows, of which the last may be shorter. It holds about 32 MiB at a time, or one
    /// block if that is larger.
    pub fn blocks(&self, rows: usize) -> Result<TableBlocks> {
        if rows == 0 {
            return Err(self.blame(error!(InvalidArgument, "a block must have at least one row")));
        }
        let bands = self.bands()?;
        Ok(TableBlocks { height: rows, band_height: (bands.band_height / rows as u64).max(1) * rows as u64, ..bands })
    }

    /// Blocks of the height that suits the table.
    pub(crate) fn bands(&self) -> Result<TableBlocks> {
        let height = self.band_height().map_err(|error| self.blame(error))?;
        Ok(TableBlocks { table: self.clone(), height: height as usize, band_height: height, next: 0, band: None })
    }

    /// Also refuses a pass over far more than the file holds.
    fn band_height(&self) -> Result<u64> {
        let (columns, mut seen) = (self.stored()?, HashSet::new());
        for dataset in columns.iter().map(|column| &column.values).filter(|part| seen.insert(Arc::as_ptr(&part.stored)))
        {
            let meter = dataset.container().meter("the rows").with_outside_data(dataset.size_elsewhere());
            meter.charge(Cost::Streamed, self.rows().saturating_mul(dataset.whole().datatype().size() as u64))?;
        }
        let row_bytes = columns.iter().fold(NAME_BYTES, |bytes, column| bytes.saturating_add(column.row_bytes()));
        Ok((BAND_BYTES / row_bytes).max(1))
    }
}

impl TableBlocks {
    /// Runs later reads with these options.
    pub(crate) fn set_options(&mut self, options: ReadOptions) {
        self.table.options = options;
    }

    fn next_block(&mut self) -> Result<Option<TableBlock>> {
        let (mut band, start) = match self.band.take() {
            Some(held) => held,
            None if self.next == self.table.rows() => return Ok(None),
            None => {
                let (start, total) = (self.next, self.table.rows());
                self.next = start.saturating_add(self.band_height).min(total);
                let options = self.table.options.for_step(start, self.next - start, total);
                (self.table.slice(start..self.next)?.with_options(options).read()?, 0)
            }
        };
        if band.rows <= self.height {
            return Ok(Some(band));
        }
        let end = band.rows.min(start + self.height);
        let block = band.take(start..end).map_err(|error| self.table.blame(error))?;
        self.band = (end < band.rows).then_some((band, end));
        Ok(Some(block))
    }
}

impl Iterator for TableBlocks {
    type Item = Result<TableBlock>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_block().inspect_err(|_| self.next = self.table.rows()).transpose()
    }
}
