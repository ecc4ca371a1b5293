//! Serves ranges of rows so that going through a matrix, even row by row, takes as few passes over the file as it can.
//!
//! The cursor keeps one [`Band`], which reaches from one edge of the chunks to another. Unlike the chunk cache, a band
//! also serves storage without filters, slow sources, shuffled rows, and chunks that are too tall for the cache.

use std::ops::Range;

use super::Matrix;
use super::band::{self, Band};
use super::rows_ahead::RowsAhead;
use super::sparse::SparseCursor;
use super::store::DenseTarget;
use crate::element::ElementType;
use crate::error::Result;
use crate::pipeline::{Destination, Order, Picks, ReadOptions};

/// Rows of this many cells are worth a request each, so their order does not matter where each is stored on its own.
const LONG_ROW: u64 = 1024;

/// Reads ranges of rows, and keeps the band of chunks that the last one ended in. A range is refused only for
/// a fault in its own rows.
pub struct RowCursor {
    pub(super) matrix: Matrix,
    /// Takes the place of the band for sparse storage, and for blocks that are read as CSR.
    pub(super) sparse: SparseCursor,
    is_ascending: bool,
    band: Option<(Range<u64>, Band)>,
    /// The rows of the last whole band that could not be read, because of a fault somewhere among them.
    faulty: Range<u64>,
    ahead: RowsAhead,
}

impl Matrix {
    /// A number of whole columns to take at a time, which is a multiple of `step`, if going through dense storage by
    /// rows would take several passes over the file and going by columns takes one.
    pub(crate) fn strip_width(&self, step: u64, kind: ElementType) -> Option<u64> {
        let grain = |axis: usize| match self.store.grain(axis) {
            1 if axis == 1 => LONG_ROW.min(self.store.shape()[1]),
            grain => grain,
        };
        let [tall, wide] = self.in_store_order([grain(0), grain(1)]);
        let [most_rows, most_cols] =
            [self.cols(), self.rows()].map(|length| band::rows_in(band::largest_bytes(), length, kind));
        let width = (most_cols / 2).max(wide).checked_next_multiple_of(step)?;
        let suits = !self.is_sparse() && self.picks[1].is_ascending() && width <= most_cols;
        (suits && tall.min(self.rows()) > most_rows).then_some(width)
    }
}

impl RowCursor {
    /// A cursor that holds nothing yet.
    pub fn new(matrix: Matrix) -> Self {
        Self {
            is_ascending: matrix.picks[0].is_ascending(),
            matrix,
            sparse: SparseCursor::new(),
            band: None,
            faulty: 0..0,
            ahead: RowsAhead::default(),
        }
    }

    /// The matrix that it reads.
    pub fn matrix(&self) -> &Matrix {
        &self.matrix
    }

    /// Runs later reads with these options, keeping what it holds.
    pub fn set_options(&mut self, options: ReadOptions) {
        self.matrix.options = options;
    }

    /// The rows that are decoded together, as far as a band can hold them, and how far the first row is into such
    /// a group.
    fn grain(&self, kind: ElementType) -> (u64, u64) {
        let grain = self.matrix.store.grain(usize::from(self.matrix.is_transposed));
        let rows_in = |bytes| band::rows_in(bytes, self.matrix.cols(), kind);
        let most = rows_in(band::largest_bytes());
        match self.matrix.picks[0].as_range() {
            Some(rows) if grain <= most => (grain, rows.start % grain),
            // The chunk cache holds the chunks that two such bands share.
            None if self.is_ascending && grain <= self.usual_height(kind) => (1, 0),
            None if grain == 1 && self.matrix.cols() >= LONG_ROW => (1, 0),
            _ => (most, 0),
        }
    }

    fn usual_height(&self, kind: ElementType) -> u64 {
        band::rows_in(band::usual_bytes(self.matrix.options.threads), self.matrix.cols(), kind)
    }

