//! Serves ranges of rows so that going through a matrix, even row by row, decodes each chunk once.
//!
//! The cursor keeps one *band*: decoded rows that reach from one edge of the chunks to another.

use std::ops::Range;

use bytes::Bytes;

use super::Matrix;
use super::store::DenseTarget;
use crate::element::{ElementType, Identity};
use crate::error::Result;
use crate::pipeline::{
    self, Axis, Destination, Memory, Order, Picks, Placement, ReadOptions, Request, Stored, parallel,
};
use crate::storage::Medium;
use crate::storage::memory::zeroed;

/// What each thread gets of a band, so that all have work.
const BAND_BYTES_PER_THREAD: u64 = 4 << 20;
/// Chunks that are taller than this allows are decoded more than once instead.
const LARGEST_BAND_BYTES: u64 = 64 << 20;

/// Reads ranges of rows, and keeps the band of chunks that the last one ended in. A range is refused only for
/// a fault in its own rows.
pub struct RowCursor {
    matrix: Matrix,
    band: Option<Band>,
    /// The rows of the last whole band that could not be read, because of a fault somewhere among them.
    faulty: Range<u64>,
}

struct Band {
    rows: Range<u64>,
    kind: ElementType,
    cells: Bytes,
}

impl RowCursor {
    /// A cursor that holds nothing yet.
    pub fn new(matrix: Matrix) -> Self {
        if matrix.picks[0].as_range().is_none() {
            // Bands of selected rows do not end at the edges of chunks.
            matrix.object().container().chunks.expect_revisits();
        }
        Self { matrix, band: None, faulty: 0..0 }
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
        let most = self.rows_in(LARGEST_BAND_BYTES, kind);
        match self.matrix.picks[0].as_range() {
            Some(rows) if grain <= most => (grain, rows.start % grain),
            Some(_) => (most, 0),
            None => (1, 0),
        }
    }

    fn rows_in(&self, bytes: u64, kind: ElementType) -> u64 {
        (bytes / kind.size() as u64 / self.matrix.cols().max(1)).max(1)
    }

    /// A height for blocks that keeps every thread busy, ends on the edges of chunks, and bounds memory.
    pub(crate) fn block_height(&self, kind: ElementType) -> u64 {
        let bytes = BAND_BYTES_PER_THREAD.saturating_mul(parallel::thread_count(self.matrix.options.threads) as u64);
        let grain = self.grain(kind).0;
        (self.rows_in(bytes.min(LARGEST_BAND_BYTES), kind) / grain).max(1) * grain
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
        let (total, cols) = (self.matrix.rows(), self.matrix.cols());
        let (grain, phase) = self.grain(kind);
        let edge_before =
            |row: u64| if row == total { row } else { ((row + phase) / grain * grain).saturating_sub(phase) };
        let (mut next, mut non_zeros) = (rows.start, 0);
        while next < rows.end && cols > 0 {
            let origin = (next - rows.start) as i64 * strides[0];
            let options = &self.matrix.options.for_step(next.saturating_mul(cols), 0, total.saturating_mul(cols));
            let target = DenseTarget { kind, destination, origin, strides, counts_non_zeros: true, options };
            let held = self.band.as_ref().filter(|band| band.kind == kind);
            if let Some(band) = held.filter(|band| band.rows.contains(&next)) {
                let end = band.rows.end.min(rows.end);
                non_zeros +=
                    band.deliver(&self.matrix, next..end, &target).map_err(|error| self.matrix.blame(error))?;
                next = end;
                continue;
            }
            // Whole chunks go straight to the destination, if they are enough to be worth a read of their own.
            let (height, end) = (self.block_height(kind), edge_before(rows.end));
            if end > next && (end - next >= height / 2 || end == total) {
                non_zeros += self.matrix.slice(next..end, ..)?.read_dense(&target)?;
                next = end;
                continue;
            }
            // After a jump, the band is as small as possible. While the caller reads on in order, its height doubles.
            let previous = held.filter(|band| band.rows.end == next).map_or(0, |band| band.rows.end - band.rows.start);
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
                Ok(band) => self.band = Some(band),
                Err(error) if !has_other_rows || !error.is_in_content() => return Err(error),
                Err(_) if is_near_fault => {}
                Err(_) => self.faulty = band_rows,
            }
        }
        Ok(non_zeros)
    }

    fn load(&self, rows: Range<u64>, like: &DenseTarget<'_>) -> Result<Band> {
        let part = self.matrix.slice(rows.clone(), ..)?;
        let bytes = part.rows().saturating_mul(part.cols()).saturating_mul(like.kind.size() as u64);
        let mut cells = zeroed(bytes).map_err(|error| part.blame(error))?;
        let destination = &Memory::of_bytes(&mut cells, like.kind.size()).zeroed(true);
        part.read_dense(&DenseTarget {
            destination,
            origin: 0,
            strides: part.strides(Order::Rows)?,
            counts_non_zeros: false,
            ..*like
        })?;
        Ok(Band { rows, kind: like.kind, cells: cells.into() })
    }
}

impl Band {
    fn deliver(&self, matrix: &Matrix, rows: Range<u64>, target: &DenseTarget<'_>) -> Result<u64> {
        let (file, cols) = (matrix.object().container(), matrix.cols());
        let (shape, element_size) = (&[self.rows.end - self.rows.start, cols], self.kind.size());
        let picks = [rows.start - self.rows.start..rows.end - self.rows.start, 0..cols].map(Picks::range);
        let (medium, placement) = (&Medium::memory(self.cells.clone()), Placement::Contiguous { offset: 0 });
        pipeline::read(
            &Stored { file, medium, shape, element_size, fill: None, placement },
            &Request {
                axes: &[0, 1].map(|axis| Axis::new(1, &picks[axis], target.strides[axis])),
                transform: &Identity(element_size),
                destination: target.destination,
                origin: target.origin,
                counts: Some(self.kind),
                options: target.options,
            },
        )
    }
}
