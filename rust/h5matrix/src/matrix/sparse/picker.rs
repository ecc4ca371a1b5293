//! Takes some cells from every line.
//!
//! Lines are often only a few entries long, so the loops here go through the entries of a whole band, without a
//! branch at the end of each line.

use std::ops::Range;

use multiversion::multiversion;

use super::lines::{GROUP, Lines, PART, mask_of};
use crate::element::Element;
use crate::error::Result;
use crate::pipeline::{Picks, parallel};
use crate::storage::memory::{reserve, resize, zeroed};

/// A filter of this many bits is quick to build, however few the picks.
const SMALL_FILTER_BITS: u64 = 1 << 16;

/// The cells taken from every line.
pub(super) enum Picker {
    Range(Range<u32>),
    Scattered(Places),
}

/// Finds the places in the result that a stored index goes to, in a time that does not grow with their number.
pub(super) struct Places {
    /// Stored indices, sorted, each with a place in the result.
    sorted: Vec<(u32, u32)>,
    /// Whether an index is picked more than once.
    repeats: bool,
    /// Bit `index >> shift` is set for each picked index. The last word has no bit set, and stands for all beyond it.
    filter: Vec<u64>,
    shift: u32,
    /// Where the indices of each word of the filter start in `sorted`, and then their count.
    starts: Vec<u32>,
}

impl Places {
    fn new(picks: &Picks) -> Result<Self> {
        let mut sorted = Vec::new();
        reserve(&mut sorted, picks.len())?;
        sorted.extend(picks.indices().zip(0..).map(|(index, place)| (index as u32, place)));
        sorted.sort_unstable_by_key(|&(index, place)| u64::from(index) << u32::BITS | u64::from(place));
        let highest = sorted.last().map_or(0, |&(index, _)| u64::from(index));
        let shift = (highest / SMALL_FILTER_BITS.max(GROUP as u64 * picks.len()) + 1).next_power_of_two().ilog2();
        let words = (highest >> shift) / GROUP as u64 + 2;
        let (mut filter, mut starts) = (zeroed::<u64>(words)?, zeroed::<u32>(words + 1)?);
        for bit in sorted.iter().map(|(index, _)| (index >> shift) as usize) {
            filter[bit / GROUP] |= 1 << (bit % GROUP);
            starts[bit / GROUP + 1] += 1;
        }
        (1..starts.len()).for_each(|word| starts[word] += starts[word - 1]);
        Ok(Self { repeats: sorted.windows(2).any(|pair| pair[0].0 == pair[1].0), sorted, filter, shift, starts })
    }

    /// The picks from the first that is not below `index` on. The index must have passed the filter.
    fn from(&self, index: u32) -> &[(u32, u32)] {
        let word = (index >> self.shift) as usize / GROUP;
        let near = &self.sorted[self.starts[word] as usize..self.starts[word + 1] as usize];
        &near[near.partition_point(|pick| pick.0 < index)..]
    }

    /// The place of an index that is picked, where none is picked twice.
    #[inline]
    fn only(&self, index: u32) -> u32 {
        if self.shift > 0 {
            return self.from(index)[0].1;
        }
        // Each bit of the filter stands for one pick.
        let word = index as usize / GROUP;
        self.sorted[self.starts[word] as usize + bits_below(self.filter[word], index as usize)].1
    }

    fn of(&self, index: u32) -> impl Iterator<Item = u32> {
        self.from(index).iter().take_while(move |pick| pick.0 == index).map(|pick| pick.1)
    }
}

/// Which entries of a band are picked, with a bit for each.
#[derive(Default)]
pub(super) struct Hits(Vec<u64>);

impl Picker {
    /// Both the stored lines and the picks must have passed [`check_line_length`](super::check_line_length).
    pub(super) fn new(picks: &Picks) -> Result<Self> {
        match picks.as_range() {
            Some(range) => Ok(Self::Range(range.start as u32..range.end as u32)),
            None => Places::new(picks).map(Self::Scattered),
        }
    }

    /// Marks the picked ones among `indices`, and gives the highest of all.
    pub(super) fn find(&self, indices: &[u32], hits: &mut Hits, threads: usize) -> Result<Option<u32>> {
        resize(&mut hits.0, indices.len().div_ceil(GROUP) as u64)?;
        let parts = indices.chunks(PART).zip(hits.0.chunks_mut(PART / GROUP));
        let highest = parallel::each(parts.collect(), threads, |(indices, masks)| Ok(mark(self, indices, masks)))?;
        Ok(highest.into_iter().max())
    }

