//! Fetches the metadata of many tasks together, so that a slow source is waited for once for each level of a structure.
//!
//! The tasks are *rehearsed*: their ordinary code runs against the page cache alone, where a miss fails and is noted.
//! All that the tasks missed is fetched in one batch, and they run again, until none misses. A rehearsal only fills
//! caches. The real read follows in its own order, and finds and reports every fault itself.
//!
//! A step must therefore not remember a failure, as a `OnceLock` around `.ok()` would. Nothing in this module's parent
//! does, so steps keep to its functions.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicI64, AtomicU32, Ordering::Relaxed};

use bytes::Bytes;
use foldhash::HashSet;

use super::Container;
use super::listings::Listings;
use crate::error::{Error, ErrorKind, Result, error};
use crate::storage::{Medium, PageCache, SourceProfile};

/// A round stops gathering at this many requests, so that the next levels of the first tasks get their turn.
const ROUND_REQUESTS: usize = 256;
/// The same for tasks that wait, which may all wait for one request.
const ROUND_TASKS: usize = 8192;
/// A long chain in what may never be wanted is not followed to its end.
const MOST_ROUNDS: usize = 32;
/// A round of no more requests than this takes whole pages.
const FEW_REQUESTS: usize = 8;
/// What is fetched before and after a miss. Most structures state their length in their first bytes, and libhdf5 puts
/// small ones together in blocks of 2 KiB.
const MARGINS: [u64; 2] = [2 << 10, 4 << 10];
/// Tasks can read the same bytes any number of times. They may go through this many times what a batch holds.
const WORK_PER_BYTE: u64 = 16;
/// What a task or a read counts as, besides its bytes.
const LEAST_WORK: u64 = 128;
/// After a batch has failed, this many reads go on without one, and four times as many after each further failure.
const READS_AFTER_FAILURE: i64 = 64;

/// What an open file keeps if its source is slow.
pub(super) struct Prefetcher {
    pub pages: PageCache,
    pub listings: Listings,
    /// The bytes that one rehearsal may use or fetch. They stay in one generation of the cache until they are read.
    batch_bytes: u64,
    page_bytes: u64,
    /// The bytes that may still be fetched ahead. Each real read earns the page that it could have cost, so however a
    /// file misleads the rehearsals, they fetch no more than that and three batches.
    credit: AtomicI64,
    failures: AtomicU32,
}

impl Prefetcher {
    /// Metadata that is read until two reads agree cannot be read in batches.
    pub(super) fn suits(profile: &SourceProfile) -> bool {
        !profile.rereads_metadata && (profile.is_slow() || profile.page_bytes > SourceProfile::local().page_bytes)
    }

    pub(super) fn new(profile: &SourceProfile) -> Self {
        let batch_bytes = (profile.cache_bytes as u64 / 8 * 3).min(32 << 20);
        Self {
            pages: PageCache::new(profile),
            listings: Listings::default(),
            batch_bytes,
            page_bytes: profile.page_bytes,
            credit: (2 * batch_bytes as i64).into(),
            failures: 0.into(),
        }
    }

    /// The longest structure that a batch takes.
    pub(super) fn longest(&self) -> u64 {
        self.batch_bytes / 2
    }

    fn earn(&self, length: u64) {
        let (earned, most) = (length.max(self.page_bytes) as i64, 2 * self.batch_bytes as i64);
        _ = self.credit.fetch_update(Relaxed, Relaxed, |credit| (credit < most).then(|| most.min(credit + earned)));
    }

    /// Says whether the batch has arrived.
    fn fetch(&self, medium: &Medium, parts: &BTreeSet<u64>, end: u64) -> bool {
        // The caller's functions run while it waits, and what they read is real.
        let _restore = Restore(REHEARSAL.take());
        self.credit.fetch_sub((parts.len() as u64 * self.pages.part_bytes) as i64, Relaxed);
        let Err(error) = self.pages.fetch(medium, parts.iter().copied(), end) else { return true };
        if error.kind() != ErrorKind::Cancelled {
            let reads = READS_AFTER_FAILURE << (2 * self.failures.fetch_add(1, Relaxed).min(4));
            self.credit.store(-reads * self.page_bytes as i64, Relaxed);
        }
        false
    }
}

struct Rehearsal {
    /// The address of the container. A source may read another file when it is asked for its size.
    file: usize,
    /// The parts that have been used or asked for, and how many there may be.
    parts: HashSet<u64>,
    most_parts: usize,
    work_left: u64,
    /// What this round has missed, and about how many requests that makes.
    wanted: BTreeSet<u64>,
    requests: usize,
    misses: u64,
}

thread_local! {
    static REHEARSAL: RefCell<Option<Rehearsal>> = const { RefCell::new(None) };
}

/// Gives the thread back the rehearsal that it had before, if any, also in a panic.
struct Restore(Option<Rehearsal>);

impl Drop for Restore {
    fn drop(&mut self) {
        REHEARSAL.set(self.0.take());
    }
}

