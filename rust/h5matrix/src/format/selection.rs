//! The encoding of a part of a dataspace, used by region references and virtual datasets.

use super::{Cursor, Encoder, MAX_RANK};
use crate::error::{Result, ensure};

/// A part of a dataset, as a region reference describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Region {
    /// No element.
    None,
    /// Every element.
    All,
    /// Single elements by their coordinates, in this order.
    Points(Vec<Vec<u64>>),
    /// Boxes, each with a range on every axis. Their elements are taken in row order.
    Blocks(Vec<Vec<std::ops::Range<u64>>>),
    /// Evenly spaced blocks along each axis.
    Regular(Vec<Spacing>),
}

/// Evenly spaced blocks along one axis. A count or length of `u64::MAX` is unlimited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spacing {
    /// Where the first block starts.
    pub start: u64,
    /// The distance from one block's start to the next.
    pub stride: u64,
    /// The number of blocks.
    pub count: u64,
    /// The length of each block.
    pub length: u64,
}

impl Region {
    /// The most memory that decoding allocates for each encoded byte.
    pub(super) const WEIGHT_PER_BYTE: usize = 40;

    /// An estimate of its memory.
    pub(super) fn weight(&self) -> usize {
        match self {
            Self::None | Self::All => 0,
            Self::Regular(axes) => size_of_val(&axes[..]),
            Self::Points(points) => points.iter().map(|point| 40 + size_of_val(&point[..])).sum(),
            Self::Blocks(blocks) => blocks.iter().map(|block| 40 + size_of_val(&block[..])).sum(),
        }
    }

    pub(crate) fn decode(cursor: &mut Cursor<'_>) -> Result<Self> {
        let (class, version) = (cursor.u32()?, cursor.u32()?);
        let (is_regular, width) = match (class, version) {
            (0 | 3, 1) => return cursor.skip(8).map(|()| if class == 0 { Self::None } else { Self::All }),
            (1 | 2, 1) => cursor.skip(8).map(|()| (false, 4))?,
            (1, 2) => (false, cursor.u8()?),
            (2, 2) => (cursor.take(5)?[0] & 1 != 0, 8),
            (2, 3) => (cursor.u8()? & 1 != 0, cursor.u8()?),
            _ => return Err(cursor.unsupported(format_args!("version {version} of selection type {class}"))),
        };
        let (width, rank) = (usize::from(width), cursor.u32()? as usize);
        cursor
            .require(matches!(width, 2 | 4 | 8) && (1..=u8::MAX.into()).contains(&rank), "its selection is invalid")?;
        let corner = |cursor: &mut Cursor<'_>| (0..rank).map(|_| cursor.uint(width)).collect::<Result<Vec<_>>>();
        if is_regular {
            let spacing = |_| {
                let (start, stride) = (cursor.uint(width)?, cursor.uint(width)?);
                let (count, length) = (cursor.optional(width)?, cursor.optional(width)?);
                Ok(Spacing { start, stride, count: count.unwrap_or(u64::MAX), length: length.unwrap_or(u64::MAX) })
            };
            return (0..rank).map(spacing).collect::<Result<_>>().map(Self::Regular);
        }
        let items = 0..cursor.uint(width)?;
        if class == 1 {
            return items.map(|_| corner(cursor)).collect::<Result<_>>().map(Self::Points);
        }
        let block = |_| {
            let (first, last) = (corner(cursor)?, corner(cursor)?);
            cursor
                .require(first.iter().zip(&last).all(|(first, last)| first <= last), "a block ends before it starts")?;
            Ok(first.into_iter().zip(last).map(|(first, last)| first..last.saturating_add(1)).collect())
        };
        items.map(block).collect::<Result<_>>().map(Self::Blocks)
    }

    /// Refuses a region that cannot be encoded. One without coordinates counts as having one axis.
    pub(super) fn checked_rank(&self) -> Result<usize> {
        let (ranks, has_no_empty_range) = match self {
            Self::None | Self::All => (Vec::new(), true),
            Self::Points(points) => (points.iter().map(Vec::len).collect(), true),
            Self::Blocks(blocks) => {
                (blocks.iter().map(Vec::len).collect(), blocks.iter().flatten().all(|range| !range.is_empty()))
            }
            Self::Regular(axes) => {
                let is_valid = |axis: &Spacing| axis.stride > 0 && (axis.count <= 1 || axis.length <= axis.stride);
                ensure!(axes.iter().all(is_valid), InvalidArgument, "the evenly spaced blocks of a region overlap");
                (vec![axes.len()], true)
            }
        };
        let rank = ranks.first().copied().unwrap_or(1);
        let is_uniform = (1..=MAX_RANK).contains(&rank) && ranks.iter().all(|&other| other == rank);
        ensure!(
            is_uniform,
            InvalidArgument,
            "all parts of a region need the same number of axes, from 1 to {MAX_RANK}"
        );
        ensure!(has_no_empty_range, InvalidArgument, "a block of a region is empty");
        Ok(rank)
    }

    /// Encodes the region in the oldest version that holds it.
    pub(super) fn encode(&self, out: &mut Encoder) {
        let (class, rank, count, numbers): (u32, _, _, Vec<u64>) = match self {
            Self::Points(points) if !points.is_empty() => (1, points[0].len(), points.len(), points.concat()),
            Self::Blocks(blocks) if !blocks.is_empty() => {
                let corners = blocks.iter().flat_map(|block| {
                    block.iter().map(|range| range.start).chain(block.iter().map(|range| range.end - 1))
                });
                (2, blocks[0].len(), blocks.len(), corners.collect())
            }
            Self::Regular(axes) => {
                out.u32(2).u32(2).u8(1).u32(4 + 32 * axes.len() as u32).u32(axes.len() as u32);
                for axis in axes {
                    out.uint(axis.start, 8).uint(axis.stride, 8).uint(axis.count, 8).uint(axis.length, 8);
                }
                return;
            }
            _ => {
                out.u32(if *self == Self::All { 3 } else { 0 }).u32(1).zeros(8);
                return;
            }
        };
        let width = if numbers.iter().all(|&number| number <= u32::MAX.into()) { 4 } else { 8 };
        match (width, class) {
            (4, _) => out.u32(class).u32(1).u32(0).u32(8 + 4 * numbers.len() as u32),
            (_, 1) => out.u32(class).u32(2).u8(8),
            _ => out.u32(class).u32(3).put(&[0, 8]),
        };
        out.u32(rank as u32).uint(count as u64, width);
        for number in numbers {
            out.uint(number, width);
        }
    }
}
