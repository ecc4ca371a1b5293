//! Lays the axes of a request over the chunk grid.
//!
//! A *lane* is one axis of the dataset, or several neighbouring ones that can be treated as one, with the indices
//! that the request takes from it. Cutting a lane at the edges of the chunks gives its *sections*. One section from
//! every lane makes a *fragment*: a part of one chunk, which a thread fetches and decodes in one step.
//!
//! For example, rows 50..250 and all columns of a 1000 x 40 dataset in chunks of 100 x 20 are two lanes. The rows have
//! three sections and the columns two, which makes six fragments. A plan thus grows with the sum of the sections, and
//! not with their product.

use std::ops::Range;

use super::picks::{Axis, Run, Runs};
use crate::error::Result;
use crate::storage::memory::reserve;

/// Cutting a lane into more sections than this costs more than asking the index which chunks were written.
pub(super) const MANY_SECTIONS: u64 = 1 << 18;

/// One axis of the dataset, and how it is chunked.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dim {
    pub extent: u64,
    pub chunk: u64,
    /// The distance between neighbours within a chunk, in elements.
    pub chunk_stride: u64,
    /// The distance between neighbouring chunks, in chunk numbers.
    pub grid_stride: u64,
}

impl Dim {
    const UNIT: Self = Self { extent: 1, chunk: 1, chunk_stride: 1, grid_stride: 1 };

    /// Whether one chunk covers this axis exactly. It can then be merged with the axis before it.
    fn is_spanned(&self) -> bool {
        self.chunk == self.extent
    }

    fn absorb(&mut self, inner: &Self) {
        (self.extent, self.chunk) = (self.extent * inner.extent, self.chunk * inner.extent);
        self.chunk_stride = inner.chunk_stride;
    }
}

pub(super) struct Lane<'a> {
    pub dims: Vec<Dim>,
    /// The dataset's axes whose grid coordinates this lane decides.
    pub axes: Range<usize>,
    pub runs: Runs<'a>,
    pub stride: i64,
}

/// Turns the axes into lanes. Neighbouring axes are merged where the chunks and the destination allow it, since longer
/// runs copy faster. There are always at least two lanes, and the last two are the rows and the columns of a tile.
pub(super) fn lanes<'a>(dims: &[Dim], axes: &'a [Axis<'a>]) -> Vec<Lane<'a>> {
    let mut lanes: Vec<Lane<'a>> = Vec::with_capacity(axes.len() + 1);
    let mut add = |lane: Lane<'a>| match lanes.last_mut() {
        Some(outer) if outer.can_absorb(&lane) => outer.absorb(&lane),
        _ => lanes.push(lane),
    };
    let mut next = 0;
    for axis in axes {
        let own = next..next + axis.folded;
        next = own.end;
        let mut lane = Lane { dims: Vec::new(), axes: own.clone(), runs: axis.runs.borrowed(), stride: axis.stride };
        for dim in &dims[own.clone()] {
            match lane.dims.last_mut() {
                Some(outer) if dim.is_spanned() => outer.absorb(dim),
                _ => lane.dims.push(*dim),
            }
        }
        if lane.dims.is_empty() {
            lane.dims.push(Dim::UNIT);
        }
        if lane.dims.len() == 1 || !lane.is_whole() {
            add(lane);
            continue;
        }
        // A lane of flattened axes would be cut at the end of every row of every chunk. If they are read whole, each
        // can have its own lane instead.
        let mut inner = lane.extent();
        for index in own {
            inner /= dims[index].extent;
            add(Lane::whole(dims[index], index..index + 1, axis.stride * inner as i64));
        }
    }
    while lanes.len() < 2 {
        lanes.insert(0, Lane::whole(Dim::UNIT, 0..0, 0));
    }
    if lanes.len() > 2 {
        // A tile should be large, and should hold the elements that are neighbours in the destination.
        lanes.sort_by_key(|lane| lane.runs.count() > 1);
        let rows = lanes.len() - 2;
        if let Some(outer) = lanes[..rows].iter().position(|lane| lane.stride == 1 && lane.runs.count() > 1) {
            lanes[outer..=rows].rotate_left(1);
        }
    }
    lanes
}

impl Lane<'_> {
    fn whole(dim: Dim, axes: Range<usize>, stride: i64) -> Self {
        Self { dims: vec![dim], axes, runs: vec![Run { start: 0, step: 1, count: dim.extent, at: 0 }].into(), stride }
    }

    fn extent(&self) -> u64 {
        self.dims.iter().map(|dim| dim.extent).product()
    }

    fn is_whole(&self) -> bool {
        matches!(self.runs.only(), Some(Run { start: 0, count, at: 0, .. }) if count == self.extent())
    }

    fn can_absorb(&self, inner: &Self) -> bool {
        let extent = inner.extent();
        let are_neighbours = || {
            inner.stride.checked_mul(extent as i64) == Some(self.stride)
                && self.runs.listed.is_empty()
                && self.runs.iter().all(|run| run.step == 1 || run.count == 1)
        };
        matches!(inner.dims[..], [dim] if dim.is_spanned()) && inner.is_whole() && (extent == 1 || are_neighbours())
    }

    fn absorb(&mut self, inner: &Self) {
        let (extent, last) = (inner.extent(), self.dims.len() - 1);
        self.axes.end = inner.axes.end;
        if extent > 1 {
            self.dims[last].absorb(&inner.dims[0]);
            self.stride = inner.stride;
            let widened =
                |run: Run| Run { start: run.start * extent, step: 1, count: run.count * extent, at: run.at * extent };
            self.runs = Vec::from_iter(self.runs.iter().map(widened)).into();
        }
    }

    pub(super) fn innermost(&self) -> Dim {
        self.dims[self.dims.len() - 1]
    }

    /// Whether a good part of the indices between the lowest and the highest is taken.
    pub(super) fn is_dense(&self) -> bool {
        let (lowest, highest) = self.runs.bounds();
        self.runs.count() > (highest - lowest) / 4
    }

    /// Whether the lane is one axis that crosses very many chunks.
    pub(super) fn is_long(&self) -> bool {
        matches!(self.dims[..], [dim] if self.runs.listed.is_empty() && self.crossings(dim.chunk) > MANY_SECTIONS)
    }

    /// At least how often the runs cross a multiple of `length`.
    pub(super) fn crossings(&self, length: u64) -> u64 {
        self.runs.iter().map(|run| run.count.min((run.last() - run.start) / length)).sum()
    }

    /// Drops the indices of a long lane that lie in none of these chunks, and tells whether any are left.
    pub(super) fn keep_chunks(&mut self, numbers: impl Iterator<Item = u64>) -> Result<bool> {
        let dim = self.innermost();
        let mut starts: Vec<u64> =
            numbers.map(|number| number / dim.grid_stride % dim.extent.div_ceil(dim.chunk) * dim.chunk).collect();
        starts.sort_unstable();
        starts.dedup();
        let mut kept = Vec::new();
        for run in self.runs.iter() {
            let before = |index: u64| index.saturating_sub(run.start).div_ceil(run.step).min(run.count);
            let first = starts.partition_point(|start| start + dim.chunk <= run.start);
            for &start in starts[first..].iter().take_while(|&&start| start <= run.last()) {
                let (skip, end) = (before(start), before(start + dim.chunk));
                reserve(&mut kept, 1)?;
                kept.extend((skip < end).then(|| run.part(skip, end - skip)));
            }
        }
        self.runs = kept.into();
        Ok(self.runs.count() > 0)
    }
}
