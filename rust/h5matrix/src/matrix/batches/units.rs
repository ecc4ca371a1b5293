//! Cuts the rows of a matrix into *units*: rows that are stored together, and so go into the same window.
//!
//! Small units mix better. But a chunk that two units share is decoded twice, so they end at the edges of chunks
//! where they can. Nothing here may depend on the machine or on the number of threads, since it decides the order.

use std::ops::Range;

use crate::error::{Result, ensure};
use crate::matrix::Matrix;
use crate::pipeline::Picks;
use crate::storage::memory::{check_fits, reserve};

/// The units in a window, where chunks are small enough.
const WANTED_UNITS: u64 = 128;
/// A window has at least this many units, unless that would split compressed chunks which fit it whole.
const FEWEST_UNITS: u64 = 4;
/// A vast matrix has larger units, so that the list of them stays short.
const MOST_UNITS_IN_ALL: u64 = 1 << 16;
/// Sparse rows do not end at the edges of chunks, so a unit decodes about one more than the chunks that it fills.
const SPARSE_CHUNKS_IN_A_UNIT: u64 = 4;
/// Where rows are stored as columns, fewer than this would make every request to the file tiny.
const TRANSPOSED_ROWS: u64 = 512;
/// The rows whose entries are counted at a time.
const COUNTED_ROWS: u64 = 1 << 16;

/// The type of the values is not known yet, so each counts as a double unless the storage says otherwise.
const VALUE_BYTES: u64 = 8;
pub(super) const ENTRY_BYTES: u64 = 4 + VALUE_BYTES;
const POINTER_BYTES: u64 = 8;
/// A row's share of the shuffled list, which takes 8 bytes for a row and exists for one of the two windows.
const SHUFFLED_ROW_BYTES: u64 = 4;
/// What a read spends on keeping track of a row that was selected by its index.
const SELECTED_ROW_BYTES: u64 = 128;

#[derive(Clone, Default)]
pub(super) struct Unit {
    /// Positions in the [`StoredOrder`].
    pub positions: Range<u64>,
    /// The most that these rows take in a window.
    pub bytes: u64,
}

/// The rows of a matrix in the order in which the file has them. `None` stands for their own order.
pub(super) struct StoredOrder(Option<Vec<u64>>);

impl StoredOrder {
    pub(super) fn of(matrix: &Matrix) -> Result<Self> {
        if matrix.picks[0].is_ascending() || matrix.lies_across() {
            return Ok(Self(None));
        }
        let (mut places, mut rows) = (Vec::new(), Vec::new());
        reserve(&mut places, matrix.rows()).and(reserve(&mut rows, matrix.rows()))?;
        places.extend(matrix.picks[0].indices().zip(0..));
        places.sort_unstable();
        rows.extend(places.iter().map(|&(_, row)| row));
        Ok(Self(Some(rows)))
    }

    pub(super) fn row_at(&self, position: u64) -> u64 {
        self.0.as_ref().map_or(position, |rows| rows[position as usize])
    }

    /// The matrix of the rows at these positions.
    pub(super) fn select(&self, matrix: &Matrix, positions: impl IntoIterator<Item = Range<u64>>) -> Result<Matrix> {
        let (mut picks, mut rows) = (Picks::default(), Vec::new());
        if let Some(stored) = matrix.picks[0].as_range() {
            positions.into_iter().for_each(|own| picks.push(stored.start + own.start, 1, own.end - own.start));
            return Ok(Matrix { picks: [picks.into(), matrix.picks[1].clone()], ..matrix.clone() });
        }
        for own in positions {
            reserve(&mut rows, own.end - own.start)?;
            rows.extend(own.map(|position| self.row_at(position)));
        }
        matrix.select_rows(&rows)
    }

    /// All rows, in parts that are small enough to list.
    fn parts(&self, matrix: &Matrix) -> impl Iterator<Item = Result<Matrix>> {
        (0..matrix.rows()).step_by(COUNTED_ROWS as usize).map(move |start| {
            matrix.options.report(start, matrix.rows())?;
            self.select(matrix, Some(start..matrix.rows().min(start + COUNTED_ROWS)))
        })
    }
}

/// The bytes that each of the two windows may take. A quarter of the bound is left for decoding, and up to another for
/// what is kept about every row: its stored order, and the pointers of stored CSR.
pub(super) fn window_bytes(matrix: &Matrix, order: &StoredOrder, memory_bytes: u64) -> u64 {
    let lists = u64::from(order.0.is_some()) + u64::from(matrix.is_sparse() && !matrix.lies_across());
    let kept = matrix.rows().saturating_mul(lists * POINTER_BYTES);
    (memory_bytes - memory_bytes / 4 - kept.min(memory_bytes / 4)) / 2
}

/// All rows, in units that each fit a window.
pub(super) fn cut(matrix: &Matrix, order: &StoredOrder, window_bytes: u64) -> Result<Vec<Unit>> {
    let is_range = matrix.picks[0].as_range().is_some();
    let cutter = Cutter {
        units: Vec::new(),
        open: Unit::default(),
        row_overhead: SHUFFLED_ROW_BYTES + if is_range { 0 } else { SELECTED_ROW_BYTES },
        wanted_bytes: window_bytes / WANTED_UNITS,
        most_bytes: window_bytes / FEWEST_UNITS,
        window_bytes,
    };
    if matrix.is_sparse() { cutter.cut_sparse(matrix, order) } else { cutter.cut_dense(matrix, order) }
}

