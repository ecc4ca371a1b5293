//! Reads many ranges with few requests.

use std::ops::Range;

use super::Medium;
use super::memory::Scratch;
use super::slow::Arrived;
use crate::error::{Result, error};

/// Merging stops at this length, so that a slow source has several requests to run at once.
pub(super) const LONGEST_REQUEST: u64 = 4 << 20;

/// The bytes of a set of ranges. It keeps its buffer for the next set.
#[derive(Default)]
pub(crate) struct Fetched {
    /// The merged ranges, sorted and disjoint, each with its offset in `buffer`.
    requests: Vec<(Range<u64>, usize)>,
    buffer: Scratch,
}

impl Fetched {
    /// Reads `wanted`, which must lie inside the medium, and leaves it sorted.
    pub(crate) fn load(&mut self, medium: &Medium, wanted: &mut [Range<u64>]) -> Result<()> {
        self.fill(wanted, medium.profile.merge_gap_bytes, |targets| medium.read_ranges(targets))
    }

    /// Joins the parts of those `wanted` that arrived in several requests.
    pub(crate) fn join(&mut self, arrived: &Arrived, wanted: impl Iterator<Item = Range<u64>>) -> Result<()> {
        self.fill(&mut Vec::from_iter(wanted.filter(|range| arrived.whole(range).is_none())), 0, |targets| {
            targets.iter_mut().for_each(|(offset, target)| arrived.copy(*offset, target));
            Ok(())
        })
    }

    fn fill(
        &mut self,
        wanted: &mut [Range<u64>],
        gap: u64,
        read: impl FnOnce(&mut [(u64, &mut [u8])]) -> Result<()>,
    ) -> Result<()> {
        wanted.sort_unstable_by_key(|range| range.start);
        self.requests.clear();
        for range in wanted.iter() {
            match self.requests.last_mut() {
                Some((last, _)) if range.start < last.end => last.end = last.end.max(range.end),
                Some((last, _)) if range.start - last.end <= gap && range.end - last.start <= LONGEST_REQUEST => {
                    last.end = range.end;
                }
                _ => self.requests.push((range.clone(), 0)),
            }
        }

        let mut total = 0u64;
        for (range, place) in &mut self.requests {
            // A range gets the same alignment in the buffer as in the file, which keeps its elements aligned. On some
            // processors a large copy is also up to twice as fast if both sides have the same offset within a page.
            let alignment = if range.end - range.start >= 64 << 10 { 4096 } else { 16 };
            total += range.start.wrapping_sub(total) % alignment;
            *place = total as usize;
            total += range.end - range.start;
        }
        let total = usize::try_from(total).map_err(|_| error!(TooLarge, "{total} bytes do not fit in memory"))?;

        let (mut rest, mut used) = (self.buffer.take(total)?, 0);
        let mut targets = Vec::with_capacity(self.requests.len());
        for (range, place) in &self.requests {
            let target;
            (target, rest) = rest[place - used..].split_at_mut((range.end - range.start) as usize);
            used = place + target.len();
            targets.push((range.start, target));
        }
        if targets.is_empty() { Ok(()) } else { read(&mut targets) }
    }

    /// The bytes of one of the ranges that were loaded last.
    pub(crate) fn get(&self, medium: &Medium, range: &Range<u64>) -> Result<&[u8]> {
        medium.check(range)?;
        let (request, place) = &self.requests[self.requests.partition_point(|(r, _)| r.start <= range.start) - 1];
        Ok(&self.buffer.bytes()[place + (range.start - request.start) as usize..][..(range.end - range.start) as usize])
    }

    pub(crate) fn capacity(&self) -> usize {
        self.buffer.capacity()
    }
}
