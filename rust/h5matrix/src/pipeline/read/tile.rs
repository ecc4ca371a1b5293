//! Takes a piece from its decoded fragments to the destination, in tiles.
//!
//! A *tile* is a rectangle that is small enough to stay in the processor's cache while it is gathered, converted,
//! counted and transposed.

use super::Request;
use super::destination::Port;
use super::layout::Layout;
use super::plan::{Piece, Plan};
use super::tile_side::{Part, TileSide, TileSides};
use crate::element::count_non_zeros;
use crate::error::Result;
use crate::pipeline::copy::{Steps, copy_rectangle, fill};
use crate::storage::memory::Scratch;

pub(super) const TILE_BYTES: usize = 256 << 10;
const TRANSPOSED_TILE_ROWS: u64 = 256;
/// Each run of columns is gathered on its own, so a tile with many of them should have this many rows.
const SCATTERED_TILE_ROWS: u64 = 32;
const MANY_RUNS: usize = 64;
/// A tile goes on across gaps in the result until it has this many cells, to share its fixed costs.
const FEWEST_CELLS: u64 = 1024;
/// Rectangles with fewer elements than this are gathered faster one element at a time.
const SMALL_RECTANGLE: usize = 8;

/// Elements of a chunk, from the one at offset `first` on.
#[derive(Clone, Copy)]
pub(super) struct Decoded<'a> {
    pub bytes: &'a [u8],
    pub first: u64,
}

/// One thread's buffers.
#[derive(Default)]
pub(super) struct TileSpace {
    rows: TileSides,
    cols: TileSides,
    buffers: Buffers,
}

#[derive(Default)]
struct Buffers {
    gathered: Scratch,
    converted: Scratch,
    transposed: Scratch,
}

/// The fragments of one piece, in row order.
pub(super) struct DecodedPiece<'a> {
    pub plan: &'a Plan,
    pub request: &'a Request<'a>,
    pub fill: Option<&'a [u8]>,
    pub piece: &'a Piece,
    pub decoded: &'a [Option<Decoded<'a>>],
}

struct Tile<'a> {
    rows: TileSide<'a>,
    cols: TileSide<'a>,
    /// What the outer lanes add to an offset within a chunk.
    offset: u64,
}

impl Tile<'_> {
    fn shape(&self) -> [usize; 2] {
        [self.rows.length, self.cols.length]
    }
}