struct Cutter {
    units: Vec<Unit>,
    /// The unit that is being filled.
    open: Unit,
    row_overhead: u64,
    wanted_bytes: u64,
    most_bytes: u64,
    window_bytes: u64,
}

impl Cutter {
    fn cut_dense(mut self, matrix: &Matrix, order: &StoredOrder) -> Result<Vec<Unit>> {
        let value_bytes = matrix.store.stored_type().map_or(VALUE_BYTES, |kind| kind.size() as u64);
        let row_bytes = self.checked_row(matrix.cols().saturating_mul(value_bytes))?;
        let total_bytes = matrix.rows().saturating_mul(row_bytes);
        check_fits(total_bytes / self.most_bytes.max(row_bytes), size_of::<Unit>())?;
        self.want_at_least(total_bytes / MOST_UNITS_IN_ALL);
        let grain = match matrix.rows_per_chunk() {
            1 if matrix.is_transposed => TRANSPOSED_ROWS,
            // Every window decodes all chunks anyway, so small units cost nothing.
            grain if grain >= matrix.rows().div_ceil(FEWEST_UNITS) && total_bytes > self.window_bytes => 1,
            grain => grain,
        };
        if total_bytes > self.window_bytes && grain == matrix.rows_per_chunk() {
            self.keep_chunks_whole(matrix, grain, row_bytes);
        }
        if let Some(Range { mut start, end }) = matrix.picks[0].as_range() {
            let height = (self.wanted_bytes / row_bytes / grain).max(1) * grain;
            while start < end {
                let rows = (height - start % height).min(end - start);
                self.add(rows, row_bytes)?;
                self.close()?;
                start += rows;
            }
        } else {
            let (mut chunk, mut rows) = (0, 0);
            for part in order.parts(matrix) {
                for index in part?.picks[0].indices() {
                    if std::mem::replace(&mut chunk, index / grain) != chunk {
                        self.add(std::mem::take(&mut rows), row_bytes)?;
                    }
                    rows += 1;
                }
            }
            self.add(rows, row_bytes)?;
        }
        self.close().map(|()| self.units)
    }

    fn cut_sparse(mut self, matrix: &Matrix, order: &StoredOrder) -> Result<Vec<Unit>> {
        // A read holds its pointers twice. Unless it takes whole stored rows, it also holds the entries before they
        // are picked or transposed.
        self.row_overhead += 2 * POINTER_BYTES;
        let copies = if matrix.lies_across() { 3 } else { matrix.copies_of_an_entry()? };
        let entry_bytes = ENTRY_BYTES.saturating_mul(copies);
        self.want_at_least(matrix.all_stored_entries().saturating_mul(entry_bytes) / MOST_UNITS_IN_ALL);
        if !matrix.lies_across() {
            self.want_at_least(
                matrix.entries_per_chunk().saturating_mul(SPARSE_CHUNKS_IN_A_UNIT).saturating_mul(entry_bytes),
            );
        }
        let mut add = |entries: u64| self.add(1, self.checked_row(entries.saturating_mul(entry_bytes))?);
        match matrix.lies_across() {
            true => matrix.count_entries_by_row(&mut add)?,
            false => order.parts(matrix).try_for_each(|part| part?.count_entries_by_row(&mut add))?,
        }
        self.close().map(|()| self.units)
    }

    /// Lets a unit be a whole row of chunks, so that each is decoded once, even if a window then holds only a few.
    fn keep_chunks_whole(&mut self, matrix: &Matrix, height: u64, row_bytes: u64) {
        let (bytes, object) = (height.saturating_mul(row_bytes), matrix.object());
        let is_compressed = || object.clone().into_dataset().is_ok_and(|dataset| !dataset.filters().is_empty());
        if height > 1 && bytes > self.most_bytes && bytes <= self.window_bytes && is_compressed() {
            self.most_bytes = bytes;
            log::warn!(
                "{}: {}: its chunks are {height} rows tall, so a batch mixes rows from only {} of its parts; allow the \
                 batches more memory",
                object.file().name(),
                object.path(),
                self.window_bytes / bytes
            );
        }
    }

    fn want_at_least(&mut self, unit_bytes: u64) {
        self.wanted_bytes = self.wanted_bytes.max(unit_bytes).min(self.most_bytes);
    }

    /// All that a row takes whose values take this much.
    fn checked_row(&self, value_bytes: u64) -> Result<u64> {
        let (bytes, window) = (value_bytes.saturating_add(self.row_overhead), self.window_bytes);
        ensure!(
            bytes <= window,
            TooLarge,
            "a row takes {bytes} bytes, but the memory bound of the batches leaves {window} for a window of rows"
        );
        Ok(bytes)
    }

    /// Adds the next rows, which stay in one unit unless they are too many.
    fn add(&mut self, mut rows: u64, row_bytes: u64) -> Result<()> {
        for parts_left in (1..=rows.div_ceil((self.most_bytes / row_bytes).max(1))).rev() {
            let own = rows.div_ceil(parts_left);
            if self.open.bytes >= self.wanted_bytes || self.open.bytes + own * row_bytes > self.most_bytes {
                self.close()?;
            }
            self.open.positions.end += own;
            self.open.bytes += own * row_bytes;
            rows -= own;
        }
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        let end = self.open.positions.end;
        if !self.open.positions.is_empty() {
            reserve(&mut self.units, 1)?;
            self.units.push(std::mem::replace(&mut self.open, Unit { positions: end..end, bytes: 0 }));
        }
        Ok(())
    }
}
