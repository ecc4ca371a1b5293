//! Takes a piece from its decoded fragments to the destination, in tiles.
//!
//! A *tile* is a rectangle that is small enough to stay in the processor's cache while it is gathered, converted,
//! counted and transposed.

use std::ops::Range;

use super::Request;
use super::destination::Port;
use super::lane::CutLane;
use super::picks::Run;
use super::plan::{Piece, Plan};
use crate::element::count_non_zeros;
use crate::error::Result;
use crate::pipeline::copy::{Steps, copy_rectangle, fill};
use crate::storage::memory::Scratch;

pub(super) const TILE_BYTES: usize = 256 << 10;
const TRANSPOSED_TILE_ROWS: u64 = 256;

/// Elements of a chunk, from the one at offset `first` on.
#[derive(Clone, Copy)]
pub(super) struct Decoded<'a> {
    pub bytes: &'a [u8],
    pub first: u64,
}

/// The indices that a piece takes from one lane, grouped into spans of neighbours in the result.
#[derive(Default)]
struct Spans {
    /// Runs with the section, counted within the piece, that each belongs to.
    parts: Vec<(usize, Run)>,
    spans: Vec<Range<usize>>,
    sorted: Vec<(usize, Run)>,
}

impl Spans {
    /// Collects the runs, and gives their count of indices.
    fn collect(&mut self, lane: &CutLane, sections: Range<usize>) -> u64 {
        self.sorted.clear();
        for (index, section) in lane.sections[sections].iter().enumerate() {
            self.sorted.extend(lane.runs(section).iter().map(|run| (index, *run)));
        }
        self.sorted.sort_unstable_by_key(|(_, run)| run.at);
        self.sorted.iter().map(|(_, run)| run.count).sum()
    }

    fn group(&mut self, longest: u64) {
        self.parts.clear();
        self.spans.clear();
        let (mut room, mut next_at) = (0, 0);
        for (section, run) in &self.sorted {
            let mut done = 0;
            while done < run.count {
                if room == 0 || run.at + done != next_at {
                    self.spans.push(self.parts.len()..self.parts.len());
                    room = longest;
                }
                let part = run.part(done, room.min(run.count - done));
                (done, room, next_at) = (done + part.count, room - part.count, part.at + part.count);
                self.parts.push((*section, part));
                let last = self.spans.len() - 1;
                self.spans[last].end += 1;
            }
        }
    }

    fn iter(&self) -> impl Iterator<Item = &[(usize, Run)]> {
        self.spans.iter().map(|span| &self.parts[span.clone()])
    }
}

/// One thread's buffers.
#[derive(Default)]
pub(super) struct TileSpace {
    rows: Spans,
    cols: Spans,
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

/// A rectangle whose rows and columns are neighbours in the result.
struct Tile<'a> {
    rows: &'a [(usize, Run)],
    cols: &'a [(usize, Run)],
    shape: [usize; 2],
    /// What the outer lanes add to an offset within a chunk.
    offset: u64,
}

