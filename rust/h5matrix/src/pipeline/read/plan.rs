//! Divides a read into pieces that fit the processor's cache, and finds the chunks that they need.
//!
//! A *piece* is what one thread handles at a time: a rectangle of [fragments](super::lane) in the last two lanes, with
//! one section from each lane before them. Contiguous storage counts as one large chunk without filters.

use std::ops::Range;

use super::lane::{CutLane, Dim, Lane, Section, lanes};
use super::picks::Axis;
use super::{Placement, Stored};
use crate::error::{Result, ensure};
use crate::format::chunk_index::{Chunk, Wanted, grid};
use crate::format::{Meter, row_strides};
use crate::storage::memory::reserve;

/// The stored bytes of a piece of unfiltered storage. The system copies long pieces faster, so a large read has them.
const PIECE_BYTES: u64 = 256 << 10;
const LONGEST_PIECE_BYTES: u64 = 2 << 20;
const FEWEST_LONG_PIECES: u64 = 64;
/// A piece that is transposed needs enough rows to make long columns.
const TRANSPOSED_PIECE_BYTES: u64 = 1 << 20;
const TRANSPOSED_ROWS: u64 = 128;
/// Reading this much costs about as much as one more system call.
const SMALL_READ_BYTES: u64 = 8 << 10;
const MOST_SECTIONS_IN_A_PIECE: u64 = 1024;

pub(super) struct Plan {
    /// At least two. The last two are the rows and columns of tiles.
    pub lanes: Vec<CutLane>,
    /// For each lane: the sections in one piece.
    per_piece: Vec<usize>,
    /// The pieces to run, where that is not all of them.
    listed: Option<Vec<u64>>,
    /// The written chunks that are needed, sorted by number, with addresses that count from the medium's start.
    pub chunks: Vec<Chunk>,
    /// The size of a decoded chunk, where there are filters.
    pub decoded_bytes: Option<u64>,
    /// About how many elements a piece gives.
    pub piece_elements: u64,
    pub is_transposed: bool,
}

/// A range of sections from each lane.
pub(super) type Piece = Vec<Range<usize>>;

/// The bytes of the file that one fragment needs.
pub(super) struct Want {
    pub chunk: Chunk,
    pub bytes: Range<u64>,
    /// The offset within the chunk of the first element that those bytes give.
    pub first: u64,
}

