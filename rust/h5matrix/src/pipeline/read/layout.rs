//! Puts a finished tile into the destination, in stretches that are as long as its layout allows.

use super::destination::Port;
use super::tile_side::Stretch;
use crate::error::Result;
use crate::pipeline::copy::{Steps, copy_rectangle};
use crate::storage::memory::Scratch;

/// Where the rows and columns of a result lie in the destination.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// The cell of row 0 and column 0.
    pub origin: i64,
    pub strides: [i64; 2],
}

impl Layout {
    pub(super) fn cell(&self, row: u64, col: u64) -> u64 {
        (self.origin + row as i64 * self.strides[0] + col as i64 * self.strides[1]) as u64
    }

    /// Whether the cells of a rectangle follow each other in row order.
    pub(super) fn is_consecutive(&self, height: usize, width: usize) -> bool {
        (width == 1 || self.strides[1] == 1) && (height == 1 || self.strides[0] == width as i64)
    }

    /// Takes cells in row order to these rows and columns, transposing them first where that makes the stretches long.
    pub(super) fn put(
        &self,
        port: &mut dyn Port,
        cells: &[u8],
        [height, width]: [usize; 2],
        [rows, cols]: [&[Stretch]; 2],
        scratch: &mut Scratch,
    ) -> Result<()> {
        let size = cells.len() / (height * width);
        if self.strides[0] != 1 || self.strides[1] == 1 || height == 1 {
            return self.put_rows(port, cells, size, rows, cols);
        }
        let columns = scratch.take(cells.len())?;
        copy_rectangle(size, [width, height], cells, Steps { row: 1, col: width }, columns, height);
        Self { strides: [self.strides[1], 1], ..*self }.put_rows(port, columns, size, cols, rows)
    }

    fn put_rows(
        &self,
        port: &mut dyn Port,
        mut cells: &[u8],
        size: usize,
        rows: &[Stretch],
        cols: &[Stretch],
    ) -> Result<()> {
        let mut put = |row: u64, col: u64, count: usize| {
            let stretch;
            (stretch, cells) = cells.split_at(count * size);
            port.put(self.cell(row, col), stretch)
        };
        for rows in rows {
            if let [cols] = cols
                && self.is_consecutive(rows.count, cols.count)
            {
                put(rows.at, cols.at, rows.count * cols.count)?;
                continue;
            }
            for row in rows.at..rows.at + rows.count as u64 {
                for &Stretch { at, count } in cols {
                    match self.strides[1] {
                        1 => put(row, at, count)?,
                        _ => (at..at + count as u64).try_for_each(|col| put(row, col, 1))?,
                    }
                }
            }
        }
        Ok(())
    }
}

/// Puts cells that are in row order into a rectangle whose first cell is `place`.
pub(crate) fn put_rectangle(
    port: &mut dyn Port,
    cells: &[u8],
    shape: [usize; 2],
    place: i64,
    strides: [i64; 2],
    scratch: &mut Scratch,
) -> Result<()> {
    let [rows, cols] = shape.map(|count| [Stretch { at: 0, count }]);
    Layout { origin: place, strides }.put(port, cells, shape, [&rows, &cols], scratch)
}
