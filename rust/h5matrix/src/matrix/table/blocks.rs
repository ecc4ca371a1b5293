//! Goes through a table in blocks of rows. Small blocks are cut from a band, so that each read keeps all threads busy.

use std::collections::HashSet;
use std::sync::Arc;

use super::{ColumnValues, Table, TableBlock};
use crate::error::{Result, error};
use crate::format::Cost;
use crate::pipeline::ReadOptions;

/// About how much memory the rows of a band take while they are read.
const BAND_BYTES: u64 = 32 << 20;
/// What is reckoned for an index that is spelled as text.
const NAME_BYTES: u64 = 128;
/// The rows of the first band, if only reading them tells how long their strings are.
const SAMPLE_ROWS: u64 = 256;

/// The iterator of [`Table::blocks`]. It ends with the first error.
#[derive(Debug)]
pub struct TableBlocks {
    table: Table,
    /// Without one, each band is a block.
    height: Option<usize>,
    /// About how much memory a row takes, without its text on the heap.
    row_bytes: u64,
    /// The rows that the next band should have.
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
        Ok(TableBlocks { height: Some(rows), ..self.bands()? })
    }

    /// Blocks of the heights that suit the table.
    pub(crate) fn bands(&self) -> Result<TableBlocks> {
        let (row_bytes, uses_heap) = self.row_bytes().map_err(|error| self.blame(error))?;
        let band_height = (BAND_BYTES / row_bytes).min(if uses_heap { SAMPLE_ROWS } else { u64::MAX });
        Ok(TableBlocks { table: self.clone(), height: None, row_bytes, band_height, next: 0, band: None })
    }

    /// Also tells whether rows have more on the heap, and refuses a pass over far more than the file holds.
    fn row_bytes(&self) -> Result<(u64, bool)> {
        let (columns, mut seen) = (self.stored()?, HashSet::new());
        for dataset in columns.iter().map(|column| &column.values).filter(|part| seen.insert(Arc::as_ptr(&part.stored)))
        {
            dataset.check_pass(self.rows().saturating_mul(dataset.whole().datatype().size() as u64))?;
        }
        if columns.is_empty() {
            let meter = self.object().container().meter("the rows");
            meter.charge(Cost::Streamed, self.rows().saturating_mul(NAME_BYTES))?;
        }
        let row_bytes = columns.iter().fold(NAME_BYTES, |bytes, column| bytes.saturating_add(column.row_bytes()));
        Ok((row_bytes, columns.iter().any(|column| column.values.datatype().points_into_file())))
    }
}

/// The bytes of the strings in an average row.
fn text_bytes(band: &TableBlock) -> u64 {
    let strings = band.columns.iter().chain(&band.index).flat_map(|(_, column)| match column.values() {
        ColumnValues::Strings(strings) => &strings[..],
        _ => &[],
    });
    strings.map(|string| string.len() as u64).sum::<u64>() / band.rows.max(1) as u64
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
                let step = self.height.unwrap_or(1) as u64;
                self.next = start.saturating_add((self.band_height / step).max(1) * step).min(total);
                let options = self.table.options.for_step(start, self.next - start, total);
                let band = self.table.slice(start..self.next)?.with_options(options).read()?;
                self.band_height = BAND_BYTES / self.row_bytes.saturating_add(text_bytes(&band));
                (band, 0)
            }
        };
        let Some(height) = self.height.filter(|&height| height < band.rows) else { return Ok(Some(band)) };
        let end = band.rows.min(start + height);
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