impl Plan {
    /// Every axis must take at least one index. `skips_unwritten` leaves out pieces without a written chunk, and
    /// there may then be nothing to plan.
    pub(super) fn new(
        stored: &Stored<'_>,
        axes: &[Axis<'_>],
        skips_unwritten: bool,
        meter: &Meter,
    ) -> Result<Option<Self>> {
        let (file, size) = (stored.file, stored.element_size as u64);
        let (chunk_shape, decoded_bytes) = match &stored.placement {
            Placement::Chunked { layout, filters, .. } => {
                (&layout.shape[..], (!filters.is_empty()).then(|| layout.chunk_bytes()))
            }
            _ => (stored.shape, None),
        };
        let grid = grid(stored.shape, chunk_shape);
        let (chunk_strides, grid_strides) = (row_strides(chunk_shape), row_strides(&grid));
        let dims = (0..grid.len()).map(|axis| Dim {
            extent: stored.shape[axis],
            chunk: chunk_shape[axis],
            chunk_stride: chunk_strides[axis],
            grid_stride: grid_strides[axis],
        });
        let mut lanes = lanes(&dims.collect::<Vec<_>>(), axes);
        if let Placement::Chunked { layout, space, filters, .. } = &stored.placement
            && skips_unwritten
            && lanes.iter().any(Lane::is_long)
        {
            let written = layout.find(file, space, !filters.is_empty(), &Wanted::all(&grid))?;
            for lane in lanes.iter_mut().filter(|lane| lane.is_long()) {
                if !lane.keep_chunks(written.iter().map(|chunk| chunk.number))? {
                    return Ok(None);
                }
            }
        }
        let is_transposed = lanes[lanes.len() - 2].stride == 1 && lanes[lanes.len() - 1].stride != 1;
        let is_cut_finer =
            decoded_bytes.is_none() && !(skips_unwritten && matches!(stored.placement, Placement::Unwritten));
        let wanted_bytes = axes.iter().map(Axis::count).fold(size, u64::saturating_mul);
        let piece_bytes = match is_transposed {
            true => PIECE_BYTES,
            false => (wanted_bytes / FEWEST_LONG_PIECES).clamp(PIECE_BYTES, LONGEST_PIECE_BYTES),
        };
        let lanes = cut(&lanes, is_cut_finer.then_some(size), piece_bytes, is_transposed, meter)?;

        let chunks = match &stored.placement {
            Placement::Unwritten => Vec::new(),
            &Placement::Contiguous { offset } => {
                vec![Chunk { number: 0, address: offset, length: u64::MAX, skipped: 0 }]
            }
            Placement::Chunked { layout, space, filters, .. } => {
                let on_axis = |lane: &CutLane, axis: usize| {
                    let mut coordinates = Vec::new();
                    reserve(&mut coordinates, lane.sections.len() as u64)?;
                    coordinates
                        .extend(lane.sections.iter().map(|section| section.chunk / grid_strides[axis] % grid[axis]));
                    Ok(coordinates)
                };
                let on_axes = lanes.iter().flat_map(|lane| lane.axes.clone().map(|axis| on_axis(lane, axis)));
                let wanted = Wanted::new(on_axes.collect::<Result<Vec<_>>>()?);
                let mut chunks = layout.find(file, space, !filters.is_empty(), &wanted)?;
                if let Some(bytes) = decoded_bytes {
                    meter.decode(chunks.len() as u64, bytes)?;
                }
                for chunk in &mut chunks {
                    let Chunk { number, address, length, .. } = *chunk;
                    let is_whole = decoded_bytes.is_some() || length >= layout.chunk_bytes();
                    ensure!(is_whole, Corrupt, "chunk {number} at byte {address}: it has only {length} bytes");
                    // A writer may have stored only the first rows of an unfiltered chunk at the end of the file.
                    let is_filling = decoded_bytes.is_none() && file.medium.is_changing();
                    chunk.address = file
                        .range(address, if is_filling { 1 } else { length })
                        .map_err(|error| error.within(format_args!("chunk {number}")))?
                        .start;
                }
                chunks
            }
        };

        let mut plan = Self {
            lanes,
            per_piece: Vec::new(),
            listed: None,
            chunks,
            decoded_bytes,
            piece_elements: 0,
            is_transposed,
        };
        plan.size_pieces(size, piece_bytes);
        if skips_unwritten && plan.chunk_count() < plan.touched_chunks() {
            plan.listed = Some(plan.pieces_with_chunks(&grid, &grid_strides)?);
        }
        Ok(Some(plan))
    }

    fn size_pieces(&mut self, element_size: u64, unfiltered_bytes: u64) {
        let reach =
            |lane: &CutLane| lane.sections.iter().map(|section| section.last - section.first).max().unwrap_or(0);
        let fragment_bytes = self
            .decoded_bytes
            .unwrap_or_else(|| (self.lanes.iter().map(reach).sum::<u64>() + 1).saturating_mul(element_size));
        let budget = match self.decoded_bytes {
            // A vector's one row is long anyway, and small pieces let the threads finish together.
            Some(_) if self.lanes[self.lanes.len() - 2].count == 1 => PIECE_BYTES / 4,
            // Decoding is slow enough to share out even a small read, but wide pieces make long rows.
            Some(_) => (fragment_bytes.saturating_mul(self.touched_chunks()) / 16)
                .clamp(PIECE_BYTES / 8, TRANSPOSED_PIECE_BYTES),
            None if self.is_transposed => TRANSPOSED_PIECE_BYTES,
            None => unfiltered_bytes,
        };
        let fragments = (budget / fragment_bytes).clamp(1, MOST_SECTIONS_IN_A_PIECE);
        let per_section = |lane: &CutLane| lane.count.div_ceil(lane.sections.len() as u64);
        let [.., rows, cols] = &self.lanes[..] else { unreachable!("there are two lanes") };
        let fewest_rows = if self.is_transposed {
            TRANSPOSED_ROWS.div_ceil(per_section(rows)).min(rows.sections.len() as u64)
        } else {
            1
        };
        let across = (fragments / fewest_rows).clamp(1, cols.sections.len() as u64);
        let down = (fragments / across).min(rows.sections.len() as u64);
        self.piece_elements = self.lanes.iter().map(per_section).fold(down * across, u64::saturating_mul);
        self.per_piece = vec![1; self.lanes.len() - 2];
        self.per_piece.extend([down as usize, across as usize]);
    }

    /// How many written chunks the read needs.
    pub fn chunk_count(&self) -> u64 {
        self.chunks.len() as u64
    }

    fn touched_chunks(&self) -> u64 {
        self.lanes.iter().map(|lane| lane.sections.chunk_by(|a, b| a.chunk == b.chunk).count() as u64).product()
    }

    fn pieces_along(&self, lane: usize) -> u64 {
        self.lanes[lane].sections.len().div_ceil(self.per_piece[lane]) as u64
    }

    /// The pieces that have a written chunk. The time follows the number of those chunks, not the size of the grid.
    fn pieces_with_chunks(&self, grid: &[u64], grid_strides: &[u64]) -> Result<Vec<u64>> {
        let mut listed = Vec::new();
        for chunk in &self.chunks {
            let mut pieces = vec![0];
            for (index, lane) in self.lanes.iter().enumerate() {
                let share = lane
                    .axes
                    .clone()
                    .map(|axis| chunk.number / grid_strides[axis] % grid[axis] * grid_strides[axis])
                    .sum();
                let sections = lane.sections.partition_point(|section| section.chunk < share)
                    ..lane.sections.partition_point(|section| section.chunk <= share);
                let along = if sections.is_empty() {
                    0..0
                } else {
                    sections.start / self.per_piece[index]..sections.end.div_ceil(self.per_piece[index])
                };
                let count = self.pieces_along(index);
                pieces =
                    pieces.iter().flat_map(|outer| along.clone().map(move |at| outer * count + at as u64)).collect();
            }
            reserve(&mut listed, pieces.len() as u64)?;
            listed.extend(pieces);
        }
        listed.sort_unstable();
        listed.dedup();
        Ok(listed)
    }

    pub(super) fn piece_count(&self) -> u64 {
        match &self.listed {
            Some(listed) => listed.len() as u64,
            None => (0..self.lanes.len()).map(|lane| self.pieces_along(lane)).product(),
        }
    }

    pub(super) fn piece(&self, number: u64) -> Piece {
        let mut rest = self.listed.as_ref().map_or(number, |listed| listed[number as usize]);
        let mut piece = vec![0..0; self.lanes.len()];
        for (lane, sections) in piece.iter_mut().enumerate().rev() {
            let start = (rest % self.pieces_along(lane)) as usize * self.per_piece[lane];
            *sections = start..self.lanes[lane].sections.len().min(start + self.per_piece[lane]);
            rest /= self.pieces_along(lane);
        }
        piece
    }

    /// What each fragment of the piece needs, in row order: nothing where its chunk was never written.
    pub(super) fn wants(&self, piece: &Piece, element_size: usize) -> Vec<Option<Want>> {
        let sections = |lane: usize| &self.lanes[lane].sections[piece[lane].clone()];
        let add = |(number, first, last), section: &Section| {
            (number + section.chunk, first + section.first, last + section.last)
        };
        let rows = self.lanes.len() - 2;
        let outer = (0..rows).map(|lane| &sections(lane)[0]).fold((0, 0, 0), add);
        let fragments =
            sections(rows).iter().flat_map(|row| sections(rows + 1).iter().map(move |col| add(add(outer, row), col)));
        let want = |(number, first, last): (u64, u64, u64)| {
            let chunk = self.chunks[self.chunks.binary_search_by_key(&number, |chunk| chunk.number).ok()?];
            let at = |offset: u64| chunk.address + offset * element_size as u64;
            Some(match self.decoded_bytes {
                Some(_) => Want { chunk, bytes: chunk.address..chunk.address + chunk.length, first: 0 },
                None => Want { chunk, bytes: at(first)..at(last + 1), first },
            })
        };
        fragments.map(want).collect()
    }
}

/// Filtered chunks are decoded whole, so their sections end only where they do. For unfiltered ones, whose elements
/// have `raw_size` bytes, a fragment is read from its first element to its last: sections are cut so that this fits a
/// piece and holds little that is not wanted.
fn cut(
    lanes: &[Lane<'_>],
    raw_size: Option<u64>,
    piece_bytes: u64,
    is_transposed: bool,
    meter: &Meter,
) -> Result<Vec<CutLane>> {
    let Some(size) = raw_size else { return lanes.iter().map(|lane| lane.cut(u64::MAX, meter)).collect() };
    let mut all: Vec<CutLane> = Vec::with_capacity(lanes.len());
    // What one index of the next lane out would span, in elements.
    let mut span = 1u64;
    for lane in lanes.iter().rev() {
        let pitch = lane.innermost().chunk_stride.saturating_mul(size);
        let wasted = pitch.saturating_sub(span.saturating_mul(size));
        let budget = match () {
            () if wasted > SMALL_READ_BYTES / 2 && wasted > pitch / 4 => 0,
            () if !lane.is_dense() || (is_transposed && all.is_empty()) => SMALL_READ_BYTES,
            () => piece_bytes,
        };
        let lane = lane.cut(budget / pitch, meter)?;
        span += lane.sections.iter().map(|section| section.last - section.first).max().unwrap_or(0);
        all.push(lane);
    }
    all.reverse();
    Ok(all)
}
