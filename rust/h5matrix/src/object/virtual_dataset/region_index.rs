//! Translates between positions in a dataset and ordinals within a region of it, both in row order.
//!
//! The *ordinal* of an element is the number of the region's elements before it. A mapping pairs the elements that have
//! the same ordinal in its two regions.

use std::ops::Range;

use crate::error::{Result, bail, ensure};
use crate::format::Meter;
use crate::format::selection::{Region, Spacing};
use crate::storage::memory::reserve;

#[derive(Debug)]
pub(in crate::object) enum RegionIndex {
    Regular(Vec<Along>),
    /// Sorted stretches of positions, each with the ordinal of its first.
    Listed(Vec<(Range<u64>, u64)>),
}

/// The first `taken` indices in evenly spaced blocks along an axis. The last block may be cut short.
#[derive(Clone, Copy, Debug)]
pub(in crate::object) struct Along {
    start: u64,
    stride: u64,
    length: u64,
    taken: u64,
    extent: u64,
}

fn block(range: &Range<u64>) -> Spacing {
    Spacing { start: range.start, stride: 1, count: 1, length: range.end - range.start }
}

impl Spacing {
    pub(super) fn is_unlimited(&self) -> bool {
        self.count == u64::MAX || self.length == u64::MAX
    }

    /// How many indices the blocks take, where `unlimited` stands in for no limit.
    pub(super) fn taken(&self, unlimited: u64) -> u64 {
        if self.is_unlimited() { unlimited } else { self.count.saturating_mul(self.length) }
    }

    /// The distance between blocks, which a single block may give as anything.
    fn pitch(&self) -> u64 {
        self.stride.max(self.length).max(1)
    }

    /// How many indices below `extent` the blocks would take if they went on for ever.
    pub(super) fn taken_below(&self, extent: u64) -> u64 {
        let along = extent.saturating_sub(self.start);
        along / self.pitch() * self.length + (along % self.pitch()).min(self.length)
    }

    /// One past the last of the first `taken` indices.
    pub(super) fn end_of(&self, taken: u64) -> u64 {
        let Some(last) = taken.checked_sub(1).filter(|_| self.length > 0) else { return 0 };
        (last / self.length)
            .saturating_mul(self.pitch())
            .saturating_add(last % self.length + 1)
            .saturating_add(self.start)
    }
}

impl RegionIndex {
    /// An unlimited axis takes `unlimited` indices.
    pub(super) fn new(region: &Region, shape: &[u64], unlimited: u64, meter: &Meter) -> Result<Self> {
        let whole = |ranges: &[Range<u64>]| Self::regular(&ranges.iter().map(block).collect::<Vec<_>>(), shape, 0);
        match region {
            Region::None => Ok(Self::Listed(Vec::new())),
            Region::All => whole(&shape.iter().map(|&extent| 0..extent).collect::<Vec<_>>()),
            Region::Regular(axes) => Self::regular(axes, shape, unlimited),
            Region::Blocks(blocks) if blocks.len() == 1 => whole(&blocks[0]),
            Region::Blocks(blocks) => Self::listed(blocks, shape, meter),
            Region::Points(_) => bail!(Unsupported, "a mapping of single points is not supported"),
        }
    }

    fn regular(axes: &[Spacing], shape: &[u64], unlimited: u64) -> Result<Self> {
        let taken = |axis: &Spacing| axis.taken(unlimited);
        if axes.iter().any(|axis| taken(axis) == 0 || axis.length == 0) {
            return Ok(Self::Listed(Vec::new()));
        }
        let is_inside = |(axis, &extent): (&Spacing, &u64)| {
            axis.end_of(taken(axis)) <= extent && (axis.count == 1 || axis.stride >= axis.length)
        };
        let fits = axes.len() == shape.len() && axes.iter().zip(shape).all(is_inside);
        ensure!(fits, Corrupt, "the mapping does not fit the shape {shape:?}");

        let mut merged = vec![Along { start: 0, stride: 1, length: 1, taken: 1, extent: 1 }];
        for (axis, &extent) in axes.iter().zip(shape) {
            let taken = taken(axis);
            let is_one_block = axis.pitch() == axis.length || taken <= axis.length;
            let (stride, length) = if is_one_block { (taken, taken) } else { (axis.stride, axis.length) };
            match merged.last_mut() {
                // An axis that is taken whole lengthens the blocks of the one before it.
                Some(outer) if taken == extent => {
                    for field in
                        [&mut outer.start, &mut outer.stride, &mut outer.length, &mut outer.taken, &mut outer.extent]
                    {
                        *field *= extent;
                    }
                }
                _ => merged.push(Along { start: axis.start, stride, length, taken, extent }),
            }
        }
        Ok(Self::Regular(merged))
    }

