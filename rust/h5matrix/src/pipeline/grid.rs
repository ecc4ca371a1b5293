//! Cuts a dataset into boxes of one shape, and chooses the shape of those that are in memory at once.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::error::Result;
use crate::format::Meter;
use crate::format::chunk_index::grid;

/// About what it takes to list a region.
const LISTED_REGION_BYTES: usize = 128;

/// A box of elements: a range on each axis.
pub(crate) type Region = Vec<Range<u64>>;

pub(crate) fn shape_of(region: &[Range<u64>]) -> Vec<u64> {
    region.iter().map(|range| range.end - range.start).collect()
}

pub(crate) fn count_of(shape: &[u64]) -> u64 {
    shape.iter().copied().fold(1, u64::saturating_mul)
}

/// Where `part` starts within `whole`.
pub(crate) fn corner_in(whole: &[Range<u64>], part: &[Range<u64>]) -> Vec<u64> {
    whole.iter().zip(part).map(|(whole, part)| part.start - whole.start).collect()
}

pub(crate) fn intersection(a: &[Range<u64>], b: &[Range<u64>]) -> Option<Region> {
    let common = |(a, b): (&Range<u64>, &Range<u64>)| a.start.max(b.start)..a.end.min(b.end);
    a.iter().zip(b).map(common).map(|range| (!range.is_empty()).then_some(range)).collect()
}

/// The index on each axis of the element at `place` in row order.
pub(crate) fn index_in(shape: &[u64], mut place: u64) -> Vec<u64> {
    let mut index = vec![0; shape.len()];
    for (index, extent) in index.iter_mut().zip(shape).rev() {
        (*index, place) = (place % extent, place / extent);
    }
    index
}

/// The shape of about `count` elements that follow each other in row order.
pub(crate) fn stretch(extents: &[u64], mut count: u64) -> Vec<u64> {
    let mut shape = extents.to_vec();
    for extent in shape.iter_mut().rev() {
        *extent = count.clamp(1, *extent);
        count /= *extent;
    }
    shape
}

/// A dataset with at least one element, as boxes that are numbered in row order.
#[derive(Clone)]
pub(crate) struct Grid {
    extents: Vec<u64>,
    pub step: Vec<u64>,
    counts: Vec<u64>,
}

impl Grid {
    pub(crate) fn new(extents: &[u64], step: Vec<u64>) -> Self {
        Self { extents: extents.to_vec(), counts: grid(extents, &step), step }
    }

    pub(crate) fn count(&self) -> u64 {
        count_of(&self.counts)
    }

    /// The part of a box that lies inside the dataset.
    pub(crate) fn region(&self, mut number: u64) -> Region {
        let mut region = vec![0..0; self.step.len()];
        for axis in (0..region.len()).rev() {
            let start = number % self.counts[axis] * self.step[axis];
            region[axis] = start..self.extents[axis].min(start.saturating_add(self.step[axis]));
            number /= self.counts[axis];
        }
        region
    }

    fn span(&self, axis: usize, range: &Range<u64>) -> Range<u64> {
        range.start / self.step[axis]..range.end.div_ceil(self.step[axis])
    }