impl Rehearsal {
    fn is_spent(&self) -> bool {
        self.work_left == 0 || self.parts.len() >= self.most_parts
    }

    fn is_round_full(&self) -> bool {
        self.is_spent() || self.requests >= ROUND_REQUESTS
    }

    fn work(&mut self, bytes: u64) {
        self.work_left = self.work_left.saturating_sub(bytes.saturating_add(LEAST_WORK));
    }

    /// Says whether the range is in the cache, and asks for what is not.
    fn touch(&mut self, pages: &PageCache, range: &Range<u64>, gap: u64, end: u64) -> bool {
        let is_known = self.parts.contains(&(range.start - range.start % pages.part_bytes))
            && self.parts.contains(&(range.end - 1 - (range.end - 1) % pages.part_bytes));
        if !is_known && self.parts.len() + ((range.end - range.start) / pages.part_bytes) as usize > self.most_parts {
            self.work_left = 0;
        }
        if self.is_spent() {
            return false;
        }
        let (mut is_here, margins) =
            (true, range.start.saturating_sub(MARGINS[0])..range.end.saturating_add(MARGINS[1]).min(end));
        for part in pages.parts_of(range) {
            if pages.keep(part) {
                self.parts.insert(part);
                continue;
            }
            is_here = false;
            if !self.wanted.contains(&part) && !self.is_round_full() {
                self.want(pages, pages.missing_around(part, &margins), gap);
            }
        }
        self.misses += u64::from(!is_here);
        is_here
    }

    /// Adds missing parts to the round, with the gaps to their neighbours if those are narrow and missing too.
    fn want(&mut self, pages: &PageCache, mut run: Range<u64>, gap: u64) {
        let is_bridged = |between: &Range<u64>| {
            between.end - between.start <= gap && pages.parts_of(between).all(|part| !pages.has(part))
        };
        let before = self.wanted.range(..run.start).next_back().map(|part| part + pages.part_bytes..run.start);
        let after = self.wanted.range(run.end..).next().map(|&part| run.end..part);
        let (before, after) = (before.filter(is_bridged), after.filter(is_bridged));
        self.requests += usize::from(before.is_none() && after.is_none());
        run = before.map_or(run.start, |gap| gap.start)..after.map_or(run.end, |gap| gap.end);
        self.wanted.extend(pages.parts_of(&run));
        self.parts.extend(pages.parts_of(&run));
    }

    /// Gives the parts to fetch.
    fn end_round(&mut self, pages: &PageCache, end: u64) -> BTreeSet<u64> {
        let mut wanted = std::mem::take(&mut self.wanted);
        if std::mem::take(&mut self.requests) <= FEW_REQUESTS {
            let parts = Vec::from_iter(wanted.iter().copied());
            for run in parts.chunk_by(|part, next| next - part == pages.part_bytes) {
                for part in [run[0], run[run.len() - 1]] {
                    let page = pages.pages_of(&(part..part + 1));
                    let around = pages.missing_around(part, &(page.start..page.end.min(end)));
                    if !self.is_spent() {
                        wanted.extend(pages.parts_of(&around));
                        self.parts.extend(pages.parts_of(&around));
                    }
                }
            }
        }
        wanted
    }
}

/// It is an I/O error, so that nothing takes it for damage.
#[cold]
fn not_fetched() -> Error {
    error!(Io, "this metadata is not fetched yet")
}

impl Container {
    /// Whether the source is slow, so that fetching ahead is worth preparing for.
    #[inline]
    pub(crate) fn prefetches(&self) -> bool {
        self.prefetcher.is_some()
    }

    /// Fetches what `step` reads for each of the tasks, or for as many of the first ones as fit in the cache. A step
    /// may add further tasks, which come next. It runs again after a miss, and must not add the same ones twice.
    #[inline]
    pub(crate) fn prefetch<T>(
        &self,
        tasks: impl IntoIterator<Item = T>,
        mut step: impl FnMut(&T, &mut Vec<T>) -> Result<()>,
    ) {
        if let Some(prefetcher) = &self.prefetcher {
            self.rehearse(prefetcher, &mut tasks.into_iter(), &mut step, false);
        }
    }

    /// As [`Container::prefetch`], but only if the first task misses. A loop calls it before each task, with that and
    /// the later ones, and so fetches the next batch when it has used up the last.
    #[inline]
    pub(crate) fn look_ahead<T>(
        &self,
        tasks: impl IntoIterator<Item = T>,
        mut step: impl FnMut(&T, &mut Vec<T>) -> Result<()>,
    ) {
        if let Some(prefetcher) = &self.prefetcher {
            self.rehearse(prefetcher, &mut tasks.into_iter(), &mut step, true);
        }
    }

