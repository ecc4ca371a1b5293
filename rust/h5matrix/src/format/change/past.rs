//! What the commits since some state of a file have overwritten of it, gathered from their undo records.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{MovedChunk, UndoRecord};
use crate::error::{Error, Result, ensure, error};
use crate::format::Edit;

/// The most memory that an open file spends on this, beyond what it needed when it was opened.
const MOST_BYTES: u64 = 64 << 20;
/// About what an entry takes in one of the maps.
const ENTRY_BYTES: u64 = 96;

pub(in crate::format) fn overwritten() -> Error {
    error!(
        Stale,
        "a commit has overwritten these elements since the file was opened; refresh the file and open the object again"
    )
}

/// Undo records hold addresses, and this holds offsets.
#[derive(Default)]
pub(super) struct Past {
    base: u64,
    /// Where the file ended in that state. What happens beyond does not concern it, so a log may grow for ever.
    end: u64,
    /// Disjoint, by their start.
    old_bytes: BTreeMap<u64, Edit>,
    old_byte_count: u64,
    /// The ends of disjoint ranges, by their start.
    lost: BTreeMap<u64, u64>,
    /// Chunks by where they were, and the same by where they are now.
    moved: BTreeMap<u64, MovedChunk>,
    origins: BTreeMap<u64, u64>,
    allowance: u64,
    is_given_up: bool,
}

impl Past {
    pub(super) fn new(base: u64, end: u64) -> Self {
        Self { base, end, allowance: u64::MAX, ..Self::default() }
    }

    fn size(&self) -> u64 {
        self.old_byte_count + ENTRY_BYTES * (self.old_bytes.len() + self.lost.len() + 2 * self.moved.len()) as u64
    }

    /// Bounds what is added from now on.
    pub(super) fn limit(&mut self) {
        self.allowance = self.size() + MOST_BYTES;
    }

    /// Takes the state that ends at `end` for the one to show. What is lost stays so, since caches may still lead there.
    pub(super) fn move_on_to(&mut self, end: u64) {
        let Self { base, allowance, is_given_up, .. } = *self;
        *self = Self { lost: std::mem::take(&mut self.lost), allowance, is_given_up, ..Self::new(base, end) };
    }

    /// Records must be added in the order of their commits.
    pub(super) fn add(&mut self, record: UndoRecord) {
        if self.is_given_up {
            return;
        }
        record.old_bytes.iter().for_each(|edit| self.keep(edit.address, &edit.bytes));
        record.moved.into_iter().for_each(|chunk| self.follow(chunk));
        record.lost.into_iter().for_each(|range| self.lose(range));
        if self.size() > self.allowance {
            *self = Self { is_given_up: true, ..Self::default() };
        }
    }

    fn offset(&self, address: u64) -> u64 {
        self.base.saturating_add(address)
    }

    /// Keeps those of the bytes for which it has no older ones.
    pub(super) fn keep(&mut self, address: u64, bytes: &[u8]) {
        let start = self.offset(address);
        let (mut at, end) = (start, start.saturating_add(bytes.len() as u64).min(self.end));
        while at < end {
            let covered = self.old_bytes.range(..=at).next_back().map_or(0, |(_, older)| older.range().end);
            if covered > at {
                at = covered;
                continue;
            }
            let stop = self.old_bytes.range(at..end).next().map_or(end, |(&next, _)| next);
            let bytes = bytes[(at - start) as usize..(stop - start) as usize].to_vec();
            self.old_bytes.insert(at, Edit { address: at, bytes });
            (self.old_byte_count, at) = (self.old_byte_count + (stop - at), stop);
        }
    }

    fn follow(&mut self, chunk: MovedChunk) {
        let (from, to) = (self.offset(chunk.from), self.offset(chunk.address));
        // In space that has been used again lies another chunk than the one which this state had there.
        let is_original = from < self.end && !self.is_lost(&(from..from + 1)) && !self.moved.contains_key(&from);
        if let Some(origin) = self.origins.remove(&from).or(is_original.then_some(from)) {
            self.origins.insert(to, origin);
            self.moved.insert(origin, MovedChunk { from: origin, address: to, ..chunk });
        }
    }

