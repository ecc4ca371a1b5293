//! Cuts a [lane](super::lane) into sections: sorts its indices by the chunk that holds them.

use std::ops::Range;

use super::lane::{Dim, Lane, MANY_SECTIONS};
use super::picks::Run;
use crate::error::Result;
use crate::format::Meter;
use crate::storage::memory::{reserve, zeroed};

/// A list is sorted by counting unless there are more possible sections than this for each of its indices.
const MOST_BUCKETS_PER_INDEX: u64 = 16;

/// The part of a lane that lies in one chunk, or in one stretch of an unfiltered chunk.
#[derive(Clone, Debug)]
pub(super) struct Section {
    /// What this lane adds to the chunk's number, which is the sum over all lanes.
    pub chunk: u64,
    /// Its place among the lane's runs or singles.
    entries: Range<usize>,
    /// What this lane adds to the offsets, within the chunk, of the first and the last element taken.
    pub first: u64,
    pub last: u64,
    /// How many indices are taken.
    pub count: u64,
}

/// What the sections of a lane take.
enum Entries {
    Runs(Vec<Run>),
    /// For each index of a list: how far it lies from the first of its section, and its place in the result. That is
    /// a quarter of a run's size. Neighbouring indices are `step` elements apart.
    Singles {
        singles: Vec<[u32; 2]>,
        step: u64,
    },
}

/// A lane once it is cut.
pub(super) struct CutLane {
    /// Sorted by chunk.
    pub sections: Vec<Section>,
    entries: Entries,
    pub axes: Range<usize>,
    pub stride: i64,
    /// How many indices are taken.
    pub count: u64,
}

impl CutLane {
    /// Cuts at the edges of chunks, and within a chunk after at most `stretch` indices of the innermost axis.
    pub(super) fn new(lane: &Lane<'_>, stretch: u64, meter: &Meter) -> Result<Self> {
        let stretch = stretch.clamp(1, lane.innermost().chunk);
        let (sections, entries) = match Buckets::of(lane, stretch) {
            Some(buckets) => buckets.sort(lane.runs.listed)?,
            None => cut_runs(lane, stretch, meter)?,
        };
        Ok(Self { sections, entries, axes: lane.axes.clone(), stride: lane.stride, count: lane.runs.count() })
    }

    /// Goes through the runs of a section in the order of the result. They count elements within the chunk.
    #[inline]
    pub(super) fn for_runs(&self, section: &Section, mut each: impl FnMut(Run) -> Result<()>) -> Result<()> {
        match &self.entries {
            Entries::Runs(runs) => runs[section.entries.clone()].iter().copied().try_for_each(each),
            Entries::Singles { singles, step } => singles[section.entries.clone()]
                .chunk_by(|before, after| before.map(|number| number + 1) == *after)
                .try_for_each(|neighbours| {
                    let ([distance, at], count) = (neighbours[0].map(u64::from), neighbours.len() as u64);
                    each(Run { start: section.first + distance * step, step: *step, count, at })
                }),
        }
    }

    /// The run of a section, if it is known to have just one.
    pub(super) fn only_run(&self, section: &Section) -> Option<Run> {
        let index = (section.entries.len() == 1).then_some(section.entries.start)?;
        Some(match &self.entries {
            Entries::Runs(runs) => runs[index],
            Entries::Singles { singles, .. } => {
                Run { start: section.first, step: 1, count: 1, at: singles[index][1].into() }
            }
        })
    }

    /// About how many indices a section takes.
    pub(super) fn per_section(&self) -> u64 {
        self.count.div_ceil(self.sections.len() as u64)
    }

    /// The greatest distance between two elements of one section.
    pub(super) fn reach(&self) -> u64 {
        self.sections.iter().map(|section| section.last - section.first).max().unwrap_or(0)
    }
}