    fn rehearse<T>(
        &self,
        prefetcher: &Prefetcher,
        tasks: &mut dyn Iterator<Item = T>,
        step: Step<'_, T>,
        is_lazy: bool,
    ) {
        let mut pending = Vec::new();
        // Within a step of another rehearsal, the misses join its round.
        if self.is_rehearsing() {
            return self.round(&mut pending, tasks, step, is_lazy);
        }
        let Prefetcher { pages, batch_bytes, credit, .. } = prefetcher;
        if credit.load(Relaxed) <= 0 || self.medium.is_changing() {
            return;
        }
        let most_parts = (batch_bytes / pages.part_bytes) as usize;
        let _restore = Restore(REHEARSAL.replace(Some(Rehearsal {
            file: std::ptr::from_ref(self).addr(),
            parts: HashSet::default(),
            most_parts,
            work_left: WORK_PER_BYTE * batch_bytes,
            wanted: BTreeSet::new(),
            requests: 0,
            misses: 0,
        })));
        let (end, mut fetched) = (self.stable_end(), 0);
        for round in 0..MOST_ROUNDS {
            self.round(&mut pending, tasks, step, is_lazy && round == 0);
            let wanted = self.rehearsal(|rehearsal| rehearsal.end_round(pages, end)).unwrap_or_default();
            if wanted.is_empty() || !prefetcher.fetch(&self.medium, &wanted, end) {
                return;
            }
            self.changes.count_load();
            // Other threads may push out of the cache what was fetched, so that it is asked for again.
            fetched += wanted.len();
            if fetched >= most_parts {
                return;
            }
        }
    }

    /// Runs the `pending` tasks, whose first is the last, and then `later` ones. Those that miss stay pending.
    fn round<T>(&self, pending: &mut Vec<T>, later: &mut dyn Iterator<Item = T>, step: Step<'_, T>, is_lazy: bool) {
        let (mut waiting, mut added) = (Vec::new(), Vec::new());
        while waiting.len() < ROUND_TASKS
            && let Some(misses) = self.rehearsal(|now| (!now.is_round_full()).then_some(now.misses)).flatten()
            && let Some(task) = pending.pop().or_else(|| later.next())
        {
            _ = step(&task, &mut added);
            let has_missed = self.rehearsal(|now| {
                now.work(LEAST_WORK * added.len() as u64);
                now.misses > misses
            });
            if has_missed == Some(true) {
                waiting.push(task);
            } else if is_lazy && waiting.is_empty() {
                return;
            }
            pending.extend(added.drain(..).rev());
        }
        pending.extend(waiting.into_iter().rev());
    }

    fn rehearsal<R>(&self, work: impl FnOnce(&mut Rehearsal) -> R) -> Option<R> {
        let file = std::ptr::from_ref(self).addr();
        REHEARSAL.with_borrow_mut(|rehearsal| rehearsal.as_mut().filter(|rehearsal| rehearsal.file == file).map(work))
    }

    #[inline]
    pub(super) fn is_rehearsing(&self) -> bool {
        self.prefetches() && self.rehearsal(|_| ()).is_some()
    }

    /// Fails in a rehearsal, before a read that no batch could serve.
    pub(super) fn leave_rehearsal(&self) -> Result<()> {
        if self.is_rehearsing() { Err(not_fetched()) } else { Ok(()) }
    }

    /// Counts a structure that a rehearsal takes from a cache other than that of the pages.
    #[inline]
    pub(super) fn count_work(&self, length: u64) -> Result<()> {
        let work = |rehearsal: &mut Rehearsal| {
            // A search looks at only a little of a large one.
            rehearsal.work(length.min(4 << 10));
            rehearsal.work_left == 0
        };
        if self.prefetches() && self.rehearsal(work) == Some(true) { Err(not_fetched()) } else { Ok(()) }
    }

    /// In a step: asks for bytes that the real read will need, without reading them.
    pub(super) fn expect(&self, address: u64, length: u64) -> Result<()> {
        let range = self.range(address, length)?;
        match &self.prefetcher {
            Some(prefetcher) if (1..=prefetcher.longest()).contains(&length) && range.end <= self.stable_end() => {
                self.touch(prefetcher, &range).map_or(Ok(()), |is_here| is_here.then_some(()).ok_or_else(not_fetched))
            }
            _ => Ok(()),
        }
    }

    /// In a rehearsal, says whether the range is in the cache.
    fn touch(&self, prefetcher: &Prefetcher, range: &Range<u64>) -> Option<bool> {
        let gap = self.medium.profile.merge_gap_bytes.min(prefetcher.page_bytes);
        self.rehearsal(|rehearsal| {
            rehearsal.work(range.end - range.start);
            rehearsal.touch(&prefetcher.pages, range, gap, self.stable_end())
        })
    }

    /// Reads a range that may be cached from a slow source.
    pub(super) fn read_pages(&self, prefetcher: &Prefetcher, range: &Range<u64>) -> Result<Bytes> {
        match self.touch(prefetcher, range) {
            None => prefetcher.earn(range.end - range.start),
            Some(true) => {}
            Some(false) => return Err(not_fetched()),
        }
        prefetcher.pages.read(&self.medium, range, self.stable_end().max(range.end), || self.changes.count_load())
    }
}

type Step<'a, T> = &'a mut dyn FnMut(&T, &mut Vec<T>) -> Result<()>;
