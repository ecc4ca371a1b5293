//! The space of chunks that earlier commits have replaced, which later ones use again.
//!
//! Only the undo record lists it. libhdf5 does not know of it, and so never uses it.

use std::ops::Range;

use crate::format::Edit;
use crate::format::change::{MovedChunk, UndoRecord};

/// Less than this is not worth listing.
pub(in crate::writer) const SMALLEST_BYTES: u64 = 1024;
/// How many ranges a writer remembers, and how many of those it passes on to the next. The largest are kept.
const MOST_RANGES: usize = 4096;
const MOST_RECORDED: usize = 16;
/// What goes into free space waits in memory until the commit has announced it to open files.
const MOST_PENDING_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub(in crate::writer) struct FreeSpace {
    ranges: Vec<Range<u64>>,
    /// What the running commit frees. It is in use until that is made.
    released: Vec<Range<u64>>,
    moved: Vec<MovedChunk>,
    pub(super) writes: Vec<Edit>,
    pending_bytes: u64,
}

impl FreeSpace {
    pub(super) fn new(ranges: Vec<Range<u64>>) -> Self {
        Self { ranges, ..Self::default() }
    }

    /// Takes the range that fits `bytes` best, and has the commit write them there. With `is_sparing`, a much larger
    /// range is left for a chunk that needs it.
    pub(in crate::writer) fn place(&mut self, bytes: &[u8], is_sparing: bool) -> Option<u64> {
        let length = bytes.len() as u64;
        let most = if is_sparing { length + length / 4 } else { u64::MAX };
        let fits = |range: &&mut Range<u64>| (length..=most).contains(&(range.end - range.start));
        let range = self.ranges.iter_mut().filter(fits).min_by_key(|range| range.end - range.start)?;
        self.pending_bytes = Some(self.pending_bytes + length).filter(|&bytes| bytes <= MOST_PENDING_BYTES)?;
        range.start += length;
        self.writes.push(Edit { address: range.start - length, bytes: bytes.to_vec() });
        Some(range.start - length)
    }

    /// Frees a chunk. If it has only gained rows, `moved` tells open files where to find it.
    pub(in crate::writer) fn release(&mut self, address: u64, length: u64, moved: Option<MovedChunk>) {
        if length >= SMALLEST_BYTES {
            self.released.push(address..address + length);
            self.moved.extend(moved);
        }
    }

    /// What the running commit frees, and the free space that it writes to.
    pub(super) fn touched(&self) -> impl Iterator<Item = Range<u64>> {
        self.released.iter().cloned().chain(self.writes.iter().map(Edit::range))
    }

    /// Tells the record what the commit overwrites and frees. From now on, this is the free space after the commit.
    pub(super) fn describe(&mut self, record: &mut UndoRecord) {
        record.lost.extend(self.writes.iter().map(Edit::range));
        record.moved = std::mem::take(&mut self.moved);
        self.ranges.append(&mut self.released);
        self.ranges.retain(|range| !range.is_empty());
        self.ranges.sort_by_key(|range| range.start);
        self.ranges.dedup_by(|next, joined| {
            let is_joined = next.start <= joined.end;
            joined.end = if is_joined { joined.end.max(next.end) } else { joined.end };
            is_joined
        });
        self.ranges.sort_by_key(|range| std::cmp::Reverse(range.end - range.start));
        self.ranges.truncate(MOST_RANGES);
        let worthwhile = self.ranges.iter().take_while(|range| range.end - range.start >= SMALLEST_BYTES);
        record.free = worthwhile.take(MOST_RECORDED).cloned().collect();
    }

    /// Forgets the commit that has just ended.
    pub(super) fn start_over(&mut self) {
        *self = Self::new(std::mem::take(&mut self.ranges));
    }
}
