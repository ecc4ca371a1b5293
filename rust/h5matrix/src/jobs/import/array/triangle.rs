//! A symmetric or skew-symmetric matrix, of which a file has the lower triangle, column after column.

use std::fs::File;

use super::tiling::Tile;
use crate::error::Result;
use crate::storage::memory::zeroed;
use crate::storage::read_exact_at;

/// All of Matrix Market's numbers are held in 8 bytes.
type Number = [u8; 8];

pub(in crate::jobs::import) struct Triangle<'a> {
    pub file: &'a File,
    pub side: u64,
    /// Gives a number's opposite, if the matrix is skew-symmetric. Its diagonal is then zero, and left out.
    pub negate: Option<fn(Number) -> Number>,
}

impl Triangle<'_> {
    /// Reads a tile of the whole matrix, in column order.
    pub(super) fn read(&self, tile: &Tile) -> Result<Vec<u8>> {
        // The dataset may have further axes of length 1.
        let (left, width) = (tile.corner[1..].iter().sum::<u64>(), tile.shape[1..].iter().product::<u64>());
        let (rows, cols) = (tile.corner[0]..tile.corner[0] + tile.shape[0], left..left + width);
        let gap = u64::from(self.negate.is_some());
        let place = |row: u64, col: u64| ((col - cols.start) * (rows.end - rows.start) + row - rows.start) as usize;
        let mut bytes = zeroed::<u8>(tile.count() * size_of::<Number>() as u64)?;
        let (cells, _) = bytes.as_chunks_mut();
        for col in cols.clone() {
            let top = rows.start.max(col + gap);
            if top < rows.end {
                self.read_down(top, col, &mut cells[place(top, col)..place(rows.end, col)])?;
            }
        }
        let mut mirrored = zeroed::<Number>(cols.end - cols.start)?;
        for row in rows.clone().take_while(|row| row + 1 < cols.end) {
            let left = cols.start.max(row + 1);
            let mirrored = &mut mirrored[..(cols.end - left) as usize];
            self.read_down(left, row, mirrored)?;
            for (col, &number) in (left..).zip(&*mirrored) {
                cells[place(row, col)] = self.negate.map_or(number, |negate| negate(number));
            }
        }
        Ok(bytes)
    }

    /// Reads down a column, from a cell that the file has.
    fn read_down(&self, row: u64, col: u64, numbers: &mut [Number]) -> Result<()> {
        let gap = u64::from(self.negate.is_some());
        let earlier = col * (self.side - gap) - col * col.saturating_sub(1) / 2;
        let offset = (earlier + row - col - gap) * size_of::<Number>() as u64;
        Ok(read_exact_at(self.file, offset, numbers.as_flattened_mut())?)
    }
}

#[test]
fn any_tile_mirrors_the_triangle() -> Result<()> {
    for (gap, negate) in [(0, None), (1, Some((|bytes| (-i64::from_ne_bytes(bytes)).to_ne_bytes()) as fn(_) -> _))] {
        let cell = |row: i64, col: i64| match row - col {
            0 if gap == 1 => 0,
            0.. => 10 * row + col + 1,
            _ => (10 * col + row + 1) * (1 - 2 * gap),
        };
        let mut file = tempfile::tempfile()?;
        let lower = Vec::from_iter((0..5).flat_map(|col| (col + gap..5).map(move |row| cell(row, col))));
        std::io::Write::write_all(&mut file, bytemuck::cast_slice(&lower))?;
        for [top, left, height, width] in [[0, 0, 5, 5], [1, 2, 3, 2], [3, 0, 2, 2], [0, 3, 2, 2], [4, 4, 1, 1]] {
            let tile = Tile { corner: vec![top as u64, left as u64], shape: vec![height as u64, width as u64] };
            let cells = (left..left + width).flat_map(|col| (top..top + height).map(move |row| cell(row, col)));
            let found = Triangle { file: &file, side: 5, negate }.read(&tile)?;
            assert_eq!(found, bytemuck::cast_slice::<i64, u8>(&Vec::from_iter(cells)));
        }
    }
    Ok(())
}
