//! The metadata of a slow source, as it was fetched.
//!
//! A read that misses fetches its whole page, since neighbours are often wanted next. A batch knows better what it
//! wants, so pages are kept in small parts, and thousands of scattered headers fit where a hundred pages would.

use std::ops::Range;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::{self, ThreadId};

use bytes::Bytes;
use foldhash::HashMap;

use super::memory::{copied, reserve};
use super::mutex::lock;
use super::slow::POLL_TIME;
use super::{BlockCache, Medium, SourceProfile};
use crate::error::{Result, ensure};

const LARGEST_PART: u64 = 4 << 10;

pub(crate) struct PageCache {
    /// By offset.
    parts: BlockCache<u64, Bytes>,
    pub part_bytes: u64,
    page_bytes: u64,
    /// The parts that some thread is fetching.
    claimed: Mutex<HashMap<u64, ThreadId>>,
    released: Condvar,
}

/// Parts that one thread has taken on. Others are woken when it ends, however it does.
struct Claim<'a>(&'a PageCache, Vec<u64>);

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let mut claimed = lock(&self.0.claimed);
        self.1.iter().for_each(|part| _ = claimed.remove(part));
        self.0.released.notify_all();
    }
}

impl PageCache {
    pub(crate) fn new(profile: &SourceProfile) -> Self {
        let page_bytes = profile.page_bytes;
        Self {
            // Each generation holds a page at least, with the overhead of its parts.
            parts: BlockCache::new(profile.cache_bytes.max(page_bytes as usize / 4 * 9)),
            part_bytes: page_bytes.min(LARGEST_PART),
            page_bytes,
            claimed: Mutex::default(),
            released: Condvar::new(),
        }
    }

    /// The offsets of the parts that hold a range.
    pub(crate) fn parts_of(&self, range: &Range<u64>) -> impl Iterator<Item = u64> + use<> {
        (range.start - range.start % self.part_bytes..range.end).step_by(self.part_bytes as usize)
    }

    /// The pages that hold a range.
    pub(crate) fn pages_of(&self, range: &Range<u64>) -> Range<u64> {
        let end = range.end.checked_next_multiple_of(self.page_bytes).unwrap_or(range.end);
        range.start - range.start % self.page_bytes..end
    }

    pub(crate) fn has(&self, part: u64) -> bool {
        self.parts.contains(&part)
    }

    /// As [`PageCache::has`], and the part counts as used.
    pub(crate) fn keep(&self, part: u64) -> bool {
        self.parts.get(&part).is_some()
    }

    /// A missing part with the missing ones on both sides of it, as far as `bounds` reach. They make one request.
    pub(crate) fn missing_around(&self, part: u64, bounds: &Range<u64>) -> Range<u64> {
        let mut run = part..part + self.part_bytes;
        while run.start > bounds.start && !self.has(run.start - self.part_bytes) {
            run.start -= self.part_bytes;
        }
        while run.end < bounds.end && !self.has(run.end) {
            run.end += self.part_bytes;
        }
        run
    }

    /// The bytes of a range that is not empty and ends by `end`, beyond which nothing is fetched. `on_fetch` is called
    /// after each wait for the medium.
    pub(crate) fn read(&self, medium: &Medium, range: &Range<u64>, end: u64, on_fetch: impl Fn()) -> Result<Bytes> {
        let (mut joined, mut fetched) = (Vec::new(), HashMap::default());
        for start in self.parts_of(range) {
            let part = loop {
                if let Some(part) = fetched.remove(&start).or_else(|| self.parts.get(&start)) {
                    break part;
                }
                let pages = self.pages_of(&(start..range.end));
                let [first, last] = [start, range.end - 1 - (range.end - 1) % self.part_bytes]
                    .map(|part| self.missing_around(part, &(pages.start..pages.end.min(end))));
                fetched = self.fetch(medium, self.parts_of(&(first.start..last.end)), end)?;
                on_fetch();
            };
            let within = range.start.saturating_sub(start) as usize..(range.end - start).min(self.part_bytes) as usize;
            ensure!(within.end <= part.len(), Truncated, "the file changed while it was read");
            if within.len() as u64 == range.end - range.start {
                return Ok(part.slice(within));
            }
            let left = range.end - range.start - joined.len() as u64;
            reserve(&mut joined, left)?;
            joined.extend_from_slice(&part[within]);
        }
        Ok(joined.into())
    }

