//! Translates between positions in a dataset and ordinals within a region of it, both in row order.

use std::ops::Range;

use crate::error::{Result, bail, ensure};
use crate::format::selection::{Region, Spacing};

/// An irregular region is spelled out, in at most this many stretches.
const MOST_STRETCHES: usize = 1 << 24;

pub(super) enum RegionIndex {
    /// Each axis with its extent.
    Regular(Vec<(Spacing, u64)>),
    /// Sorted stretches of positions, each with the ordinal of its first.
    Listed(Vec<(Range<u64>, u64)>),
}

fn block(range: &Range<u64>) -> Spacing {
    let length = range.end - range.start;
    Spacing { start: range.start, stride: length.max(1), count: 1, length }
}

impl RegionIndex {
    pub(super) fn new(region: &Region, shape: &[u64]) -> Result<Self> {
        match region {
            Region::None => Ok(Self::Listed(Vec::new())),
            Region::All => Self::regular(shape.iter().map(|&extent| block(&(0..extent))).collect(), shape),
            Region::Regular(axes) => Self::regular(axes.clone(), shape),
            Region::Blocks(blocks) if blocks.len() == 1 => Self::regular(blocks[0].iter().map(block).collect(), shape),
            Region::Blocks(blocks) => Self::listed(blocks, shape),
            Region::Points(_) => bail!(Unsupported, "a mapping of single points is not supported"),
        }
    }

    fn regular(axes: Vec<Spacing>, shape: &[u64]) -> Result<Self> {
        let is_limited = axes.iter().all(|axis| axis.count != u64::MAX && axis.length != u64::MAX);
        ensure!(is_limited, Unsupported, "unlimited mappings are not supported");
        if axes.iter().any(|axis| axis.count == 0 || axis.length == 0) {
            return Ok(Self::Listed(Vec::new()));
        }
        let is_inside = |(axis, &extent): (&Spacing, &u64)| {
            let end =
                u128::from(axis.count - 1) * u128::from(axis.stride) + u128::from(axis.start) + u128::from(axis.length);
            end <= extent.into() && (axis.count == 1 || axis.stride >= axis.length)
        };
        ensure!(
            axes.len() == shape.len() && axes.iter().zip(shape).all(is_inside),
            Corrupt,
            "the mapping does not fit the shape {shape:?}"
        );

        let mut merged = vec![(block(&(0..1)), 1)];
        for (mut axis, &extent) in axes.into_iter().zip(shape) {
            if axis.count == 1 || axis.stride == axis.length {
                axis = block(&(axis.start..axis.start + axis.count * axis.length));
            }
            match merged.last_mut() {
                // An axis that is taken whole lengthens the blocks of the one before it.
                Some((outer, outer_extent)) if axis.length == extent => {
                    *outer = Spacing {
                        start: outer.start * extent,
                        stride: outer.stride * extent,
                        count: outer.count,
                        length: outer.length * extent,
                    };
                    *outer_extent *= extent;
                }
                _ => merged.push((axis, extent)),
            }
        }
        Ok(Self::Regular(merged))
    }

    fn listed(blocks: &[Vec<Range<u64>>], shape: &[u64]) -> Result<Self> {
        let mut stretches = Vec::new();
        for ranges in blocks {
            let index = Self::regular(ranges.iter().map(block).collect(), shape)?;
            let mut ordinal = 0;
            while ordinal < index.count() {
                ensure!(
                    stretches.len() < MOST_STRETCHES,
                    TooLarge,
                    "an irregular mapping has more than {MOST_STRETCHES} stretches"
                );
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

    pub(super) fn count(&self) -> u64 {
        match self {
            Self::Regular(axes) => axes.iter().map(|(axis, _)| axis.count * axis.length).product(),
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
                    (axes.iter().map(|(_, extent)| extent).product::<u64>(), self.count());
                let (mut rest, mut before) = (position, 0);
                for (axis, extent) in axes {
                    (inner_extent, inner_count) = (inner_extent / extent, inner_count / (axis.count * axis.length));
                    let Some(along) = (rest / inner_extent).checked_sub(axis.start) else { break };
                    let block = (along / axis.stride).min(axis.count - 1);
                    let within = along - block * axis.stride;
                    before += (block * axis.length + within.min(axis.length)) * inner_count;
                    if within >= axis.length {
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
                for (axis, extent) in axes.iter().rev() {
                    let index = rest % (axis.count * axis.length);
                    position += (axis.start + index / axis.length * axis.stride + index % axis.length) * stride;
                    (rest, stride) = (rest / (axis.count * axis.length), stride * extent);
                }
                let length = axes[axes.len() - 1].0.length;
                position..position + length - ordinal % length
            }
        }
    }
}