    /// Replaces stored indices, which are all picked, by their places in the result. That may leave lines unsorted.
    pub(super) fn renumber<T: Element>(&self, lines: &mut Lines<T>, threads: usize) -> Result<()> {
        match self {
            Self::Range(range) => lines.indices.iter_mut().for_each(|index| *index -= range.start),
            Self::Scattered(places) if places.repeats => *lines = lines.repeated(places)?,
            Self::Scattered(places) => {
                parallel::each(lines.indices.chunks_mut(PART).collect(), threads, |indices| {
                    indices.iter_mut().for_each(|index| *index = places.only(*index));
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2"))]
fn mark(picker: &Picker, indices: &[u32], masks: &mut [u64]) -> u32 {
    let mut highest = 0;
    for (group, mask) in indices.chunks(GROUP).zip(masks) {
        highest = group.iter().fold(highest, |highest, &index| highest.max(index));
        match picker {
            Picker::Range(range) => {
                *mask = mask_of(group, |index| index.wrapping_sub(range.start) < range.end - range.start);
            }
            Picker::Scattered(places) => {
                let (filter, last) = (&places.filter[..], places.filter.len() - 1);
                *mask = mask_of(group, |index| {
                    let bit = (index >> places.shift) as usize;
                    filter[(bit / GROUP).min(last)] >> (bit % GROUP) & 1 != 0
                });
                if places.shift > 0 {
                    for_bits(*mask, |bit| *mask ^= u64::from(places.of(group[bit]).next().is_none()) << bit);
                }
            }
        }
    }
    highest
}

impl Hits {
    /// Gives `picked` the pointers and the indices of the picked entries of `all`.
    pub(super) fn pick_indices<T>(&self, all: &Lines<T>, picked: &mut Lines<T>) -> Result<()> {
        resize(&mut picked.pointers, all.pointers.len() as u64)?;
        let mut before = zeroed(self.0.len() as u64 + 1)?;
        count_before(&self.0, &mut before, &all.pointers, &mut picked.pointers);
        self.gather(&all.indices, &mut picked.indices, before[self.0.len()])
    }

    /// Gives `picked` the `count` picked ones of `all`.
    pub(super) fn gather<T: Element>(&self, all: &[T], picked: &mut Vec<T>, count: usize) -> Result<()> {
        resize(picked, count as u64)?;
        let (picked, mut next) = (&mut picked[..], 0);
        for (group, &mask) in all.chunks(GROUP).zip(&self.0) {
            if mask == u64::MAX {
                picked[next..][..GROUP].copy_from_slice(group);
                next += GROUP;
            } else {
                for_bits(mask, |bit| (picked[next], next) = (group[bit], next + 1));
            }
        }
        Ok(())
    }

    /// The picked ones of `positions`.
    pub(super) fn among(&self, positions: &Picks) -> Result<Picks> {
        let mut picked = Vec::new();
        reserve(&mut picked, self.0.iter().map(|mask| u64::from(mask.count_ones())).sum())?;
        for (first, &mask) in (0..).step_by(GROUP).zip(&self.0) {
            for_bits(mask, |bit| picked.push(first + bit as u64));
        }
        positions.select(&picked)
    }
}

/// Counts the set bits before each word of `masks` and after the last, and then before each bit that `pointers` names.
#[multiversion(targets("x86_64+popcnt+bmi2"))]
fn count_before(masks: &[u64], before: &mut [usize], pointers: &[usize], counts: &mut [usize]) {
    let mut total = 0;
    for (mask, after) in masks.iter().zip(&mut before[1..]) {
        total += mask.count_ones() as usize;
        *after = total;
    }
    for (pointer, count) in pointers.iter().zip(counts) {
        *count = before[pointer / GROUP] + masks.get(pointer / GROUP).map_or(0, |&mask| bits_below(mask, *pointer));
    }
}

#[inline(always)]
fn for_bits(mut mask: u64, mut each: impl FnMut(usize)) {
    while mask != 0 {
        each(mask.trailing_zeros() as usize);
        mask &= mask - 1;
    }
}

/// How many bits are set before this one, within its word.
#[inline(always)]
fn bits_below(word: u64, bit: usize) -> usize {
    (word & !(u64::MAX << (bit % GROUP))).count_ones() as usize
}

impl<T: Element> Lines<T> {
    /// Has each entry once for each of its places.
    fn repeated(&self, places: &Places) -> Result<Self> {
        let mut repeated = Self::empty();
        repeated.make_room(self.count(), self.indices.iter().map(|&index| places.of(index).count()).sum())?;
        for (indices, values) in (0..self.count()).map(|line| self.line(line)) {
            for (&index, &value) in indices.iter().zip(values) {
                repeated.indices.extend(places.of(index));
                repeated.values.resize(repeated.indices.len(), value);
            }
            repeated.pointers.push(repeated.values.len());
        }
        Ok(repeated)
    }
}