impl DecodedPiece<'_> {
    /// Gives the count of non-zeros, if the request asks for it.
    pub(super) fn deliver(&self, space: &mut TileSpace, port: &mut dyn Port) -> Result<u64> {
        let (transform, outer) = (self.request.transform, self.plan.lanes.len() - 2);
        let (row_lane, col_lane) = (&self.plan.lanes[outer], &self.plan.lanes[outer + 1]);
        let capacity = (TILE_BYTES / transform.input_size().max(transform.output_size())).max(1) as u64;
        let height = space.rows.collect(row_lane, self.piece[outer].clone());
        let width = space.cols.collect(col_lane, self.piece[outer + 1].clone());
        let fewest_rows = if self.plan.is_transposed { height.min(TRANSPOSED_TILE_ROWS) } else { 1 };
        let width = width.min(capacity / fewest_rows).max(1);
        space.cols.group(width);
        space.rows.group(capacity / width);

        let length = |span: &[(usize, Run)]| span.iter().map(|(_, run)| run.count as usize).sum();
        let mut non_zeros = 0;
        self.for_outer_indices(0, 0, self.request.origin, &mut |offset, place| {
            for (rows, cols) in space.rows.iter().flat_map(|rows| space.cols.iter().map(move |cols| (rows, cols))) {
                let tile = Tile { rows, cols, shape: [length(rows), length(cols)], offset };
                let place = place + rows[0].1.at as i64 * row_lane.stride + cols[0].1.at as i64 * col_lane.stride;
                non_zeros +=
                    self.deliver_tile(&tile, place, [row_lane.stride, col_lane.stride], &mut space.buffers, port)?;
            }
            Ok(())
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
        for run in own.runs(&own.sections[self.piece[lane].start]) {
            for one in (0..run.count).map(|index| run.part(index, 1)) {
                self.for_outer_indices(lane + 1, offset + one.start, place + one.at as i64 * own.stride, each)?;
            }
        }
        Ok(())
    }

    /// The bytes from the first element of a rectangle within one fragment on.
    fn corner(
        &self,
        tile: &Tile<'_>,
        (row_section, rows): &(usize, Run),
        (col_section, cols): &(usize, Run),
    ) -> Option<&[u8]> {
        let fragment = self.decoded[row_section * self.piece[self.piece.len() - 1].len() + col_section]?;
        let offset = tile.offset + rows.start + cols.start - fragment.first;
        Some(&fragment.bytes[offset as usize * self.request.transform.input_size()..])
    }

    /// The tile's stored elements, if they already follow each other in one fragment.
    fn in_place(&self, tile: &Tile<'_>) -> Option<&[u8]> {
        let ([rows], [cols], [height, width]) = (tile.rows, tile.cols, tile.shape) else { return None };
        let is_dense = (width == 1 || cols.1.step == 1) && (height == 1 || rows.1.step == width as u64);
        let bytes = self.corner(tile, rows, cols).filter(|_| is_dense)?;
        Some(&bytes[..height * width * self.request.transform.input_size()])
    }

    fn gather(&self, tile: &Tile<'_>, out: &mut [u8]) {
        let (size, width) = (self.request.transform.input_size(), tile.shape[1]);
        for (rows, cols) in tile.rows.iter().flat_map(|rows| tile.cols.iter().map(move |cols| (rows, cols))) {
            let (top, left) = ((rows.1.at - tile.rows[0].1.at) as usize, (cols.1.at - tile.cols[0].1.at) as usize);
            let (out, shape) =
                (&mut out[(top * width + left) * size..], [rows.1.count as usize, cols.1.count as usize]);
            match self.corner(tile, rows, cols) {
                Some(bytes) => copy_rectangle(
                    size,
                    shape,
                    bytes,
                    Steps { row: rows.1.step as usize, col: cols.1.step as usize },
                    out,
                    width,
                ),
                None if shape[1] == width => fill(&mut out[..shape[0] * width * size], self.fill),
                None => {
                    (0..shape[0]).for_each(|row| fill(&mut out[row * width * size..][..shape[1] * size], self.fill))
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
        let stored = gathered.take(tile.shape[0] * tile.shape[1] * transform.input_size())?;
        self.gather(tile, stored);
        transform.apply(stored, out)
    }

    fn deliver_tile(
        &self,
        tile: &Tile<'_>,
        place: i64,
        strides: [i64; 2],
        buffers: &mut Buffers,
        port: &mut dyn Port,
    ) -> Result<u64> {
        let (transform, [height, width]) = (self.request.transform, tile.shape);
        let size = transform.output_size();
        let count = |cells: &[u8]| self.request.counts.map_or(0, |kind| count_non_zeros(kind, cells));
        if is_consecutive(tile.shape, strides)
            && let Some(window) = port.window(place as u64, height * width)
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
        put_rectangle(port, cells, tile.shape, place, strides, &mut buffers.transposed).map(|()| count(cells))
    }
}

fn is_consecutive([height, width]: [usize; 2], strides: [i64; 2]) -> bool {
    (width == 1 || strides[1] == 1) && (height == 1 || strides[0] == width as i64)
}

/// Puts cells that are in row order at `place`, transposing them first where that makes the stretches long.
pub(crate) fn put_rectangle(
    port: &mut dyn Port,
    cells: &[u8],
    [height, width]: [usize; 2],
    place: i64,
    strides: [i64; 2],
    scratch: &mut Scratch,
) -> Result<()> {
    let size = cells.len() / (height * width);
    if strides[0] != 1 || strides[1] == 1 || height == 1 {
        return put(port, cells, size, [height, width], place, strides);
    }
    let columns = scratch.take(cells.len())?;
    copy_rectangle(size, [width, height], cells, Steps { row: 1, col: width }, columns, height);
    put(port, columns, size, [width, height], place, [strides[1], 1])
}

fn put(port: &mut dyn Port, cells: &[u8], size: usize, shape: [usize; 2], place: i64, strides: [i64; 2]) -> Result<()> {
    if is_consecutive(shape, strides) {
        return port.put(place as u64, cells);
    }
    let together = if strides[1] == 1 { shape[1] } else { 1 };
    for (row, cells) in cells.chunks_exact(shape[1] * size).enumerate() {
        for (col, cells) in cells.chunks_exact(together * size).enumerate() {
            port.put((place + row as i64 * strides[0] + col as i64 * strides[1]) as u64, cells)?;
        }
    }
    Ok(())
}

impl TileSpace {
    pub(super) fn capacity(&self) -> usize {
        let Buffers { gathered, converted, transposed } = &self.buffers;
        let parts = self.rows.parts.capacity() + self.cols.parts.capacity();
        gathered.capacity() + converted.capacity() + transposed.capacity() + 2 * parts * size_of::<(usize, Run)>()
    }
}