    /// A height for blocks that keeps every thread busy, ends on the edges of chunks, and bounds memory.
    pub(crate) fn block_height(&self, kind: ElementType) -> u64 {
        // Selected rows come in small blocks, however many of them a band holds.
        let is_small = self.matrix.is_sparse() || self.matrix.picks[0].as_range().is_none();
        self.height_for(if is_small { 1 } else { self.grain(kind).0 }, kind)
    }

    fn height_for(&self, grain: u64, kind: ElementType) -> u64 {
        (self.usual_height(kind) / grain).max(1) * grain
    }

    /// Reads these rows as [`read_matrix`](crate::engine::read_matrix) reads all, and returns the number of non-zeros.
    pub fn read_to(
        &mut self,
        rows: Range<u64>,
        kind: ElementType,
        order: Order,
        destination: &dyn Destination,
    ) -> Result<u64> {
        let strides = self.matrix.slice(rows.clone(), ..)?.strides(order)?;
        if self.matrix.is_sparse() {
            return self.read_sparse_storage(rows, kind, strides, destination);
        }
        self.ahead.follow(&self.matrix, &rows, self.band.as_ref().map_or(0, |(held, _)| held.end))?;
        let (total, cols) = (self.matrix.rows(), self.matrix.cols());
        let (grain, phase) = self.grain(kind);
        let edge_before =
            |row: u64| if row == total { row } else { ((row + phase) / grain * grain).saturating_sub(phase) };
        let (mut next, mut non_zeros) = (rows.start, 0);
        while next < rows.end && cols > 0 {
            let origin = (next - rows.start) as i64 * strides[0];
            let options = &self.matrix.options.for_step(next.saturating_mul(cols), 0, total.saturating_mul(cols));
            let target = DenseTarget { kind, destination, origin, strides, counts_non_zeros: true, options };
            let held = self.band.as_ref().filter(|(_, band)| band.kind == kind);
            if let Some((held, band)) = held.filter(|(held, _)| held.contains(&next)) {
                let end = held.end.min(rows.end);
                let picks = [&Picks::range(next - held.start..end - held.start), &Picks::range(0..cols)];
                let delivered = band.deliver(self.matrix.object().container(), picks, &target);
                (non_zeros, next) = (non_zeros + delivered.map_err(|error| self.matrix.blame(error))?, end);
                continue;
            }
            // Whole chunks go straight to the destination, if they are enough to be worth a read of their own.
            let (height, end) = (self.height_for(grain, kind), edge_before(rows.end));
            if end > next && (end - next >= height / 2 || end == total) {
                non_zeros += self.matrix.slice(next..end, ..)?.read_dense(&target)?;
                next = end;
                continue;
            }
            // After a jump, the band is as small as possible. While the caller reads on in order, its height doubles.
            let previous = held.filter(|(held, _)| held.end == next).map_or(0, |(held, _)| held.end - held.start);
            // Near a fault, bands start again from the rows asked for, and ignore the edges of chunks.
            let is_near_fault = self.faulty.contains(&next);
            let band_rows = if is_near_fault {
                next..(next + 2 * previous).max(rows.end).min(self.faulty.end)
            } else {
                let start = edge_before(next);
                let wanted = (2 * previous).max(rows.end - start).min(height).next_multiple_of(grain);
                start..edge_before((start + wanted).min(total))
            };
            let has_other_rows = band_rows.start < rows.start || band_rows.end > rows.end;
            self.band = None;
            match self.load(band_rows.clone(), &target) {
                Ok(band) => self.band = Some((band_rows, band)),
                Err(error) if !has_other_rows || !error.is_in_content() => return Err(error),
                Err(_) if is_near_fault => {}
                Err(_) => self.faulty = band_rows,
            }
        }
        Ok(non_zeros)
    }

    fn load(&self, rows: Range<u64>, like: &DenseTarget<'_>) -> Result<Band> {
        let (part, mut options) = (self.matrix.slice(rows.clone(), ..)?, like.options.clone());
        options.comes_back = !self.is_ascending && rows.end < self.matrix.rows();
        let like = &DenseTarget { options: &options, ..*like };
        Band::load([part.rows(), part.cols()], Order::Rows, like, |band| part.read_dense(band).map(drop))
            .map_err(|error| part.blame(error))
    }
}
