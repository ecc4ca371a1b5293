//! Keeps the requests of a long read ahead of the work on their bytes.

use std::collections::VecDeque;
use std::iter::Fuse;
use std::ops::Range;

use super::{Arrived, BATCH_BYTES, GROUP_BYTES, LEAST_RANGE_BYTES, Requests, WINDOW_BYTES};
use crate::error::Result;
use crate::storage::Medium;

/// Takes jobs with the ranges that each needs, and gives each job with its bytes once they are there. It ends after a
/// failure, and dropping it cancels what is in flight.
pub(crate) struct Feed<'a, T, I> {
    medium: &'a Medium,
    jobs: Option<Fuse<I>>,
    /// With the cost of each.
    requested: VecDeque<(T, Requests, u64)>,
    requested_bytes: u64,
}

impl Medium {
    /// About how many bytes it takes to fetch these ranges, with the gaps that are read too.
    pub(crate) fn cost_of(&self, ranges: &[Range<u64>]) -> u64 {
        let before = std::iter::once(None).chain(ranges.iter().map(Some));
        ranges.iter().zip(before).map(|(range, before)| self.cost_after(before, range)).fold(0, u64::saturating_add)
    }

    /// What `range` adds to that.
    pub(crate) fn cost_after(&self, before: Option<&Range<u64>>, range: &Range<u64>) -> u64 {
        let gap = before.and_then(|before| range.start.checked_sub(before.end));
        let gap = gap.filter(|&gap| gap <= self.profile.merge_gap_bytes).unwrap_or(0);
        (range.end - range.start).saturating_add(gap).max(LEAST_RANGE_BYTES)
    }
}

impl<'a, T, I: Iterator<Item = (T, Vec<Range<u64>>)>> Feed<'a, T, I> {
    /// The ranges must lie inside the medium.
    pub(crate) fn new(medium: &'a Medium, jobs: I) -> Self {
        Self { medium, jobs: Some(jobs.fuse()), requested: VecDeque::new(), requested_bytes: 0 }
    }

    fn top_up(&mut self) -> Result<()> {
        // A call on this thread keeps it from handing out jobs, so it is made only when none is left.
        let (group_bytes, low_mark) = match self.medium.profile.overlaps_requests() {
            true => (GROUP_BYTES, WINDOW_BYTES - GROUP_BYTES),
            false => (BATCH_BYTES, 0),
        };
        while self.requested_bytes <= low_mark {
            let (mut group, mut bytes) = (Vec::new(), 0u64);
            while bytes < group_bytes
                && let Some((job, ranges)) = self.jobs.as_mut().and_then(Iterator::next)
            {
                let cost = self.medium.cost_of(&ranges).clamp(LEAST_RANGE_BYTES, WINDOW_BYTES);
                bytes += cost;
                group.push((job, ranges, cost));
            }
            if group.is_empty() {
                break;
            }
            let all = self.medium.request(group.iter().flat_map(|(_, ranges, _)| ranges.iter().cloned()).collect())?;
            self.requested.extend(group.into_iter().map(|(job, ranges, cost)| (job, all.part(&ranges), cost)));
            self.requested_bytes += bytes;
        }
        Ok(())
    }

    fn next_job(&mut self) -> Result<Option<(T, Arrived)>> {
        self.top_up()?;
        let Some((job, requests, cost)) = self.requested.pop_front() else { return Ok(None) };
        self.requested_bytes -= cost;
        let check_later = || self.requested.iter().try_for_each(|(_, later, _)| later.check());
        Ok(Some((job, requests.wait(self.medium, check_later)?)))
    }
}

impl<T, I: Iterator<Item = (T, Vec<Range<u64>>)>> Iterator for Feed<'_, T, I> {
    type Item = Result<(T, Arrived)>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.next_job();
        if next.is_err() {
            self.jobs = None;
            self.requested.clear();
        }
        next.transpose()
    }
}
