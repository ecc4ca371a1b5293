//! Cuts a matrix into panels, which are read at once, and those into strips, which are encoded at once.

use std::ops::Range;

use super::PackOptions;
use super::block::LONGEST_SHORT_LINE;
use super::kernels::TEAM;
use super::strip::Direction;
use crate::error::Result;
use crate::storage::memory::reserve;

/// The cells of a strip, unless one team of blocks has more. As doubles they fit a core's own cache.
const STRIP_CELLS: u64 = 128 << 10;
/// Narrower panels would make short reads of storage that is in row order.
const PANEL_COLS: u64 = 1024;
/// Blocks of fewer rows would consist mostly of their headers, so chunks are decoded more than once instead.
const FEWEST_BLOCK_ROWS: u64 = 64;

/// How one axis of a source is best read.
#[derive(Clone, Copy)]
pub(super) struct Grain {
    pub extent: u64,
    /// How many neighbours are decoded together.
    pub length: u64,
    /// How far the first index is into such a group.
    pub phase: u64,
}

impl Grain {
    pub(super) fn fine(extent: u64) -> Self {
        Self { extent, length: 1, phase: 0 }
    }

    /// The longest panel of at most `most` indices that splits no group, if there is one.
    fn fit(&self, most: u64) -> u64 {
        match () {
            () if most >= self.extent => self.extent,
            () if most >= self.length => most / self.length * self.length,
            () => most.max(1),
        }
    }

    /// Cuts into panels of `step`, and each of those into equal parts of at most `longest`.
    fn cut(&self, step: u64, longest: u64) -> Result<Cuts> {
        let phase = if step < self.extent && step.is_multiple_of(self.length) { self.phase } else { 0 };
        let (mut edges, mut panels) = (vec![0], Vec::new());
        let most_panels = self.extent / step + 2;
        reserve(&mut panels, most_panels)?;
        reserve(&mut edges, most_panels.saturating_mul(step.div_ceil(longest)))?;
        let (mut start, mut length) = (0, step - phase);
        while start < self.extent {
            length = length.min(self.extent - start);
            let (first, parts) = (edges.len() - 1, length.div_ceil(longest));
            edges.extend((1..=parts).map(|part| start + length / parts * part + part.min(length % parts)));
            panels.push(first..edges.len() - 1);
            (start, length) = (start + length, step);
        }
        Ok(Cuts { edges: Edges(edges), panels })
    }
}

/// Where the parts of an axis begin, and where the last one ends.
#[derive(Clone)]
pub(super) struct Edges(Vec<u64>);

impl Default for Edges {
    fn default() -> Self {
        Self(vec![0])
    }
}

impl Edges {
    /// Equal parts of at most `longest` indices.
    pub(super) fn even(extent: u64, longest: u64) -> Result<Self> {
        Grain::fine(extent).cut(extent, longest).map(|cuts| cuts.edges)
    }

    /// Adds a part at the end.
    pub(super) fn push(&mut self, length: u64) -> Result<()> {
        reserve(&mut self.0, 1).map(|()| self.0.push(self.extent() + length))
    }

    pub(super) fn shrink(&mut self) {
        self.0.shrink_to_fit();
    }

    pub(super) fn extent(&self) -> u64 {
        self.0[self.parts()]
    }

    pub(super) fn parts(&self) -> usize {
        self.0.len() - 1
    }

    pub(super) fn span(&self, parts: Range<usize>) -> Range<u64> {
        self.0[parts.start]..self.0[parts.end]
    }

    /// For an axis that is known to fit in memory.
    pub(super) fn indices(&self, part: usize) -> Range<usize> {
        self.0[part] as usize..self.0[part + 1] as usize
    }

    pub(super) fn length(&self, part: usize) -> usize {
        (self.0[part + 1] - self.0[part]) as usize
    }

    /// The parts that a range of indices meets, which is not empty. Each comes with the indices that it has of those,
    /// counted from its own start, and with how far into the range they begin.
    pub(super) fn overlaps(&self, range: Range<u64>) -> impl Iterator<Item = (usize, Range<usize>, usize)> {
        let first = self.0.partition_point(|&edge| edge <= range.start) - 1;
        (first..).take_while(move |&part| self.0[part] < range.end).map(move |part| {
            let (edge, start, end) = (self.0[part], range.start.max(self.0[part]), range.end.min(self.0[part + 1]));
            (part, (start - edge) as usize..(end - edge) as usize, (start - range.start) as usize)
        })
    }