    /// `addresses` are overwritten, and their old bytes are not known.
    pub(super) fn lose(&mut self, addresses: Range<u64>) {
        let (mut start, end) = (self.offset(addresses.start), self.offset(addresses.end));
        while let Some((&at, origin)) = self.origins.range(..end).next_back()
            && self.moved.get(origin).is_none_or(|chunk| at.saturating_add(chunk.length) > start)
        {
            self.moved.remove(origin);
            self.origins.remove(&at);
        }
        let mut end = end.min(self.end);
        if start >= end {
            return;
        }
        while let Some((&other, &other_end)) = self.lost.range(..=end).next_back()
            && other_end >= start
        {
            (start, end) = (start.min(other), end.max(other_end));
            self.lost.remove(&other);
        }
        self.lost.insert(start, end);
    }

    pub(super) fn is_lost(&self, range: &Range<u64>) -> bool {
        !range.is_empty() && self.lost.range(..range.end).next_back().is_some_and(|(_, &end)| end > range.start)
    }

    /// Where the chunk is now that was at `offset`.
    pub(super) fn moved_chunk(&self, offset: u64) -> Option<MovedChunk> {
        self.moved.get(&offset).copied()
    }

    /// Puts the old bytes into `bytes`, which were read at `offset`.
    pub(super) fn lay_over(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        ensure!(
            !self.is_given_up,
            Stale,
            "commits have overwritten too much of the file since it was opened; refresh it and open the object again"
        );
        let before_end = self.old_bytes.range(..offset + bytes.len() as u64).rev().map(|(_, edit)| edit);
        before_end.take_while(|edit| edit.range().end > offset).for_each(|edit| edit.apply_to(offset, bytes));
        Ok(())
    }

    /// Fails if bytes in this range are lost.
    pub(super) fn check(&self, range: &Range<u64>) -> Result<()> {
        if self.is_given_up || self.is_lost(range) { Err(overwritten()) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;

    fn overwriting(address: u64, bytes: Vec<u8>) -> UndoRecord {
        UndoRecord { old_bytes: vec![Edit { address, bytes }], ..UndoRecord::default() }
    }

    fn moving(from: u64, address: u64) -> UndoRecord {
        UndoRecord { moved: vec![MovedChunk { from, address, length: 10, skipped: 0 }], ..UndoRecord::default() }
    }

    #[test]
    fn the_oldest_bytes_win_and_none_beyond_the_end_are_kept() {
        let mut past = Past::new(2, 10);
        for (address, bytes) in [(2, vec![1; 2]), (5, vec![2]), (1, vec![3; 20]), (u64::MAX, vec![4; 3])] {
            past.add(overwriting(address, bytes));
        }
        let mut bytes = [0; 11];
        past.lay_over(1, &mut bytes).unwrap();
        assert_eq!((bytes, past.old_byte_count), ([0, 0, 3, 1, 1, 3, 2, 3, 3, 0, 0], 7));
    }

    #[test]
    fn a_chunk_is_followed_until_its_new_place_is_lost_and_no_other_is_taken_for_it() {
        let mut past = Past::new(0, 100);
        past.add(moving(10, 200));
        past.add(moving(200, 300));
        [10..30, 200..210, 290..300, 25..40].into_iter().for_each(|range| past.lose(range));
        past.add(moving(10, 400));
        past.add(moving(20, 500));
        assert_eq!([10, 20].map(|from| past.moved_chunk(from).map(|chunk| chunk.address)), [Some(300), None]);
        assert_eq!([0..10, 9..11, 39..50, 40..50].map(|range| past.is_lost(&range)), [false, true, true, false]);
        past.lose(309..310);
        assert!(past.moved.is_empty() && past.origins.is_empty() && past.lost.len() == 1);
    }

    #[test]
    fn beyond_its_allowance_it_frees_its_memory_and_every_read_is_stale() {
        let mut past = Past { allowance: 1000, ..Past::new(0, 10_000) };
        past.add(overwriting(0, vec![1; 500]));
        past.lay_over(9000, &mut [0]).unwrap();
        past.add(overwriting(500, vec![1; 500]));
        assert_eq!((past.size(), past.lay_over(9000, &mut [0]).unwrap_err().kind()), (0, ErrorKind::Stale));
    }
}
