//! Lays the axes of a request over the chunk grid.
//!
//! A *lane* is one axis of the dataset, or several neighbouring ones that can be treated as one, with the indices
//! that the request takes from it. Cutting a lane at the edges of the chunks gives its *sections*. One section from
//! every lane makes a *fragment*: a part of one chunk, which a thread fetches and decodes in one step.
//!
//! For example, rows 50..250 and all columns of a 1000 x 40 dataset in chunks of 100 x 20 are two lanes. The rows have
//! three sections and the columns two, which makes six fragments. A plan thus grows with the sum of the sections, and
//! not with their product.

use std::borrow::Cow;
use std::ops::Range;

use super::picks::{Axis, Run};
use crate::error::Result;
use crate::format::Meter;
use crate::storage::memory::reserve;

/// Cutting a lane into more sections than this costs more than asking the index which chunks were written.
const MANY_SECTIONS: u64 = 1 << 18;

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
    dims: Vec<Dim>,
    /// The dataset's axes whose grid coordinates this lane decides.
    pub axes: Range<usize>,
    runs: Cow<'a, [Run]>,
    pub stride: i64,
}

/// The part of a lane that lies in one chunk, or in one stretch of an unfiltered chunk.
#[derive(Clone, Debug)]
pub(super) struct Section {
    /// What this lane adds to the chunk's number, which is the sum over all lanes.
    pub chunk: u64,
    runs: Range<usize>,
    /// What this lane adds to the offsets, within the chunk, of the first and the last element taken.
    pub first: u64,
    pub last: u64,
}

/// A lane once it is cut. Its runs now count elements within a chunk.
pub(super) struct CutLane {
    /// Sorted by chunk.
    pub sections: Vec<Section>,
    runs: Vec<Run>,
    pub axes: Range<usize>,
    pub stride: i64,
    /// How many indices are taken.
    pub count: u64,
}

impl CutLane {
    pub(super) fn runs(&self, section: &Section) -> &[Run] {
        &self.runs[section.runs.clone()]
    }
}

/// Turns the axes into lanes. Neighbouring axes are merged where the chunks and the destination allow it, since longer
/// runs copy faster. There are always at least two lanes, for the rows and the columns of a tile.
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
        let mut lane =
            Lane { dims: Vec::new(), axes: own.clone(), runs: Cow::Borrowed(&axis.runs), stride: axis.stride };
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
        matches!(self.runs[..], [Run { start: 0, count, at: 0, .. }] if count == self.extent())
    }

    fn can_absorb(&self, inner: &Self) -> bool {
        let extent = inner.extent();
        let are_neighbours = || {
            inner.stride.checked_mul(extent as i64) == Some(self.stride)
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
            for run in self.runs.to_mut() {
                *run = Run { start: run.start * extent, step: 1, count: run.count * extent, at: run.at * extent };
            }
        }
    }

    pub(super) fn innermost(&self) -> Dim {
        self.dims[self.dims.len() - 1]
    }

    /// Whether a good part of the indices between the lowest and the highest is taken.
    pub(super) fn is_dense(&self) -> bool {
        let (lowest, highest) =
            self.runs.iter().fold((u64::MAX, 0), |(low, high), run| (low.min(run.start), high.max(run.last())));
        self.runs.iter().map(|run| run.count).sum::<u64>() > (highest - lowest) / 4
    }

    /// Whether the lane is one axis that crosses very many chunks.
    pub(super) fn is_long(&self) -> bool {
        let [dim] = self.dims[..] else { return false };
        self.runs.iter().map(|run| run.count.min((run.last() - run.start) / dim.chunk)).sum::<u64>() > MANY_SECTIONS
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
        Ok(!self.runs.is_empty())
    }

    /// Cuts at the edges of chunks, and within a chunk after every `stretch` indices of the innermost axis.
    pub(super) fn cut(&self, stretch: u64, meter: &Meter) -> Result<CutLane> {
        let inner = self.innermost();
        let stretch = stretch.clamp(1, inner.chunk);
        let mut parts: Vec<((u64, u64), Run)> = Vec::new();
        let longest = stretch.min(inner.extent);
        let fewest = self.runs.iter().map(|run| run.count.min((run.last() - run.start) / longest)).sum::<u64>();
        if fewest > MANY_SECTIONS {
            let each = size_of::<((u64, u64), Run)>() + size_of::<Run>() + size_of::<Section>();
            meter.allocate(usize::try_from(fewest).map_or(usize::MAX, |count| count.saturating_mul(each)))?;
            reserve(&mut parts, fewest)?;
        }
        for run in self.runs.iter() {
            let mut done = 0;
            while done < run.count {
                let index = run.start + done * run.step;
                let (mut rest, mut chunk, mut offset) = (index, 0, 0);
                for dim in self.dims.iter().rev() {
                    chunk += rest % dim.extent / dim.chunk * dim.grid_stride;
                    offset += rest % dim.extent % dim.chunk * dim.chunk_stride;
                    rest /= dim.extent;
                }
                let (along, within) = (index % inner.extent, index % inner.extent % inner.chunk);
                let room = (inner.extent - along).min(inner.chunk - within).min(stretch - within % stretch);
                let count = room.div_ceil(run.step).min(run.count - done);
                let step = if count == 1 { 1 } else { run.step * inner.chunk_stride };
                let part_of_chunk =
                    if stretch < inner.chunk { offset - within % stretch * inner.chunk_stride } else { 0 };
                reserve(&mut parts, 1)?;
                parts.push(((chunk, part_of_chunk), Run { start: offset, step, count, at: run.at + done }));
                done += count;
            }
        }
        parts.sort_unstable_by_key(|(key, run)| (*key, run.at));

        let (mut sections, mut runs) = (Vec::new(), Vec::new());
        reserve(&mut runs, parts.len() as u64)?;
        for group in parts.chunk_by(|a, b| a.0 == b.0) {
            let own = runs.len()..runs.len() + group.len();
            runs.extend(group.iter().map(|(_, run)| *run));
            let (first, last) =
                group.iter().fold((u64::MAX, 0), |(low, high), (_, run)| (low.min(run.start), high.max(run.last())));
            reserve(&mut sections, 1)?;
            sections.push(Section { chunk: group[0].0.0, runs: own, first, last });
        }
        let count = runs.iter().map(|run| run.count).sum();
        Ok(CutLane { sections, runs, axes: self.axes.clone(), stride: self.stride, count })
    }
}
