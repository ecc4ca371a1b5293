//! What is special about stored rows that hold only the upper triangle of a symmetric matrix.

use std::sync::Mutex;

use super::Lines;
use crate::error::Result;
use crate::pipeline::Picks;
use crate::pipeline::parallel::lock;
use crate::storage::memory::{check_fits, reserve, zeroed};

/// With more rows than this, their reach is not worth its memory.
const MOST_ROWS: u64 = 1 << 25;

/// Remembers how far each row reaches, so that a read of some columns can pass over the rows that end before them.
pub(super) struct Triangle {
    rows: u64,
    /// The column after the last entry of each row, or 0 until the row has been read.
    reach: Mutex<Vec<u32>>,
}

impl Triangle {
    pub(super) fn new(rows: u64) -> Self {
        Self { rows, reach: Mutex::default() }
    }

    /// Looks at the indices of these rows. Gives an entry below the diagonal, by its row and its number in the band.
    pub(super) fn survey<T>(&self, rows: &Picks, band: &Lines<T>) -> Result<Option<(u64, u64)>> {
        let mut ends = Vec::new();
        reserve(&mut ends, rows.len())?;
        for (row, entries) in rows.indices().zip(band.pointers.windows(2)) {
            let indices = &band.indices[entries[0]..entries[1]];
            let (lowest, highest) = indices.iter().fold((u32::MAX, 0), |(low, high), &it| (low.min(it), high.max(it)));
            if u64::from(lowest) < row {
                let entry = entries[0] + indices.iter().position(|&index| index == lowest).unwrap_or_default();
                return Ok(Some((row, entry as u64)));
            }
            ends.push(highest.saturating_add(1));
        }
        if self.rows <= MOST_ROWS {
            let mut reach = lock(&self.reach);
            if reach.is_empty() {
                *reach = zeroed(self.rows)?;
            }
            rows.indices().zip(ends).for_each(|(row, end)| reach[row as usize] = end);
        }
        Ok(None)
    }

    /// The positions among `rows` of those that may have an entry in one of `cols`.
    pub(super) fn reaching(&self, rows: &Picks, cols: &Picks) -> Result<Vec<u64>> {
        check_fits(rows.len(), size_of::<u64>())?;
        let wanted = cols.runs().map(|run| (run.start, run.last())).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (Some((first, last)), mut positions) = (wanted, Vec::new()) else { return Ok(Vec::new()) };
        let count = rows.as_range().map_or(rows.len(), |rows| rows.end.min(last + 1).saturating_sub(rows.start));
        reserve(&mut positions, count)?;
        let reach = lock(&self.reach);
        let ends_before = |row: u64| reach.get(row as usize).is_some_and(|&end| (1..=first).contains(&end.into()));
        let reaching = (0..count).zip(rows.indices()).filter(|&(_, row)| row <= last && !ends_before(row));
        positions.extend(reaching.map(|(position, _)| position));
        Ok(positions)
    }
}

impl<T> Lines<T> {
    /// Puts empty lines between these, so that they are as far apart as their `positions`, which rise.
    pub(super) fn space_out(&mut self, positions: &[u64]) -> Result<()> {
        let (Some(first), Some(last)) = (positions.first(), positions.last()) else { return Ok(()) };
        let mut pointers = Vec::new();
        reserve(&mut pointers, last - first + 2)?;
        for (position, &start) in positions.iter().zip(&self.pointers) {
            pointers.resize((position - first) as usize + 1, start);
        }
        pointers.push(self.indices.len());
        self.pointers = pointers;
        Ok(())
    }
}