    /// An irregular region is spelled out.
    fn listed(blocks: &[Vec<Range<u64>>], shape: &[u64], meter: &Meter) -> Result<Self> {
        let mut stretches = Vec::new();
        for ranges in blocks {
            let index = Self::regular(&ranges.iter().map(block).collect::<Vec<_>>(), shape, 0)?;
            let Some(first) = (index.count() > 0).then(|| index.stretch_from(0)) else { continue };
            let count = index.count() / (first.end - first.start);
            meter.allocate((count as usize).saturating_mul(size_of::<(Range<u64>, u64)>()))?;
            reserve(&mut stretches, count)?;
            let mut ordinal = 0;
            while ordinal < index.count() {
                let stretch = index.stretch_from(ordinal);
                ordinal += stretch.end - stretch.start;
                stretches.push((stretch, 0));
            }
        }
        stretches.sort_unstable_by_key(|(stretch, _)| stretch.start);
        ensure!(
            stretches.windows(2).all(|pair| pair[0].0.end <= pair[1].0.start),
            Corrupt,
            "the blocks of a mapping overlap"
        );
        let mut next = 0;
        for (stretch, ordinal) in &mut stretches {
            (*ordinal, next) = (next, next + stretch.end - stretch.start);
        }
        Ok(Self::Listed(stretches))
    }

    /// An estimate of its memory.
    pub(super) fn weight(&self) -> usize {
        match self {
            Self::Regular(axes) => size_of_val(&axes[..]),
            Self::Listed(stretches) => size_of_val(&stretches[..]),
        }
    }

    pub(in crate::object) fn count(&self) -> u64 {
        match self {
            Self::Regular(axes) => axes.iter().map(|axis| axis.taken).product(),
            Self::Listed(stretches) => {
                stretches.last().map_or(0, |(stretch, ordinal)| ordinal + stretch.end - stretch.start)
            }
        }
    }

    /// The positions from the region's first element to its last.
    pub(super) fn bounds(&self) -> Range<u64> {
        self.count().checked_sub(1).map_or(0..0, |last| self.stretch_from(0).start..self.stretch_from(last).end)
    }

    /// How many of the region's elements lie before `position`.
    pub(super) fn count_before(&self, position: u64) -> u64 {
        match self {
            Self::Listed(stretches) => {
                match stretches.get(stretches.partition_point(|(stretch, _)| stretch.end <= position)) {
                    Some((stretch, ordinal)) => ordinal + position.saturating_sub(stretch.start),
                    None => self.count(),
                }
            }
            Self::Regular(axes) => {
                let (mut inner_extent, mut inner_count) =
                    (axes.iter().map(|axis| axis.extent).product::<u64>(), self.count());
                let (mut rest, mut before) = (position, 0);
                for axis in axes {
                    (inner_extent, inner_count) = (inner_extent / axis.extent, inner_count / axis.taken);
                    let Some(along) = (rest / inner_extent).checked_sub(axis.start) else { break };
                    let index = along / axis.stride * axis.length + (along % axis.stride).min(axis.length);
                    before += index.min(axis.taken) * inner_count;
                    if along % axis.stride >= axis.length || index >= axis.taken {
                        break;
                    }
                    rest %= inner_extent;
                }
                before
            }
        }
    }

    /// The position of the element with this ordinal, and of those that follow it without a gap.
    pub(super) fn stretch_from(&self, ordinal: u64) -> Range<u64> {
        match self {
            Self::Listed(stretches) => {
                let (stretch, first) = &stretches[stretches.partition_point(|(_, first)| *first <= ordinal) - 1];
                stretch.start + ordinal - first..stretch.end
            }
            Self::Regular(axes) => {
                let (mut rest, mut position, mut stride) = (ordinal, 0, 1);
                for axis in axes.iter().rev() {
                    let index = rest % axis.taken;
                    position += (axis.start + index / axis.length * axis.stride + index % axis.length) * stride;
                    (rest, stride) = (rest / axis.taken, stride * axis.extent);
                }
                let Along { length, taken, .. } = axes[axes.len() - 1];
                position..position + (length - ordinal % taken % length).min(taken - ordinal % taken)
            }
        }
    }
}