    pub(super) fn heap_size(&self) -> usize {
        self.0.capacity() * size_of::<u64>()
    }
}

pub(super) struct Cuts {
    pub edges: Edges,
    /// The parts that each panel has.
    pub panels: Vec<Range<usize>>,
}

pub(super) struct Grid {
    /// Of the rows into bands, and of the columns into groups. A band and a group make a strip.
    pub cuts: [Cuts; 2],
    pub panel_cells: u64,
    /// Along the longer side of the strips.
    pub direction: Direction,
}

impl Grid {
    /// Blocks are as tall as the budget allows for the narrowest panel that splits no chunk.
    pub(super) fn new([rows, cols]: [Grain; 2], options: &PackOptions) -> Result<Self> {
        if rows.extent == 0 || cols.extent == 0 {
            let uncut = || Cuts { edges: Edges::default(), panels: Vec::new() };
            return Ok(Self { cuts: [uncut(), uncut()], panel_cells: 0, direction: Direction::Columns });
        }
        let cells = (options.scratch_bytes / size_of::<f64>() as u64).max(1);
        let [chunk_rows, chunk_cols] = [rows, cols].map(|axis| axis.length.min(axis.extent));
        let narrowest = cols.fit(PANEL_COLS.min(cells / chunk_rows).max(chunk_cols));
        let lowest = if chunk_rows < FEWEST_BLOCK_ROWS { chunk_rows } else { 1 };
        let height = rows.fit((cells / narrowest).max(FEWEST_BLOCK_ROWS.next_multiple_of(lowest).min(cells)));
        let width = cols.fit(cells / height);
        let tallest_block = height.min(options.max_block_rows);
        let strip_cols = (STRIP_CELLS / tallest_block).max(1).next_multiple_of(TEAM as u64).min(LONGEST_SHORT_LINE);
        let direction = if strip_cols.min(width) > tallest_block { Direction::Rows } else { Direction::Columns };
        let cuts = [rows.cut(height, tallest_block)?, cols.cut(width, strip_cols)?];
        Ok(Self { cuts, panel_cells: height * width, direction })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first two panels along each axis, and the height of the first block.
    fn start_of(shape: [u64; 2], chunk: [u64; 2], phase: [u64; 2]) -> ([Vec<u64>; 2], usize) {
        let grains = [0, 1].map(|axis| Grain { extent: shape[axis], length: chunk[axis], phase: phase[axis] });
        let grid = Grid::new(grains, &PackOptions::default()).unwrap();
        assert!(grid.panel_cells <= 8 << 20);
        let ends = |cuts: &Cuts| cuts.panels.iter().take(2).map(|parts| cuts.edges.span(parts.clone()).end).collect();
        (grid.cuts.each_ref().map(ends), grid.cuts[0].edges.length(0))
    }

    #[test]
    fn panels_fit_the_budget_and_end_where_chunks_do() {
        let wide = [10_000, 30_000];
        assert_eq!(start_of(wide, [1, 1], [0, 0]), ([vec![8192, 10_000], vec![1024, 2048]], 8192));
        assert_eq!(start_of(wide, [16, 30_000], [0, 0]), ([vec![272, 544], vec![30_000]], 272));
        assert_eq!(start_of(wide, [34, 3750], [4, 50]), ([vec![2206, 4416], vec![3700, 7450]], 2206));
        assert_eq!(start_of([1 << 20, 100], [1 << 20, 1], [0, 0]), ([vec![1 << 20], vec![8, 16]], 61_681));
        assert_eq!(start_of([1 << 20, 3], [1, 1], [0, 0]), ([vec![1 << 20], vec![3]], 61_681));
    }

    #[test]
    fn chunks_are_split_only_where_the_budget_forces_it() {
        assert_eq!(start_of([20_000, 1024], [20_000, 1024], [0, 0]), ([vec![8192, 16_384], vec![1024]], 8192));
        assert_eq!(start_of([1000, 1 << 18], [1, 1 << 18], [0, 0]), ([vec![64, 128], vec![1 << 17, 1 << 18]], 64));
    }
}