impl DecodedPiece<'_> {
    /// Gives the count of non-zeros, if the request asks for it.
    pub(super) fn deliver(&self, space: &mut TileSpace, port: &mut dyn Port) -> Result<u64> {
        let (transform, outer) = (self.request.transform, self.plan.lanes.len() - 2);
        let (row_lane, col_lane) = (&self.plan.lanes[outer], &self.plan.lanes[outer + 1]);
        let capacity = (TILE_BYTES / transform.input_size().max(transform.output_size())).max(1) as u64;
        let (TileSpace { rows, cols, buffers }, mut non_zeros) = (space, 0);
        cols.for_batches(col_lane, self.piece[outer + 1].clone(), |cols| {
            let height = row_lane.per_section() * self.piece[outer].len() as u64;
            let fewest_rows = height.min(match () {
                () if self.plan.is_transposed => TRANSPOSED_TILE_ROWS,
                () if cols.run_count() >= MANY_RUNS => SCATTERED_TILE_ROWS,
                () => 1,
            });
            let width = cols.count().min(capacity / fewest_rows).max(1);
            cols.divide(FEWEST_CELLS, width);
            rows.for_batches(row_lane, self.piece[outer].clone(), |rows| {
                rows.divide(FEWEST_CELLS.div_ceil(width), capacity / width);
                self.for_outer_indices(0, 0, self.request.origin, &mut |offset, origin| {
                    let layout = Layout { origin, strides: [row_lane.stride, col_lane.stride] };
                    for (rows, cols) in rows.iter().flat_map(|rows| cols.iter().map(move |cols| (rows, cols))) {
                        non_zeros += self.deliver_tile(&Tile { rows, cols, offset }, layout, buffers, port)?;
                    }
                    Ok(())
                })
            })
        })?;
        Ok(non_zeros)
    }

    /// Calls `each` with the offset in the chunk and the place in the destination for every index of the lanes
    /// before the last two. The recursion is as deep as the rank.
    fn for_outer_indices(
        &self,
        lane: usize,
        offset: u64,
        place: i64,
        each: &mut dyn FnMut(u64, i64) -> Result<()>,
    ) -> Result<()> {
        if lane + 2 == self.plan.lanes.len() {
            return each(offset, place);
        }
        let own = &self.plan.lanes[lane];
        own.for_runs(&own.sections[self.piece[lane].start], |run| {
            (0..run.count).map(|index| run.part(index, 1)).try_for_each(|one| {
                self.for_outer_indices(lane + 1, offset + one.start, place + one.at as i64 * own.stride, each)
            })
        })
    }

    /// The fragments in one section of the rows.
    fn fragments(&self, row_section: usize) -> &[Option<Decoded<'_>>] {
        let across = self.piece[self.piece.len() - 1].len();
        &self.decoded[row_section * across..][..across]
    }

    /// The bytes from the first element of a rectangle within one fragment on.
    fn corner(&self, tile: &Tile<'_>, (row_section, rows): &Part, (col_section, cols): &Part) -> Option<&[u8]> {
        let fragment = self.fragments(*row_section)[*col_section]?;
        let offset = tile.offset + rows.start + cols.start - fragment.first;
        Some(&fragment.bytes[offset as usize * self.request.transform.input_size()..])
    }

    /// The tile's stored elements, if they already follow each other in one fragment.
    fn in_place(&self, tile: &Tile<'_>) -> Option<&[u8]> {
        let ([rows], [cols], [height, width]) = (tile.rows.parts, tile.cols.parts, tile.shape()) else { return None };
        let is_dense = (width == 1 || cols.1.step == 1) && (height == 1 || rows.1.step == width as u64);
        let bytes = self.corner(tile, rows, cols).filter(|_| is_dense)?;
        Some(&bytes[..height * width * self.request.transform.input_size()])
    }

    fn gather(&self, tile: &Tile<'_>, out: &mut [u8]) {
        let (size, [height, width]) = (self.request.transform.input_size(), tile.shape());
        if height * width >= SMALL_RECTANGLE * tile.rows.parts.len() * tile.cols.parts.len() {
            return self.gather_rectangles(size, tile, out);
        }
        // A size that the compiler knows makes each copy one move.
        match size {
            1 => self.gather_elements(1, tile, out),
            2 => self.gather_elements(2, tile, out),
            4 => self.gather_elements(4, tile, out),
            8 => self.gather_elements(8, tile, out),
            _ => self.gather_elements(size, tile, out),
        }
    }

    fn gather_rectangles(&self, size: usize, tile: &Tile<'_>, out: &mut [u8]) {
        let (width, mut top) = (tile.cols.length, 0);
        for rows in tile.rows.parts {
            let mut left = 0;
            for cols in tile.cols.parts {
                let (out, shape) =
                    (&mut out[(top * width + left) * size..], [rows.1.count as usize, cols.1.count as usize]);
                let steps = Steps { row: rows.1.step as usize, col: cols.1.step as usize };
                match self.corner(tile, rows, cols) {
                    Some(bytes) => copy_rectangle(size, shape, bytes, steps, out, width),
                    None if shape[1] == width => fill(&mut out[..shape[0] * width * size], self.fill),
                    None => {
                        (0..shape[0]).for_each(|row| fill(&mut out[row * width * size..][..shape[1] * size], self.fill))
                    }
                }
                left += shape[1];
            }
            top += rows.1.count as usize;
        }
    }

    #[inline(always)]
    fn gather_elements(&self, size: usize, tile: &Tile<'_>, out: &mut [u8]) {
        let mut lines = out.chunks_exact_mut(tile.cols.length * size);
        for (row_section, rows) in tile.rows.parts {
            let fragments = self.fragments(*row_section);
            for (row, line) in (0..rows.count).zip(&mut lines) {
                let (start, mut cells) = (tile.offset + rows.start + row * rows.step, line.chunks_exact_mut(size));
                for (col_section, cols) in tile.cols.parts {
                    for (col, cell) in (0..cols.count).zip(&mut cells) {
                        match &fragments[*col_section] {
                            Some(Decoded { bytes, first }) => {
                                let offset = start + cols.start + col * cols.step - first;
                                cell.copy_from_slice(&bytes[offset as usize * size..][..size]);
                            }
                            None => fill(cell, self.fill),
                        }
                    }
                }
            }
        }
    }

    fn convert(&self, tile: &Tile<'_>, gathered: &mut Scratch, out: &mut [u8]) -> Result<()> {
        let transform = self.request.transform;
        if let Some(stored) = self.in_place(tile) {
            return transform.apply(stored, out);
        }
        if transform.is_identity() {
            self.gather(tile, out);
            return Ok(());
        }
        let stored = gathered.take(tile.rows.length * tile.cols.length * transform.input_size())?;
        self.gather(tile, stored);
        transform.apply(stored, out)
    }

    fn deliver_tile(&self, tile: &Tile<'_>, layout: Layout, buffers: &mut Buffers, port: &mut dyn Port) -> Result<u64> {
        let (transform, [height, width]) = (self.request.transform, tile.shape());
        let size = transform.output_size();
        let count = |cells: &[u8]| self.request.counts.map_or(0, |kind| count_non_zeros(kind, cells));
        if let ([rows], [cols]) = (tile.rows.stretches, tile.cols.stretches)
            && layout.is_consecutive(height, width)
            && let Some(window) = port.window(layout.cell(rows.at, cols.at), height * width)
        {
            return self.convert(tile, &mut buffers.gathered, window).map(|()| count(window));
        }

        let alignment = 1 << size.trailing_zeros().min(3);
        let cells = match self.in_place(tile) {
            Some(stored) if transform.is_identity() && stored.as_ptr().addr() % alignment == 0 => stored,
            _ => {
                let converted = buffers.converted.take(height * width * size)?;
                self.convert(tile, &mut buffers.gathered, converted)?;
                converted
            }
        };
        let stretches = [tile.rows.stretches, tile.cols.stretches];
        layout.put(port, cells, tile.shape(), stretches, &mut buffers.transposed).map(|()| count(cells))
    }
}

impl TileSpace {
    pub(super) fn capacity(&self) -> usize {
        let Buffers { gathered, converted, transposed } = &self.buffers;
        gathered.capacity() + converted.capacity() + transposed.capacity() + self.rows.capacity() + self.cols.capacity()
    }
}
