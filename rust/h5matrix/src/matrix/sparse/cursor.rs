//! Serves a pass over the rows where reading each block by itself would be slow.
//!
//! A block across stored lines costs a pass over all their entries, and a block of shuffled rows may touch every chunk.
//! So the cursor reads a *window* of as many rows as its memory allows, and keeps their non-zeros for the next blocks.

use std::any::Any;
use std::ops::Range;

use super::Lines;
use super::bands::bytes_of;
use super::transpose::{Buckets, Sorter};
use crate::element::{Element, ElementType, with_element};
use crate::error::{Result, ensure};
use crate::matrix::rows_ahead::RowsAhead;
use crate::matrix::store::DenseTarget;
use crate::matrix::{Matrix, RowCursor};
use crate::pipeline::{Destination, Order, ReadOptions};
use crate::storage::capacity;

/// The most memory for a window, unless that is more than a sixteenth of the machine's.
const WINDOW_BYTES: u64 = 512 << 20;
/// Stored lines in their order need a window only so that tiny blocks do not each pay for a read.
const ORDERED_WINDOW_BYTES: u64 = 4 << 20;
/// About what the plan of a read takes for a row that is selected by its index.
const SELECTED_ROW_BYTES: u64 = 128;
/// After a jump or a fault, each window may be this many times as tall as the one before.
const GROWTH: u64 = 4;

/// Its calls must all be given the same matrix, whose options may change.
pub(in crate::matrix) struct SparseCursor {
    /// A [`Window`] of the element type that was last asked for.
    window: Option<Box<dyn Any + Send + Sync>>,
    /// The most memory for a window, once it is worked out. It is 0 where each block is best read by itself.
    most_bytes: Option<u64>,
    most_rows: u64,
    /// The row after the last that was asked for.
    next_row: u64,
    ahead: RowsAhead,
    /// Those for the two halves of a symmetric matrix, which take the place of all the above.
    halves: Option<Box<[SparseCursor; 2]>>,
}

struct Window<T> {
    rows: Range<u64>,
    /// All the rows, if they lie across the stored lines.
    buckets: Option<Buckets<T>>,
    /// The rows that are ready, from row `first` on.
    first: u64,
    ready: Lines<T>,
}

impl RowCursor {
    /// Spreads these rows over dense cells, and gives their count of non-zeros.
    pub(in crate::matrix) fn read_sparse_storage(
        &mut self,
        rows: Range<u64>,
        kind: ElementType,
        strides: [i64; 2],
        destination: &dyn Destination,
    ) -> Result<u64> {
        let (matrix, cursor) = (&self.matrix, &mut self.sparse);
        if matrix.cols() == 0 {
            return Ok(0);
        }
        let options = &matrix.options_at(rows.start, 0);
        let target = &DenseTarget { kind, destination, origin: 0, strides, counts_non_zeros: true, options };
        let read = with_element!(kind, T => match cursor.rows::<T>(matrix, rows.clone())? {
            Some(lines) => lines.spread(matrix.cols(), target).map(|()| lines.values.len() as u64),
            None => matrix.slice(rows, ..)?.read_dense(target),
        });
        read.map_err(|error| matrix.blame(error))
    }
}

impl SparseCursor {
    pub(in crate::matrix) fn new() -> Self {
        Self {
            window: None,
            most_bytes: None,
            most_rows: u64::MAX,
            next_row: 0,
            ahead: RowsAhead::default(),
            halves: None,
        }
    }

    /// Gives `None` if the caller should read these rows by themselves. That includes rows near a fault, which so
    /// refuses only the blocks that it lies in.
    pub(super) fn rows<T: Element>(&mut self, matrix: &Matrix, rows: Range<u64>) -> Result<Option<Lines<T>>> {
        if let Some(store) = matrix.store.as_symmetric() {
            let cursors = self.halves.get_or_insert_with(|| Box::new([Self::new(), Self::new()]));
            return store.rows(matrix, rows, cursors).map(Some);
        }
        let held = self.window.as_ref().and_then(|window| window.downcast_ref::<Window<T>>());
        self.ahead.follow(matrix, &rows, held.map_or(0, |window| window.rows.end))?;
        let (mut lines, mut next) = (Lines::empty(), rows.start);
        let mut is_jump = std::mem::replace(&mut self.next_row, rows.end) != next;
        while next < rows.end {
            let held = self.window.as_mut().and_then(|window| window.downcast_mut::<Window<T>>());
            if let Some(window) = held.filter(|window| window.rows.contains(&next)) {
                let given = window.give(next..rows.end, &mut lines, matrix.options.threads);
                (next, is_jump) = (given.map_err(|error| matrix.blame(error))?, false);
                continue;
            }
            self.window = None;
            match self.load::<T>(matrix, next..rows.end, is_jump) {
                Ok(Some(window)) => self.window = Some(Box::new(window)),
                Ok(None) => return Ok(None),
                Err(error) if error.is_in_content() => {
                    self.most_rows = (rows.end - rows.start).saturating_mul(2);
                    return Ok(None);
                }
                Err(error) => return Err(matrix.blame(error)),
            }
        }
        matrix.options_at(rows.end, 0).report(0, 0).map(|()| Some(lines)).map_err(|error| matrix.blame(error))
    }

