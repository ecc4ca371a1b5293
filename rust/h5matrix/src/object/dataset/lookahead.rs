//! Requests the bytes of reads that are known to come, so that their round trips to a slow source overlap.
//!
//! The reads themselves do not change. They find the requests through the medium, and make their own for what is missing.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Dataset, Layout};
use crate::error::{Error, Result, unless_damaged};
use crate::format::Description;
use crate::format::data_layout::DataLayout;
use crate::object::{File, Object, ObjectKind};
use crate::pipeline::{Axis, Picks, ReadOptions, Run, Runs, Watched, ranges_needed};
use crate::storage::Medium;
use crate::storage::slow::{GROUP_BYTES, Requests, WINDOW_BYTES};

/// Reads are planned together, so that their chunk indices are fetched side by side, until they reach one of these.
/// A read that exceeds one by itself keeps the source busy anyway, and is left out.
const MOST_READS: usize = 256;
const MOST_RUNS: usize = 1 << 18;
const MOST_BYTES: u64 = 8 * WINDOW_BYTES;
/// A large read is requested in parts of this size, as room becomes free.
const PART_BYTES: u64 = GROUP_BYTES / 4;

/// A read of one dataset that is going to happen.
pub(crate) struct Upcoming {
    dataset: Dataset,
    /// As in [`Axis`]: how many of the dataset's axes are folded into each, and its runs.
    axes: Vec<(usize, Vec<Run>)>,
    /// Whether it takes every chunk as it is stored, also where that reaches beyond the dataset.
    is_copy: bool,
}

impl Upcoming {
    /// Gives `None` where nothing can be gained.
    pub(crate) fn new<'a>(dataset: &Dataset, axes: impl IntoIterator<Item = (usize, Runs<'a>)>) -> Option<Self> {
        let medium = &dataset.container().medium;
        let is_in_file =
            matches!(dataset.layout(), Layout::Contiguous | Layout::Chunked) && dataset.element_count() > 0;
        if !is_in_file || dataset.indirect_source().is_some() || !medium.profile.is_slow() || medium.is_changing() {
            return None;
        }
        let axes = axes.into_iter().map(|(folded, runs)| (folded, runs.iter().take(MOST_RUNS + 1).collect()));
        let read = Self { dataset: dataset.clone(), axes: axes.collect(), is_copy: false };
        (read.runs() <= MOST_RUNS && read.bytes() <= MOST_BYTES).then_some(read)
    }

    /// For elements by their positions in row order.
    pub(crate) fn flat<'a>(dataset: &Dataset, positions: impl Into<Runs<'a>>) -> Option<Self> {
        Self::new(dataset, [(dataset.shape().len(), positions.into())])
    }

    /// For a copy of the object at `address`.
    pub(crate) fn copy(file: &File, address: u64) -> Result<Option<Self>> {
        let object = Object::at(file, address, format!("#{address}"))?;
        // Opening a virtual dataset could open other files, which a copy leaves alone.
        if object.kind() != ObjectKind::Dataset
            || matches!(Description::decode(file.container(), &object.header)?.layout, DataLayout::Virtual(_))
        {
            return Ok(None);
        }
        let dataset = object.into_dataset()?;
        Ok(Self::flat(&dataset, &Picks::range(0..dataset.element_count())).map(|read| Self { is_copy: true, ..read }))
    }

    /// A copy does not know the paths of its datasets here, and names them itself.
    fn blame(&self, error: Error) -> Error {
        if self.is_copy { error } else { self.dataset.blame(error) }
    }

    fn runs(&self) -> usize {
        self.axes.iter().map(|(_, runs)| runs.len()).sum()
    }

    fn bytes(&self) -> u64 {
        let counts = self.axes.iter().map(|(_, runs)| runs.iter().map(|run| run.count).sum());
        counts.fold(self.dataset.stored.datatype.size() as u64, u64::saturating_mul)
    }

    fn ranges(&self) -> Result<Vec<Range<u64>>> {
        if self.is_copy && self.dataset.layout() == Layout::Chunked {
            let file = self.dataset.container();
            let chunks = unless_damaged(self.dataset.stored.chunks(file))?;
            return unless_damaged(chunks.iter().map(|chunk| file.range(chunk.address, chunk.length)).collect());
        }
        let mut stride = 1i64;
        let mut axes = Vec::from_iter(self.axes.iter().rev().map(|(folded, runs)| {
            let axis = Axis::new(*folded, &runs[..], stride);
            stride = stride.wrapping_mul(axis.count() as i64);
            axis
        }));
        axes.reverse();
        let most_bytes = self.dataset.container().medium.profile.window_bytes();
        // A fault in the file is left for the read that meets it. A source that fails is not asked twice.
        unless_damaged(self.dataset.with_storage(|stored| ranges_needed(stored, &axes, most_bytes)))
    }
}

/// Ranges that a step needs, and that have not been requested.
struct Planned {
    step: u64,
    /// Without its axes.
    read: Upcoming,
    ranges: Vec<Range<u64>>,
    cost: u64,
}

impl Planned {
    fn medium(&self) -> &Medium {
        &self.read.dataset.container().medium
    }
}