    /// Fetches in one batch those of the sorted `parts` that are neither here nor on their way, and gives them. It also
    /// waits for those on their way, which are still missing afterwards if their thread has failed.
    pub(crate) fn fetch(
        &self,
        medium: &Medium,
        parts: impl Iterator<Item = u64>,
        end: u64,
    ) -> Result<HashMap<u64, Bytes>> {
        // A file that was cut short may have grown since `end` was found.
        let missing = parts.filter(|&part| part < end && !self.has(part));
        // Such a source runs on the thread that misses, and may itself be waiting for another thread that does.
        if !medium.profile.overlaps_requests() {
            return self.load(medium, &Vec::from_iter(missing), end);
        }
        let (mut claim, mut own, mut awaited) = (Claim(self, Vec::new()), Vec::new(), Vec::new());
        let (this_thread, mut claimed) = (thread::current().id(), lock(&self.claimed));
        for part in missing {
            let owner = claimed.entry(part).or_insert_with(|| {
                claim.1.push(part);
                this_thread
            });
            // A caller's function that runs during a wait may read too, and must not wait for its own thread.
            if *owner == this_thread { own.push(part) } else { awaited.push(part) }
        }
        drop(claimed);
        let fetched = self.load(medium, &own, end)?;
        drop(claim);
        let is_awaited = |claimed: &mut HashMap<_, _>| awaited.iter().any(|part| claimed.contains_key(part));
        loop {
            let waited = self.released.wait_timeout_while(lock(&self.claimed), POLL_TIME, is_awaited);
            if !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out() {
                return Ok(fetched);
            }
            medium.keep_waiting()?;
        }
    }

    fn load(&self, medium: &Medium, parts: &[u64], end: u64) -> Result<HashMap<u64, Bytes>> {
        let (mut fetched, clearings) = (HashMap::default(), self.parts.clearings());
        if parts.is_empty() {
            return Ok(fetched);
        }
        let runs = parts.chunk_by(|part, next| next - part == self.part_bytes);
        let ranges = Vec::from_iter(runs.map(|run| run[0]..end.min(run[run.len() - 1] + self.part_bytes)));
        for (range, bytes) in ranges.iter().zip(medium.read_metadata_ranges(&ranges)?) {
            self.split(range.start, &bytes, clearings, |start, part| _ = fetched.insert(start, part))?;
        }
        Ok(fetched)
    }

    /// Keeps the first bytes of the file, which were read to open it.
    pub(crate) fn begin_with(&self, bytes: &[u8]) -> Result<()> {
        self.split(0, bytes, self.parts.clearings(), |_, _| {})
    }

    fn split(&self, offset: u64, bytes: &[u8], clearings: u64, mut each: impl FnMut(u64, Bytes)) -> Result<()> {
        for (part, start) in bytes.chunks(self.part_bytes as usize).zip((offset..).step_by(self.part_bytes as usize)) {
            // A slice would keep the whole request allocated without the cache counting it.
            let part = Bytes::from(copied(part)?);
            self.parts.insert(start, (part.clone(), self.part_bytes as usize), clearings);
            each(start, part);
        }
        Ok(())
    }

    pub(crate) fn remove(&self, range: &Range<u64>) {
        self.parts_of(range).for_each(|part| self.parts.remove(&part));
    }

    pub(crate) fn clear(&self) {
        self.parts.clear();
    }
}
