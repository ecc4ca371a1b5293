//! Gives cells, columns and dense tiles of a packed matrix.

use std::ops::{Range, RangeBounds};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ndarray::{Array1, Array2, ArrayViewMut2, Axis};

use super::strip::Direction;
use super::{PackedArray, kernels};
use crate::error::{Result, ensure};
use crate::matrix::view::checked_range;
use crate::object::zeroed_array;
use crate::pipeline::parallel::Job;
use crate::pipeline::{Destination, Memory, Order, Port};
use crate::storage::memory::zeroed;

/// The cells that a thread decodes at once. They stay in its own cache until they are delivered.
const PIECE_CELLS: u64 = 32 << 10;
/// The length of the runs in which a piece is delivered, if they cross the lines of the strips.
const CROSSING_RUN: u64 = 128;

impl PackedArray {
    /// One cell.
    pub fn get(&self, row: u64, col: u64) -> Result<f64> {
        self.check_index(0, row)?;
        self.check_index(1, col)?;
        let mut cell = [0.0];
        self.decode([row..row + 1, col..col + 1], (&mut cell, [1, 1]), &mut Vec::new());
        Ok(cell[0])
    }

    /// One column.
    pub fn column(&self, col: u64) -> Result<Array1<f64>> {
        self.check_index(1, col)?;
        Ok(self.tile(.., col..=col)?.remove_axis(Axis(1)))
    }

    /// A range of rows and a range of columns, as a new array in row order.
    pub fn tile(&self, rows: impl RangeBounds<u64>, cols: impl RangeBounds<u64>) -> Result<Array2<f64>> {
        let (rows, cols) = (self.checked_range(0, rows)?, self.checked_range(1, cols)?);
        let mut array = zeroed_array(&[rows.end - rows.start, cols.end - cols.start])?;
        self.tile_into(rows.start, cols.start, array.view_mut()).map(|_| array)
    }

    /// Fills a view, in any memory order, with the tile whose first cell is at `row` and `col`. Gives the count of
    /// cells that are not zero.
    pub fn tile_into(&self, row: u64, col: u64, mut view: ArrayViewMut2<'_, f64>) -> Result<u64> {
        let rows = self.checked_range(0, row..row.saturating_add(view.nrows() as u64))?;
        let cols = self.checked_range(1, col..col.saturating_add(view.ncols() as u64))?;
        let strides = [0, 1].map(|axis| view.strides()[axis] as i64);
        // SAFETY: any bits make an `f64`, and `deliver` addresses cells by the view's shape and strides.
        let (memory, origin) = unsafe { Memory::of_view(&mut view, 1) };
        self.deliver([rows, cols], &memory, origin, strides)
    }

    /// Fills the cells of `destination` from 0 on with the tile's doubles in `order`, and gives the count of non-zeros.
    pub(crate) fn read_to(
        &self,
        rows: Range<u64>,
        cols: Range<u64>,
        order: Order,
        destination: &dyn Destination,
    ) -> Result<u64> {
        let (rows, cols) = (self.checked_range(0, rows)?, self.checked_range(1, cols)?);
        let strides = order.strides(&[rows.end - rows.start, cols.end - cols.start]);
        self.deliver([rows, cols], destination, 0, [strides[0], strides[1]])
    }

    fn check_index(&self, axis: usize, index: u64) -> Result<()> {
        let (name, extent) = (["row", "column"][axis], self.content.shape[axis]);
        ensure!(index < extent, OutOfRange, "{name} {index} is outside the {extent} {name}s");
        Ok(())
    }

    fn checked_range(&self, axis: usize, bounds: impl RangeBounds<u64>) -> Result<Range<u64>> {
        checked_range(axis, bounds, self.content.shape[axis])
    }

    /// Puts these rows and columns into `out`, where they are `steps` apart.
    fn decode(&self, [rows, cols]: [Range<u64>; 2], (out, steps): (&mut [f64], [usize; 2]), spare: &mut Vec<f64>) {
        let content = &*self.content;
        for (band, rows, top) in content.bands.overlaps(rows) {
            for (group, cols, left) in content.groups.overlaps(cols.clone()) {
                let (strip, shape) = content.strip([band, group]);
                strip.decode(shape, [rows.clone(), cols], (&mut out[top * steps[0] + left * steps[1]..], steps), spare);
            }
        }
    }

    fn deliver(
        &self,
        [rows, cols]: [Range<u64>; 2],
        destination: &dyn Destination,
        origin: i64,
        strides: [i64; 2],
    ) -> Result<u64> {
        let shape = [rows.end - rows.start, cols.end - cols.start];
        if shape.contains(&0) {
            return Ok(0);
        }
        let runs = if strides[1] == 1 && shape[1] > 1 { Direction::Rows } else { Direction::Columns };
        let ([count, length], [across, along]) = (runs.arrange(shape), runs.arrange(strides));
        let longest_run = if self.content.direction == runs { PIECE_CELLS } else { CROSSING_RUN };
        let piece_count = count.min(PIECE_CELLS / length.min(longest_run));
        let piece_length = length.min(PIECE_CELLS / piece_count);
        let (side_by_side, non_zeros) = (length.div_ceil(piece_length), AtomicU64::new(0));
        let pieces = 0..count.div_ceil(piece_count).saturating_mul(side_by_side);

        Job { pieces, threads: self.threads, longest_claim: 32, poll: &|_| Ok(()) }.run(&|tickets| {
            let (mut buffer, mut spare) = (zeroed(piece_count * piece_length)?, Vec::new());
            let mut deliver = |port: &mut dyn Port| {
                for piece in &mut *tickets {
                    let (first, start) = (piece / side_by_side * piece_count, piece % side_by_side * piece_length);
                    let (count, length) = (piece_count.min(count - first), piece_length.min(length - start));
                    let ([top, left], [height, width]) = (runs.arrange([first, start]), runs.arrange([count, length]));
                    let (top, left) = (rows.start + top, cols.start + left);
                    let (cells, steps) = (&mut buffer[..(count * length) as usize], runs.arrange([length as usize, 1]));
                    self.decode([top..top + height, left..left + width], (cells, steps), &mut spare);
                    non_zeros.fetch_add(kernels::count(cells, |cell| cell != 0.0) as u64, Relaxed);
                    let place = origin + first as i64 * across + start as i64 * along;
                    if along == 1 {
                        put(port, cells, length as usize, place, across)?;
                    } else {
                        let mut runs = cells.chunks_exact(length as usize).zip(0..);
                        runs.try_for_each(|(run, number)| put(port, run, 1, place + number * across, along))?;
                    }
                }
                Ok(())
            };
            // SAFETY: each piece goes to one thread, the pieces are rectangles that do not overlap, and the strides are
            // those of an array whose elements do not overlap.
            unsafe { destination.attach(&mut deliver) }
        })?;
        Ok(non_zeros.into_inner())
    }
}

/// Delivers runs of `length` cells that begin `stride` apart.
fn put(port: &mut dyn Port, cells: &[f64], length: usize, place: i64, stride: i64) -> Result<()> {
    let length = if stride == length as i64 { cells.len() } else { length };
    let mut runs = cells.chunks_exact(length).zip(0..);
    runs.try_for_each(|(run, number)| port.put((place + number * stride) as u64, bytemuck::cast_slice(run)))
}