    /// The numbers of the boxes that `region` meets, in order.
    pub(crate) fn met_by(&self, region: &[Range<u64>]) -> impl Iterator<Item = u64> + use<'_> {
        let spans = Vec::from_iter(region.iter().enumerate().map(|(axis, range)| self.span(axis, range)));
        (0..count_of(&shape_of(&spans))).map(move |mut rest| {
            let (mut number, mut stride) = (0, 1);
            for (span, count) in spans.iter().zip(&self.counts).rev() {
                number += (span.start + rest % (span.end - span.start)) * stride;
                (rest, stride) = (rest / (span.end - span.start), stride * count);
            }
            number
        })
    }

    /// Whether `region` meets any of the boxes with these sorted numbers.
    pub(crate) fn meets_any(&self, mut region: Region, numbers: &[u64]) -> bool {
        let last = region.len() - 1;
        let line = self.span(last, &region[last]);
        region[last].end = region[last].start + 1;
        self.met_by(&region).any(|first| {
            let next = numbers.get(numbers.partition_point(|&number| number < first));
            next.is_some_and(|number| number - first < line.end - line.start)
        })
    }

    /// The smallest region of whole boxes that holds `region`. It may reach beyond the dataset.
    pub(crate) fn round_out(&self, region: &[Range<u64>]) -> Region {
        let spans = region.iter().enumerate().map(|(axis, range)| self.span(axis, range));
        spans.zip(&self.step).map(|(span, step)| span.start * step..span.end * step).collect()
    }

    /// For each box that any of `regions` meets, in order: its smallest part that holds all they have in it.
    pub(crate) fn cover(&self, regions: impl Iterator<Item = Region>, meter: &Meter) -> Result<Vec<Region>> {
        let mut parts = BTreeMap::<u64, Region>::new();
        for region in regions {
            for number in self.met_by(&region) {
                let Some(own) = intersection(&region, &self.region(number)) else { continue };
                if !parts.contains_key(&number) {
                    meter.allocate(LISTED_REGION_BYTES)?;
                }
                for (all, own) in parts.entry(number).or_insert_with(|| own.clone()).iter_mut().zip(own) {
                    *all = all.start.min(own.start)..all.end.max(own.end);
                }
            }
        }
        Ok(parts.into_values().collect())
    }

    /// All boxes, in order.
    pub(crate) fn regions(&self, meter: &Meter) -> Result<Vec<Region>> {
        meter.allocate(usize::try_from(self.count()).unwrap_or(usize::MAX).saturating_mul(LISTED_REGION_BYTES))?;
        Ok((0..self.count()).map(|number| self.region(number)).collect())
    }

    /// How many tiles of this shape one of the boxes meets, on average.
    pub(crate) fn repeats(&self, tile: &[u64]) -> f64 {
        let along = |(axis, &tile): (usize, &u64)| {
            let last = self.extents[axis] - 1;
            let cuts = last / tile - last / least_common_multiple(tile, self.step[axis]);
            1.0 + cuts as f64 / self.counts[axis] as f64
        };
        tile.iter().enumerate().map(along).product()
    }

    /// A grid of tiles, which consist of whole boxes of this one and cut few of `other`. They have `counts.start`
    /// elements where that does as well as more, and at most `counts.end` unless a single box has more.
    pub(crate) fn tiles(&self, other: &Self, counts: Range<u64>) -> Self {
        let (axes, mut tile) = (0..self.step.len(), self.step.clone());
        let mut best = tile.clone();
        loop {
            let grown = axes.clone().rev().filter_map(|axis| {
                let (step, others) = (self.step[axis], count_of(&tile) / tile[axis]);
                let uncut = least_common_multiple(step, other.step[axis]).min(self.counts[axis] * step);
                let extent = tile[axis].saturating_mul(2).min(uncut).min(counts.end / others / step * step);
                (extent > tile[axis]).then(|| [&tile[..axis], &[extent], &tile[axis + 1..]].concat())
            });
            let Some(next) = grown.min_by(|a, b| other.repeats(a).total_cmp(&other.repeats(b))) else { break };
            tile = next;
            if other.repeats(&tile) < other.repeats(&best) {
                best.clone_from(&tile);
            }
        }
        for axis in axes.rev() {
            best[axis] *= (counts.start / count_of(&best)).clamp(1, self.extents[axis].div_ceil(best[axis]));
        }
        Self::new(&self.extents, best)
    }
}

pub(crate) fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

pub(crate) fn least_common_multiple(a: u64, b: u64) -> u64 {
    (a / greatest_common_divisor(a, b)).saturating_mul(b)
}

#[test]
fn tiles_cut_no_old_chunk_where_they_fit_and_few_elsewhere() {
    let plan = |extents: [u64; 2], old: [u64; 2], new: [u64; 2]| {
        let old = Grid::new(&extents, old.into());
        let tile = Grid::new(&extents, new.into()).tiles(&old, 1 << 20..4 << 20).step;
        assert!(count_of(&tile) <= 4 << 20 && tile[0] % new[0] + tile[1] % new[1] == 0, "{tile:?}");
        (old.repeats(&tile), tile)
    };
    assert_eq!(plan([300_000, 1024], [128, 1024], [128, 1024]), (1.0, vec![1024, 1024]));
    assert_eq!(plan([300_000, 1024], [100, 1024], [128, 1024]), (1.0, vec![3200, 1024]));
    assert_eq!(plan([1000, 1000], [1000, 1], [1, 1000]), (1.0, vec![1000, 1000]));
    assert!(plan([30_000, 10_000], [101, 103], [128, 1024]).0 < 1.15);
    assert!(plan([300_000, 1024], [300_000, 1], [1, 1024]).0 > 70.0);
}