fn cut_runs(lane: &Lane<'_>, stretch: u64, meter: &Meter) -> Result<(Vec<Section>, Entries)> {
    let inner = lane.innermost();
    let mut parts: Vec<((u64, u64), Run)> = Vec::new();
    let fewest = lane.crossings(stretch.min(inner.extent));
    if fewest > MANY_SECTIONS {
        let each = size_of::<((u64, u64), Run)>() + size_of::<Run>() + size_of::<Section>();
        meter.allocate(usize::try_from(fewest).map_or(usize::MAX, |count| count.saturating_mul(each)))?;
        reserve(&mut parts, fewest)?;
    }
    for run in lane.runs.iter() {
        let mut done = 0;
        while done < run.count {
            let index = run.start + done * run.step;
            let (mut rest, mut chunk, mut offset) = (index, 0, 0);
            for dim in lane.dims.iter().rev() {
                chunk += rest % dim.extent / dim.chunk * dim.grid_stride;
                offset += rest % dim.extent % dim.chunk * dim.chunk_stride;
                rest /= dim.extent;
            }
            let (along, within) = (index % inner.extent, index % inner.extent % inner.chunk);
            let room = (inner.extent - along).min(inner.chunk - within).min(stretch - within % stretch);
            let count = room.div_ceil(run.step).min(run.count - done);
            let step = if count == 1 { 1 } else { run.step * inner.chunk_stride };
            let part_of_chunk = if stretch < inner.chunk { offset - within % stretch * inner.chunk_stride } else { 0 };
            reserve(&mut parts, 1)?;
            parts.push(((chunk, part_of_chunk), Run { start: offset, step, count, at: run.at + done }));
            done += count;
        }
    }
    parts.sort_unstable_by_key(|(key, run)| (*key, run.at));

    let (mut sections, mut runs) = (Vec::new(), Vec::new());
    reserve(&mut runs, parts.len() as u64)?;
    for group in parts.chunk_by(|a, b| a.0 == b.0) {
        let entries = runs.len()..runs.len() + group.len();
        runs.extend(group.iter().map(|(_, run)| *run));
        let (first, last, count) = group.iter().fold((u64::MAX, 0, 0), |(low, high, count), (_, run)| {
            (low.min(run.start), high.max(run.last()), count + run.count)
        });
        reserve(&mut sections, 1)?;
        sections.push(Section { chunk: group[0].0.0, entries, first, last, count });
    }
    Ok((sections, Entries::Runs(runs)))
}

/// All the sections that a lane of one axis could have, numbered in order, so that a list can be sorted by counting.
#[derive(Clone, Copy)]
struct Buckets {
    dim: Dim,
    /// A bucket holds `1 << shift` indices, or what is left of its chunk.
    shift: u32,
    per_chunk: u64,
    /// The buckets of the lowest and the highest index.
    first: u64,
    last: u64,
}

impl Buckets {
    fn of(lane: &Lane<'_>, stretch: u64) -> Option<Self> {
        let (&[dim], count @ 1..0xFFFF_FFFF) = (&lane.dims[..], lane.runs.listed.len() as u64) else { return None };
        let shift = if stretch == dim.chunk { stretch.checked_next_power_of_two()? } else { stretch }.ilog2();
        let all = Self { dim, shift, per_chunk: dim.chunk.div_ceil(1 << shift), first: 0, last: 0 };
        let (lowest, highest) = lane.runs.bounds();
        let (first, last) = (all.locate(lowest).0 as u64, all.locate(highest).0 as u64);
        (shift < u32::BITS && last - first < MOST_BUCKETS_PER_INDEX * count).then_some(Self { first, last, ..all })
    }

    /// The bucket of an index, and its place in there.
    #[inline]
    fn locate(&self, index: u64) -> (usize, u32) {
        let chunk = if index < self.dim.chunk { 0 } else { index / self.dim.chunk };
        let within = index - chunk * self.dim.chunk;
        let bucket = chunk * self.per_chunk + (within >> self.shift) - self.first;
        (bucket as usize, (within & ((1 << self.shift) - 1)) as u32)
    }

    fn sort(self, indices: &[u64]) -> Result<(Vec<Section>, Entries)> {
        // This holds first the size of each bucket, then its start, and in the end its end.
        let mut cursors = zeroed::<u32>(self.last - self.first + 1)?;
        indices.iter().for_each(|&index| cursors[self.locate(index).0] += 1);
        cursors.iter_mut().fold(0, |start, cursor| start + std::mem::replace(cursor, start));
        let mut singles = zeroed::<[u32; 2]>(indices.len() as u64)?;
        for (&index, at) in indices.iter().zip(0..) {
            let (bucket, place) = self.locate(index);
            singles[cursors[bucket] as usize] = [place, at];
            cursors[bucket] += 1;
        }

        let (mut sections, mut start, step) = (Vec::new(), 0, self.dim.chunk_stride);
        for (bucket, end) in (self.first..).zip(cursors) {
            let entries = std::mem::replace(&mut start, end as usize)..end as usize;
            if entries.is_empty() {
                continue;
            }
            let own = &mut singles[entries.clone()];
            let (low, high) = own.iter().fold((u32::MAX, 0), |(low, high), &[at, _]| (low.min(at), high.max(at)));
            own.iter_mut().for_each(|[place, _]| *place -= low);
            let [first, last] =
                [low, high].map(|place| (((bucket % self.per_chunk) << self.shift) + u64::from(place)) * step);
            let (chunk, count) = (bucket / self.per_chunk * self.dim.grid_stride, entries.len() as u64);
            reserve(&mut sections, 1)?;
            sections.push(Section { chunk, entries, first, last, count });
        }
        Ok((sections, Entries::Singles { singles, step }))
    }
}
