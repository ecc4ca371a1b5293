//! Gives cells, columns and dense tiles of a packed matrix.

use std::ops::{Range, RangeBounds};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ndarray::{Array1, Array2, ArrayViewMut2, Axis};

use super::block::Precision;
use super::{PackedArray, kernels};
use crate::error::{Result, ensure};
use crate::matrix::view::checked_range;
use crate::object::zeroed_array;
use crate::pipeline::parallel::Job;
use crate::pipeline::{Destination, Memory, Order, Port};
use crate::storage::memory::zeroed;

/// The cells that a thread decodes at once. They stay in its own cache until they are delivered.
const PIECE_CELLS: u64 = 32 << 10;
/// The width of a piece that is delivered row by row.
const PIECE_COLS: u64 = 128;

impl PackedArray {
    /// One cell.
    pub fn get(&self, row: u64, col: u64) -> Result<f64> {
        self.check_index(0, row)?;
        self.check_index(1, col)?;
        let mut cell = [0.0];
        self.decode_column(row, col, &mut cell);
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

    /// Fills `out` from `row` on, across as many bands as that takes.
    fn decode_column(&self, row: u64, col: u64, mut out: &mut [f64]) {
        let content = &*self.content;
        let ((mut band, mut first), (group, column)) = (content.bands.find(row), content.groups.find(col));
        while !out.is_empty() {
            let height = content.bands.length(band);
            let (part, rest) = out.split_at_mut((height - first).min(out.len()));
            content.strip(band, group).block(column, height).decode_rows(first, Precision::Exact, part);
            (band, first, out) = (band + 1, 0, rest);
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
        let is_by_rows = strides[1] == 1 && shape[1] > 1;
        let height = shape[0].min(PIECE_CELLS / if is_by_rows { shape[1].min(PIECE_COLS) } else { 1 });
        let width = shape[1].min(PIECE_CELLS / height);
        // Columns that lie a power of two apart would push each other out of the cache.
        let pitch = height as usize + 8;
        let (across, non_zeros) = (shape[1].div_ceil(width), AtomicU64::new(0));
        let pieces = 0..shape[0].div_ceil(height).saturating_mul(across);

        Job { pieces, threads: self.threads, longest_claim: 32, poll: &|_| Ok(()) }.run(&|tickets| {
            let mut columns = zeroed(width * pitch as u64)?;
            let mut lines = zeroed(if is_by_rows { width * height } else { 0 })?;
            let mut deliver = |port: &mut dyn Port| {
                for piece in &mut *tickets {
                    let (top, left) = (piece / across * height, piece % across * width);
                    let (height, width) = (height.min(shape[0] - top) as usize, width.min(shape[1] - left) as usize);
                    let (place, mut count) = (origin + top as i64 * strides[0] + left as i64 * strides[1], 0);
                    for (col, column) in columns.chunks_exact_mut(pitch).take(width).enumerate() {
                        let column = &mut column[..height];
                        self.decode_column(rows.start + top, cols.start + left + col as u64, column);
                        count += kernels::count(column, |cell| cell != 0.0) as u64;
                        if !is_by_rows {
                            put(port, column, 1, place + col as i64 * strides[1], strides[0])?;
                        }
                    }
                    if is_by_rows {
                        let lines = &mut lines[..height * width];
                        for (row, line) in lines.chunks_exact_mut(width).enumerate() {
                            line.iter_mut().zip(columns.chunks_exact(pitch)).for_each(|(to, from)| *to = from[row]);
                        }
                        put(port, lines, width, place, strides[0])?;
                    }
                    non_zeros.fetch_add(count, Relaxed);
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