    /// A window that includes these rows, unless it would have few others.
    fn load<T: Element>(&mut self, matrix: &Matrix, rows: Range<u64>, is_jump: bool) -> Result<Option<Window<T>>> {
        let (most_bytes, asked) =
            (*self.most_bytes.get_or_insert_with(|| matrix.window_bytes()), rows.end - rows.start);
        if is_jump && !matrix.lies_across() {
            self.most_rows = asked;
        }
        let mut height =
            ((most_bytes as f64 / matrix.bytes_in_a_row::<T>()) as u64).min(self.most_rows).min(matrix.rows());
        self.most_rows = self.most_rows.saturating_mul(GROWTH);
        // These rows may be much fuller than the average.
        while height / 2 >= asked {
            // Windows on a grid serve a caller that jumps about, or goes backwards.
            let start = if is_jump { rows.start / height * height } else { rows.start };
            let wanted = start..start.saturating_add(height).clamp(rows.end, matrix.rows());
            if wanted == rows {
                break;
            }
            // A read that has made no progress at all cannot be interrupted from Java.
            let part =
                matrix.slice(wanted.clone(), ..)?.with_options(matrix.options_at(rows.start, matrix.cols().min(1)));
            if let Some((window, bytes)) = Window::read(&part, wanted, most_bytes)? {
                self.most_rows = height.saturating_mul((most_bytes / bytes.max(1)).clamp(1, GROWTH));
                return Ok(Some(window));
            }
            height /= 2;
        }
        Ok(None)
    }
}

impl<T: Element> Window<T> {
    /// Reads `part`, which has these rows of the whole, unless its entries take too many bytes. Also gives those.
    fn read(part: &Matrix, rows: Range<u64>, most_bytes: u64) -> Result<Option<(Self, u64)>> {
        let (mut window, mut bytes) = (Self { first: rows.start, rows, buckets: None, ready: Lines::empty() }, 0);
        match part.store.as_sparse() {
            // How the entries are spread over the rows shows only during the pass.
            Some(store) if part.lies_across() => {
                let read = part.read_across(store, &mut |entries| {
                    bytes = entries * Sorter::<T>::ENTRY_BYTES;
                    ensure!(bytes <= most_bytes, TooLarge, "the rows do not fit a window");
                    Ok(())
                });
                window.buckets = (bytes <= most_bytes).then_some(read).transpose()?;
            }
            store => {
                let entries = store.map(|store| store.pointers.count_entries(&part.picks[0], part.options.threads));
                bytes = bytes_of::<T>(entries.transpose()?.unwrap_or(0));
                if bytes <= most_bytes {
                    window.ready = part.read_lines(Order::Rows)?;
                }
            }
        }
        Ok((bytes <= most_bytes).then_some((window, bytes)))
    }

    /// Appends the first of these rows, which it has, and perhaps more. Gives the row after them.
    fn give(&mut self, rows: Range<u64>, lines: &mut Lines<T>, threads: usize) -> Result<u64> {
        if let Some(buckets) = &self.buckets
            && !(self.first..self.first + self.ready.count() as u64).contains(&rows.start)
        {
            let mut ready = std::mem::replace(&mut self.ready, Lines::empty());
            self.first = self.rows.start + buckets.band_around(rows.start - self.rows.start, &mut ready, threads)?;
            self.ready = ready;
        }
        let end = rows.end.min(self.first + self.ready.count() as u64);
        lines.extend_from(&self.ready, (rows.start - self.first) as usize..(end - self.first) as usize).map(|()| end)
    }
}

impl Matrix {
    /// Options whose progress stays at this cell of a pass.
    pub(in crate::matrix) fn options_at(&self, row: u64, col: u64) -> ReadOptions {
        let cells = |rows: u64| rows.saturating_mul(self.cols());
        self.options.for_step(cells(row).saturating_add(col), 0, cells(self.rows()))
    }

    /// Whether the rows lie across the lines of sparse storage, so that reading any of them takes a pass over all.
    /// The mirrored half of a symmetric matrix does.
    pub(in crate::matrix) fn lies_across(&self) -> bool {
        self.store.as_symmetric().is_some() || self.is_sparse() && self.stored_order() == Order::Columns
    }

    fn window_bytes(&self) -> u64 {
        match self.lies_across() || !self.picks[0].is_ascending() {
            true => WINDOW_BYTES.min(capacity::memory() / 16),
            false if self.is_sparse() => ORDERED_WINDOW_BYTES,
            false => 0,
        }
    }

    /// What a row of a window takes on average, and for dense storage at most.
    fn bytes_in_a_row<T: Element>(&self) -> f64 {
        let [rows, cols] = self.in_store_order(self.store.shape());
        // The eighth is to spare, since rows differ.
        let entry_bytes = bytes_of::<T>(1).max(Sorter::<T>::ENTRY_BYTES) as f64 * 1.125;
        let entries = match self.store.as_sparse() {
            Some(store) if self.lies_across() => {
                store.stored_entries() as f64 / rows as f64 * (self.cols() as f64 / cols.max(1) as f64)
            }
            Some(store) => store.stored_entries() as f64 / rows as f64,
            // The non-zeros are held twice while they are put in order.
            None => 2.0 * self.cols() as f64,
        };
        let own = if self.picks[0].as_range().is_some() { size_of::<usize>() as u64 } else { SELECTED_ROW_BYTES };
        entries * entry_bytes + own as f64
    }
}

#[cfg(test)]
mod tests;