/// Keeps up to a window of requests ahead of work that goes in numbered steps. Dropping it cancels them.
#[derive(Default)]
pub(crate) struct Lookahead {
    /// The first step that has not been planned.
    unplanned: u64,
    planned: VecDeque<Planned>,
    /// With the step and the cost of each.
    requested: VecDeque<(u64, u64, Requests)>,
    requested_bytes: u64,
}

impl Lookahead {
    /// For work of one step. The options are as for [`Lookahead::advance`].
    pub(crate) fn of(mut reads: Vec<Upcoming>, options: &ReadOptions) -> Result<Self> {
        let (mut lookahead, steps) = (Self::default(), 0..u64::from(!reads.is_empty()));
        lookahead.advance(steps, options, |_| Ok(std::mem::take(&mut reads))).map(|()| lookahead)
    }

    /// Notes that the first of `steps` is next, and that the others will follow. `reads_of` is asked once for each step,
    /// in order. The options serve to cancel the waits, and must be those of a step, since 0 of 1 is reported to them.
    pub(crate) fn advance(
        &mut self,
        steps: Range<u64>,
        options: &ReadOptions,
        mut reads_of: impl FnMut(u64) -> Result<Vec<Upcoming>>,
    ) -> Result<()> {
        while let Some(&(_, cost, _)) = self.requested.front().filter(|(step, ..)| *step < steps.start) {
            self.requested_bytes -= cost;
            self.requested.pop_front();
        }
        self.planned.drain(..self.planned.partition_point(|planned| planned.step < steps.start));
        self.unplanned = self.unplanned.max(steps.start);
        // Steps that read nothing must not make one call go through all the others.
        let end = steps.end.min(steps.start.saturating_add(MOST_READS as u64));
        loop {
            // Waiting until half of the steps are used up lets many be planned together.
            let is_due = end == steps.end || self.unplanned <= steps.start.midpoint(end);
            if self.planned.is_empty() && self.unplanned < end && is_due {
                let _watched = Watched::new(options, 1);
                self.plan(end, &mut reads_of)?;
            }
            if !self.request_more(steps.start)? {
                return Ok(());
            }
        }
    }

    fn plan(&mut self, end: u64, reads_of: &mut dyn FnMut(u64) -> Result<Vec<Upcoming>>) -> Result<()> {
        let (mut reads, mut runs, mut bytes) = (Vec::new(), 0, 0);
        while self.unplanned < end && reads.len() < MOST_READS && runs < MOST_RUNS && bytes < MOST_BYTES {
            for read in unless_damaged(reads_of(self.unplanned))? {
                if runs < MOST_RUNS && bytes < MOST_BYTES {
                    (runs, bytes) = (runs + read.runs(), bytes + read.bytes());
                    reads.push((self.unplanned, read));
                }
            }
            self.unplanned += 1;
        }
        let Some((_, first)) = reads.first() else { return Ok(()) };
        let ranges = |(_, read): &(u64, Upcoming)| read.ranges().map_err(|error| read.blame(error));
        let all = first.dataset.container().medium.side_by_side(&reads, ranges)?;
        for ((step, Upcoming { dataset, is_copy, .. }), ranges) in reads.into_iter().zip(all) {
            let (medium, mut start, mut cost) = (&dataset.container().medium, 0, 0);
            for (end, range) in (1..).zip(&ranges) {
                cost = medium.cost_after(ranges[start..end - 1].last(), range).saturating_add(cost);
                if cost >= PART_BYTES || end == ranges.len() {
                    let read = Upcoming { dataset: dataset.clone(), axes: Vec::new(), is_copy };
                    self.planned.push_back(Planned { step, read, ranges: ranges[start..end].to_vec(), cost });
                    (start, cost) = (end, 0);
                }
            }
        }
        Ok(())
    }

    /// Requests planned ranges of one file together, if there is room, and tells whether it got on.
    fn request_more(&mut self, present_step: u64) -> Result<bool> {
        let Some(first) = self.planned.front() else { return Ok(false) };
        let (medium, window) = (first.medium(), first.medium().profile.window_bytes());
        if first.cost > window || medium.is_changing() {
            return Ok(self.planned.pop_front().is_some());
        }
        // A source that makes the caller wait gets few, full batches.
        let room = match medium.profile.overlaps_requests() {
            true => window.saturating_sub(self.requested_bytes).min(GROUP_BYTES.max(first.cost)),
            false if first.step > present_step => 0,
            false => window.saturating_sub(self.requested_bytes),
        };
        let mut bytes = 0u64;
        let fits = |planned: &&Planned| {
            bytes = bytes.saturating_add(planned.cost);
            bytes <= room && std::ptr::eq(planned.medium(), medium)
        };
        let count = self.planned.iter().take_while(fits).count();
        if count == 0 {
            return Ok(false);
        }
        let ranges = self.planned.iter().take(count).flat_map(|planned| planned.ranges.iter().cloned());
        let all = unless_damaged(medium.prefetch(ranges.collect())).map_err(|error| first.read.blame(error))?;
        for Planned { step, ranges, cost, .. } in self.planned.drain(..count) {
            self.requested.push_back((step, cost, all.part(&ranges)));
            self.requested_bytes += cost;
        }
        Ok(true)
    }
}
