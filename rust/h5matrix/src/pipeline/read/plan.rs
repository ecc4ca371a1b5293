//! Divides a read into pieces that fit the processor's cache, and finds the chunks that they need.
//!
//! A *piece* is what one thread handles at a time: a rectangle of [fragments](super::lane) in the last two lanes, with
//! one section from each lane before them. Contiguous storage counts as one large chunk without filters.

use std::ops::Range;

use super::lane::{Dim, Lane, lanes};
use super::picks::Axis;
use super::section::{CutLane, Section};
use super::{Placement, Request, Stored};
use crate::error::{Result, ensure};
use crate::format::chunk_index::{Chunk, Wanted, grid};
use crate::format::{Meter, row_strides};
use crate::pipeline::parallel::thread_count;
use crate::storage::memory::reserve;
use crate::storage::slow::REQUEST_BYTES;

/// The stored bytes of a piece of unfiltered storage. The system copies long pieces faster, so a large read has them.
const PIECE_BYTES: u64 = 256 << 10;
const LONGEST_PIECE_BYTES: u64 = 2 << 20;
const FEWEST_LONG_PIECES: u64 = 64;
/// A piece that is transposed needs enough rows to make long columns.
const TRANSPOSED_PIECE_BYTES: u64 = 1 << 20;
const TRANSPOSED_ROWS: u64 = 128;
/// Reading this much costs about as much as one more system call.
const SMALL_READ_BYTES: u64 = 8 << 10;
/// A piece should give at least this many cells that are neighbours in the destination, however narrow the chunks are.
const NEIGHBOURS: u64 = 32;
/// For that, the threads together may hold this share of the result's size, and each of them this much in any case.
const WIDENED_SHARE: u64 = 8;
const WIDENED_PIECE_BYTES: u64 = 16 << 20;
const MANY_RUNS: usize = 256;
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
    /// The part of the grid that the read touches, where there are chunks.
    pub wanted: Option<Wanted>,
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
        request: &Request<'_>,
        skips_unwritten: bool,
        meter: &Meter,
    ) -> Result<Option<Self>> {
        let (file, size, axes) = (stored.file, stored.element_size as u64, request.axes);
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
        let elements = axes.iter().map(Axis::count).fold(1, u64::saturating_mul);
        let has_many_runs = lanes[lanes.len() - 1].runs.iter().nth(MANY_RUNS).is_some();
        let piece_bytes = match is_transposed {
            true => PIECE_BYTES,
            // Each piece goes through the runs of the columns anew, so it should have many rows.
            false if has_many_runs && lanes[lanes.len() - 2].runs.count() > 1 => LONGEST_PIECE_BYTES,
            false => (elements.saturating_mul(size) / FEWEST_LONG_PIECES).clamp(PIECE_BYTES, LONGEST_PIECE_BYTES),
        };
        // A piece that came in two requests would have to be joined.
        let piece_bytes =
            piece_bytes.min(if stored.medium.profile.overlaps_requests() { REQUEST_BYTES } else { u64::MAX });
        let lanes = cut(&lanes, is_cut_finer.then_some(size), piece_bytes, is_transposed, meter)?;

        let mut wanted = None;
        let chunks = match &stored.placement {
            Placement::Unwritten => Vec::new(),
            &Placement::Contiguous { offset } => {
                vec![Chunk { number: 0, address: offset, length: u64::MAX, skipped: 0 }]
            }
            Placement::Chunked { layout, space, filters, .. } => {
                let mut on_axes = vec![Vec::new(); grid.len()];
                for (lane, axis) in lanes.iter().flat_map(|lane| lane.axes.clone().map(move |axis| (lane, axis))) {
                    reserve(&mut on_axes[axis], lane.sections.len() as u64)?;
                    on_axes[axis]
                        .extend(lane.sections.iter().map(|section| section.chunk / grid_strides[axis] % grid[axis]));
                }
                let mut chunks = layout.find(file, space, !filters.is_empty(), wanted.insert(Wanted::new(on_axes)))?;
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
            wanted,
            decoded_bytes,
            piece_elements: 0,
            is_transposed,
        };
        let result_bytes = elements.saturating_mul(request.transform.output_size() as u64);
        plan.size_pieces(size, piece_bytes, result_bytes, request.options.threads);
        if skips_unwritten && plan.chunk_count() < plan.touched_chunks() {
            plan.listed = Some(plan.pieces_with_chunks(&grid, &grid_strides)?);
        }
        Ok(Some(plan))
    }

    fn size_pieces(&mut self, element_size: u64, unfiltered_bytes: u64, result_bytes: u64, threads: usize) {
        let fragment_bytes = self.fragment_bytes(element_size);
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
        let [.., rows, cols] = &self.lanes[..] else { unreachable!("there are two lanes") };
        let fewest_rows = if self.is_transposed {
            TRANSPOSED_ROWS.div_ceil(rows.per_section()).min(rows.sections.len() as u64)
        } else {
            1
        };
        let across = (fragments / fewest_rows).clamp(1, cols.sections.len() as u64);
        let down = (fragments / across).min(rows.sections.len() as u64);
        self.per_piece = vec![1; self.lanes.len() - 2];
        self.per_piece.extend([down as usize, across as usize]);
        self.widen_pieces(fragment_bytes, result_bytes, threads);
        let along =
            self.lanes.iter().zip(&self.per_piece).map(|(lane, &sections)| lane.per_section() * sections as u64);
        self.piece_elements = along.fold(1, u64::saturating_mul);
    }

    /// Chunks that are narrow along the destination's rows, such as those of one column each, would be delivered cell by
    /// cell. So a piece takes several of them, even if they no longer fit the processor's cache.
    fn widen_pieces(&mut self, fragment_bytes: u64, result_bytes: u64, threads: usize) {
        let (rows, cols) = (self.lanes.len() - 2, self.lanes.len() - 1);
        let (along, across) = if self.is_transposed { (rows, cols) } else { (cols, rows) };
        let (lane, present) = (&self.lanes[along], self.per_piece[along] as u64);
        let sections = lane.sections.len() as u64;
        let enough = NEIGHBOURS.div_ceil(lane.per_section()).min(sections);
        if present >= enough || lane.stride != 1 || self.lanes[across].per_section() < NEIGHBOURS {
            return;
        }
        let threads = thread_count(threads) as u64;
        let most_bytes = WIDENED_PIECE_BYTES.max(result_bytes / WIDENED_SHARE / threads);
        self.per_piece[across] = 1;
        // Pieces this large are few, so each thread should get equally many.
        let others = (0..=cols).filter(|&lane| lane != along).map(|lane| self.pieces_along(lane)).product::<u64>();
        let pieces = sections.div_ceil((most_bytes / fragment_bytes).clamp(1, enough));
        self.per_piece[along] =
            sections.div_ceil(pieces.next_multiple_of(threads.div_ceil(others))).max(present) as usize;
    }

    /// Puts all fragments of the last two lanes into one piece, for a small read that has nothing to decode.
    pub(super) fn join_pieces(&mut self) {
        let [.., rows, cols] = &self.lanes[..] else { unreachable!("there are two lanes") };
        let sections = [rows.sections.len(), cols.sections.len()];
        if self.listed.is_none() && sections[0].saturating_mul(sections[1]) as u64 <= MOST_SECTIONS_IN_A_PIECE {
            self.per_piece.splice(self.lanes.len() - 2.., sections);
        }
    }

    pub(super) fn element_count(&self) -> u64 {
        self.lanes.iter().map(|lane| lane.count).fold(1, u64::saturating_mul)
    }

    /// About what fetching the fragments of unfiltered storage costs, in bytes.
    pub(super) fn unfiltered_cost(&self, element_size: u64) -> u64 {
        let each = self.fragment_bytes(element_size).saturating_add(SMALL_READ_BYTES);
        self.lanes.iter().map(|lane| lane.sections.len() as u64).fold(each, u64::saturating_mul)
    }

    /// The most bytes that a fragment spans in its chunk.
    fn fragment_bytes(&self, element_size: u64) -> u64 {
        let spanned = || (self.lanes.iter().map(CutLane::reach).sum::<u64>() + 1).saturating_mul(element_size);
        self.decoded_bytes.unwrap_or_else(spanned)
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
    let Some(size) = raw_size else { return lanes.iter().map(|lane| CutLane::new(lane, u64::MAX, meter)).collect() };
    // Fragments of narrow chunks are kept small enough for a piece to hold several side by side.
    let cols = &lanes[lanes.len() - 1];
    let side_by_side =
        if is_transposed { 1 } else { cols.runs.count().min(NEIGHBOURS).div_ceil(cols.innermost().chunk) };
    let mut in_storage = Vec::from_iter(lanes.iter().enumerate());
    in_storage.sort_by_key(|(_, lane)| lane.axes.end);
    let mut all = Vec::with_capacity(lanes.len());
    // What one index of the next lane out would span, in elements.
    let mut span = 1u64;
    for (number, lane) in in_storage.into_iter().rev() {
        let pitch = lane.innermost().chunk_stride.saturating_mul(size);
        let wasted = pitch.saturating_sub(span.saturating_mul(size));
        let budget = match () {
            () if wasted > SMALL_READ_BYTES / 2 && wasted > pitch / 4 => 0,
            () if !lane.is_dense() || (is_transposed && number + 1 == lanes.len()) => SMALL_READ_BYTES,
            () => (piece_bytes / side_by_side).max(4 * SMALL_READ_BYTES),
        };
        let lane = CutLane::new(lane, budget / pitch, meter)?;
        span += lane.reach();
        all.push((number, lane));
    }
    all.sort_unstable_by_key(|(number, _)| *number);
    Ok(all.into_iter().map(|(_, lane)| lane).collect())
}
