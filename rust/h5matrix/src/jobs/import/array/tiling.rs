//! Cuts an array into tiles of whole chunks, which lie in long stretches of the input.

use std::fs::File;

use crate::error::Result;
use crate::pipeline::Order;
use crate::storage::memory::zeroed;
use crate::storage::read_exact_at;

/// Enough for the default chunks of any rows, up to those that are as long themselves.
const TILE_BYTES: u64 = 32 << 20;

pub(super) struct Tile {
    pub corner: Vec<u64>,
    pub shape: Vec<u64>,
}

impl Tile {
    pub(super) fn count(&self) -> u64 {
        self.shape.iter().product()
    }
}

#[derive(Clone)]
pub(super) struct Tiling {
    shape: Vec<u64>,
    pub order: Order,
    /// The shape of a full tile.
    tile: Vec<u64>,
    /// How many rows the first tiles lack, so that the others start where chunks do.
    lead: u64,
}

impl Tiling {
    /// The array starts at `first_row` of a dataset with these chunks, or with none.
    pub(super) fn new(shape: Vec<u64>, order: Order, chunks: &[u64], first_row: u64, element_size: usize) -> Self {
        // Columns are turned into rows in further buffers, so their tiles are smaller.
        let bytes = if order == Order::Columns { TILE_BYTES / 2 } else { TILE_BYTES };
        Self::with_room(shape, order, chunks, first_row, bytes / element_size as u64)
    }

    fn with_room(shape: Vec<u64>, order: Order, chunks: &[u64], first_row: u64, room: u64) -> Self {
        let grain = |axis: usize| chunks.get(axis).map_or(1, |&chunk| chunk.min(shape[axis])).max(1);
        let mut tile = Vec::from_iter((0..shape.len()).map(grain));
        for axis in fastest_first(order, shape.len()) {
            let most = (room / tile.iter().product::<u64>()).max(1) * tile[axis];
            tile[axis] = most.min(shape[axis].max(1));
        }
        let lead = tile.first().filter(|&&rows| rows < shape[0]).map_or(0, |rows| first_row % rows);
        Self { shape, order, tile, lead }
    }

    /// Tiles of whole rows, in their order. Elements may grow to 8 bytes, and each row takes a pointer.
    pub(super) fn of_bands([rows, cols]: [u64; 2], order: Order, element_size: usize) -> Self {
        let height = TILE_BYTES / element_size.max(8) as u64 / (cols + 1);
        Self { shape: vec![rows, cols], order, tile: vec![height.max(1), cols], lead: 0 }
    }

    fn count_along(&self, axis: usize) -> u64 {
        match self.tile[axis] {
            // Bands without columns still count as rows.
            0 => 1,
            extent => (self.shape[axis] + if axis == 0 { self.lead } else { 0 }).div_ceil(extent),
        }
    }

    pub(super) fn count(&self) -> u64 {
        (0..self.shape.len()).map(|axis| self.count_along(axis)).product()
    }

    /// The tiles in the order in which they start in the input.
    pub(super) fn tiles(&self) -> impl Iterator<Item = Tile> {
        (0..self.count()).map(|mut number| {
            let mut tile = Tile { corner: self.shape.clone(), shape: self.shape.clone() };
            for axis in fastest_first(self.order, self.shape.len()) {
                let (index, lead) = (number % self.count_along(axis), if axis == 0 { self.lead } else { 0 });
                number /= self.count_along(axis);
                tile.corner[axis] = (index * self.tile[axis]).saturating_sub(lead);
                tile.shape[axis] = ((index + 1) * self.tile[axis] - lead).min(self.shape[axis]) - tile.corner[axis];
            }
            tile
        })
    }

    /// Whether each tile is one stretch of the input.
    pub(super) fn follows_input(&self) -> bool {
        let axes = fastest_first(self.order, self.shape.len());
        let mut slower = axes.skip_while(|&axis| self.tile[axis] >= self.shape[axis]).skip(1);
        slower.all(|axis| self.tile[axis].min(self.shape[axis]) <= 1)
    }

    /// Reads a tile of the array that lies in `file` from `start` on. Its elements keep their order.
    pub(super) fn read(&self, tile: &Tile, file: &File, start: u64, element_size: usize) -> Result<Vec<u8>> {
        let mut elements = zeroed(tile.count() * element_size as u64)?;
        let axes = Vec::from_iter(fastest_first(self.order, self.shape.len()));
        let whole = axes.iter().take_while(|&&axis| tile.shape[axis] == self.shape[axis]).count();
        let (within, across) = axes.split_at(axes.len().min(whole + 1));
        let stretch = within.iter().map(|&axis| tile.shape[axis]).product::<u64>() as usize * element_size;
        let strides = self.order.strides(&self.shape);
        let first: u64 = tile.corner.iter().zip(&strides).map(|(&at, &stride)| at * stride as u64).sum();
        for (mut number, part) in (0u64..).zip(elements.chunks_mut(stretch.max(1))) {
            let mut position = first;
            for &axis in across {
                position += number % tile.shape[axis] * strides[axis] as u64;
                number /= tile.shape[axis];
            }
            read_exact_at(file, start + position * element_size as u64, part)?;
        }
        Ok(elements)
    }
}

fn fastest_first(order: Order, rank: usize) -> impl Iterator<Item = usize> {
    (0..rank).map(move |step| if order == Order::Columns { step } else { rank - 1 - step })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    /// The position in the input of each element of a tile.
    fn positions(tile: &Tile, shape: &[u64], order: Order) -> Vec<u8> {
        let (inner, outer) = (order.strides(&tile.shape), order.strides(shape));
        let at = |index: u64, axis: usize| tile.corner[axis] + index / inner[axis] as u64 % tile.shape[axis];
        let position = |index| (0..shape.len()).map(|axis| at(index, axis) * outer[axis] as u64).sum::<u64>() as u8;
        (0..tile.count()).map(position).collect()
    }

    #[test]
    fn tiles_hold_each_element_once_and_end_where_chunks_do() -> Result<()> {
        let (shape, chunks, all) = ([7, 5, 6], [2, 2, 3], Vec::from_iter(0..210u8));
        let mut file = tempfile::tempfile()?;
        file.write_all(&[&[9, 9][..], &all].concat())?;
        let mut sequential = 0;
        for order in [Order::Rows, Order::Columns] {
            for (room, first_row) in [1, 30, 60, 130, 210].into_iter().flat_map(|room| [(room, 0), (room, 5)]) {
                let (tiling, mut seen) = (Tiling::with_room(shape.to_vec(), order, &chunks, first_row, room), vec![]);
                for tile in tiling.tiles() {
                    assert!(tile.count() <= room.max(12));
                    assert!(tile.corner[0] == 0 || (first_row + tile.corner[0]).is_multiple_of(2));
                    let elements = tiling.read(&tile, &file, 2, 1)?;
                    assert_eq!(elements, positions(&tile, &shape, order));
                    seen.extend(elements);
                }
                assert_eq!(tiling.follows_input(), seen == all);
                sequential += u32::from(seen == all);
                seen.sort_unstable();
                assert_eq!(seen, all);
            }
        }
        assert!((4..20).contains(&sequential));
        Ok(())
    }
}
