//! Turns ranges into requests, starts them, and hands out their bytes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::buffers::{Buffer, Spares};
use super::threads::{Queue, Task};
use super::{REQUEST_BYTES, Signal};
use crate::error::{Error, Result, error};
use crate::storage::fetch::LONGEST_REQUEST;
use crate::storage::memory::{reserve, zeroed};
use crate::storage::mutex::lock;
use crate::storage::{Cancellation, Medium, SourceProfile};

/// A few megabytes arrive sooner over many connections, so they are split into this many requests, if not into tiny ones.
const FEWEST_REQUESTS: u64 = 16;
const SHORTEST_SPLIT: u64 = 256 << 10;

/// What the requests to one medium share.
pub(in crate::storage) struct Fetcher {
    pub(super) queue: Arc<Queue>,
    spares: Mutex<Weak<Spares>>,
    /// Requests that were made for later reads, by their start. They do not overlap.
    prefetched: Mutex<BTreeMap<u64, Weak<Claim>>>,
}

/// What the thread that makes a request shares with those that wait for it.
#[derive(Default)]
struct Reply {
    bytes: OnceLock<Buffer>,
    failure: Mutex<Option<Error>>,
    has_come: Signal,
    cancellation: Cancellation,
}

impl Reply {
    /// The first to learn of a failure gets the source's own error, and any other its text.
    fn check(&self) -> Result<()> {
        let Some(failure) = &mut *lock(&self.failure) else { return Ok(()) };
        let text = Error::new(failure.kind(), failure.reason());
        Err(std::mem::replace(failure, text))
    }
}

/// Keeps a request wanted.
struct Claim {
    range: Range<u64>,
    reply: Arc<Reply>,
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.reply.cancellation.cancel();
    }
}

/// Requests that have been made, sorted and disjoint. One that nobody holds any more is cancelled, or its bytes are freed.
#[derive(Default)]
pub(crate) struct Requests(Vec<Arc<Claim>>);

/// Requests that have all been answered. Any thread may take their bytes.
pub(crate) struct Arrived(Requests);

/// What requests are for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// Other requests wait for it, so it goes first. It never uses bytes that were fetched before.
    Metadata,
    Elements,
    /// Elements that later reads will find, for as long as the requests are held.
    Prefetch,
}

impl Fetcher {
    pub(in crate::storage) fn new(profile: &SourceProfile) -> Self {
        Self { queue: Queue::new(profile.requests_in_flight), spares: Mutex::default(), prefetched: Mutex::default() }
    }

    fn spares(&self) -> Arc<Spares> {
        let mut known = lock(&self.spares);
        let spares = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&spares);
        spares
    }

    /// The prefetched requests that overlap `span`. Those that failed are left out, so that they are made again.
    fn prefetched_in(&self, span: &Range<u64>) -> Vec<Arc<Claim>> {
        let prefetched = lock(&self.prefetched);
        let first = prefetched.range(..=span.start).next_back().map_or(span.start, |(&start, _)| start);
        let mut held = Vec::from_iter(prefetched.range(first..span.end).filter_map(|(_, claim)| claim.upgrade()));
        drop(prefetched);
        held.retain(|claim| claim.range.end > span.start && lock(&claim.reply.failure).is_none());
        held
    }

    fn remember(&self, claims: &[Arc<Claim>]) {
        let mut prefetched = lock(&self.prefetched);
        prefetched.retain(|_, claim| claim.strong_count() > 0);
        for claim in claims {
            // Another thread may have dropped the nearest one by now, and an earlier one may overlap too.
            let before = prefetched.range(..claim.range.end).rev().find_map(|(_, before)| before.upgrade());
            if before.is_none_or(|before| before.range.end <= claim.range.start) {
                prefetched.insert(claim.range.start, Arc::downgrade(claim));
            }
        }
    }
}

/// How ranges become requests.
struct Merging {
    gap: u64,
    longest: u64,
    /// Whether a range that is longer than that is split.
    splits: bool,
}

impl Merging {
    fn new(profile: &SourceProfile, gap: u64, sorted: &[Range<u64>]) -> Self {
        if !profile.overlaps_requests() {
            return Self { gap, longest: LONGEST_REQUEST, splits: false };
        }
        let span = sorted.iter().map(|range| range.end).max().unwrap_or(0) - sorted.first().map_or(0, |it| it.start);
        let bytes = sorted.iter().fold(0, |sum: u64, range| sum.saturating_add(range.end - range.start + gap));
        let longest = (bytes.min(span) / FEWEST_REQUESTS).clamp(SHORTEST_SPLIT, REQUEST_BYTES).next_power_of_two();
        Self { gap, longest, splits: true }
    }

    /// Gives the requests for what `held` lacks of `sorted`, and the numbers of those held that are of use. Together they
    /// do not overlap.
    fn requests(&self, sorted: &[Range<u64>], held: &[Range<u64>]) -> Result<(Vec<Range<u64>>, Vec<usize>)> {
        let (mut missing, mut used, mut covered) = (Vec::<Range<u64>>::new(), Vec::new(), 0);
        for range in sorted {
            while covered.max(range.start) < range.end {
                let start = covered.max(range.start);
                let next = held.partition_point(|held| held.end <= start);
                if let Some(held) = held.get(next).filter(|held| held.start <= start) {
                    used.push(next);
                    covered = held.end;
                    continue;
                }
                let length = held.get(next).map_or(range.end, |held| held.start.min(range.end)) - start;
                let end = start + if self.splits { length.div_ceil(length.div_ceil(self.longest)) } else { length };
                reserve(&mut missing, 1)?;
                match missing.last_mut().filter(|last| last.end == covered) {
                    Some(last) if start - last.end <= self.gap && end - last.start <= self.longest => last.end = end,
                    _ => missing.push(start..end),
                }
                covered = end;
            }
        }
        Ok((missing, used))
    }
}

impl Medium {
    /// Starts to read ranges of elements, which must lie inside the medium. If the source allows only the calling
    /// thread, they have been read when this returns.
    pub(super) fn request(&self, ranges: Vec<Range<u64>>) -> Result<Requests> {
        self.request_for(Purpose::Elements, ranges, self.profile.merge_gap_bytes)
    }

    /// As [`Medium::request`], for reads that are still to come. They use these requests while the result is held.
    pub(crate) fn prefetch(&self, ranges: Vec<Range<u64>>) -> Result<Requests> {
        self.request_for(Purpose::Prefetch, ranges, self.profile.merge_gap_bytes)
    }

    /// Whether any of this range has been prefetched.
    pub(crate) fn has_prefetched(&self, range: &Range<u64>) -> bool {
        self.profile.is_slow() && !self.fetcher().prefetched_in(range).is_empty()
    }

    /// As [`Medium::read_metadata`] for each range, with all requests at once.
    pub(crate) fn read_metadata_ranges(&self, ranges: &[Range<u64>]) -> Result<Vec<Vec<u8>>> {
        ranges.iter().try_for_each(|range| self.range(range.start, range.end - range.start).map(drop))?;
        let arrived = self.request_for(Purpose::Metadata, ranges.to_vec(), 0)?.wait(self, || Ok(()))?;
        let copy = |range: &Range<u64>| {
            let mut bytes = zeroed(range.end - range.start)?;
            arrived.copy(range.start, &mut bytes);
            Ok(bytes)
        };
        ranges.iter().map(copy).collect()
    }

    /// Fills buffers by way of requests.
    pub(in crate::storage) fn read_requested(&self, targets: &mut [(u64, &mut [u8])], is_metadata: bool) -> Result<()> {
        let range = |(offset, target): &(u64, &mut [u8])| Some(*offset..offset.checked_add(target.len() as u64)?);
        let ranges = targets.iter().map(range).collect::<Option<_>>();
        let ranges = ranges.ok_or_else(|| std::io::Error::from(std::io::ErrorKind::UnexpectedEof))?;
        let purpose = if is_metadata { Purpose::Metadata } else { Purpose::Elements };
        let arrived = self.request_for(purpose, ranges, 0)?.wait(self, || Ok(()))?;
        targets.iter_mut().for_each(|(offset, target)| arrived.copy(*offset, target));
        Ok(())
    }

    fn request_for(&self, purpose: Purpose, mut ranges: Vec<Range<u64>>, gap: u64) -> Result<Requests> {
        ranges.sort_unstable_by_key(|range| range.start);
        let Some(end) = ranges.iter().map(|range| range.end).max() else { return Ok(Requests::default()) };
        let held = match purpose == Purpose::Metadata || self.is_changing() {
            true => Vec::new(),
            false => self.fetcher().prefetched_in(&(ranges[0].start..end)),
        };
        let held_ranges = Vec::from_iter(held.iter().map(|claim| claim.range.clone()));
        let (missing, used) = Merging::new(&self.profile, gap, &ranges).requests(&ranges, &held_ranges)?;
        let claim = |range| Arc::new(Claim { range, reply: Arc::default() });
        let mut claims = Vec::from_iter(missing.into_iter().map(claim));
        if self.profile.overlaps_requests() {
            self.keep_waiting()?;
            let (fetcher, spares) = (self.fetcher(), self.fetcher().spares());
            let tasks = claims.iter().map(|claim| self.task(claim, Arc::clone(&spares)));
            fetcher.queue.push(tasks.collect(), purpose == Purpose::Metadata);
        } else if !claims.is_empty() {
            self.answer_now(&claims)?;
        }
        if purpose == Purpose::Prefetch {
            self.fetcher().remember(&claims);
        }
        claims.extend(used.into_iter().map(|number| Arc::clone(&held[number])));
        claims.sort_by_key(|claim| claim.range.start);
        Ok(Requests(claims))
    }

    fn task(&self, claim: &Claim, spares: Arc<Spares>) -> Task {
        let (range, reply) = (claim.range.clone(), Arc::clone(&claim.reply));
        let (source, overlay, cancellation) = (Arc::clone(self.source()), self.overlay(), reply.cancellation.clone());
        // This owns the source, and so has let go of it by the time that the caller can close the file.
        let read = move || {
            let mut buffer = Buffer::new(&spares, range.start, range.end - range.start)?;
            let outcome = source.read_cancellable(range.start, buffer.bytes_mut(), &cancellation);
            cancellation.end();
            outcome?;
            overlay.map_or(Ok(()), |overlay| overlay.correct(&mut [(range.start, buffer.bytes_mut())]))?;
            Ok(buffer)
        };
        Box::new(move || {
            if !reply.cancellation.is_cancelled() {
                match catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(error!(Io, "the source panicked"))) {
                    Ok(buffer) => drop(reply.bytes.set(buffer)),
                    Err(error) => *lock(&reply.failure) = Some(error),
                }
                reply.has_come.set();
            }
        })
    }

    fn answer_now(&self, claims: &[Arc<Claim>]) -> Result<()> {
        let spares = self.fetcher().spares();
        let buffer = |claim: &Arc<Claim>| Buffer::new(&spares, claim.range.start, claim.range.end - claim.range.start);
        let mut buffers = claims.iter().map(buffer).collect::<Result<Vec<_>>>()?;
        let targets = claims.iter().zip(&mut buffers).map(|(claim, buffer)| (claim.range.start, buffer.bytes_mut()));
        self.read_ranges(&mut Vec::from_iter(targets))?;
        claims.iter().zip(buffers).for_each(|(claim, buffer)| drop(claim.reply.bytes.set(buffer)));
        Ok(())
    }
}

impl Requests {
    fn numbers_for(&self, range: &Range<u64>) -> Range<usize> {
        let first = self.0.partition_point(|claim| claim.range.end <= range.start);
        first..first + self.0[first..].partition_point(|claim| claim.range.start < range.end)
    }

    /// Those that these ranges need.
    pub(crate) fn part(&self, ranges: &[Range<u64>]) -> Self {
        let mut numbers = Vec::from_iter(ranges.iter().flat_map(|range| self.numbers_for(range)));
        numbers.sort_unstable();
        numbers.dedup();
        Self(numbers.into_iter().map(|number| Arc::clone(&self.0[number])).collect())
    }

    /// Fails if any of them has failed.
    pub(super) fn check(&self) -> Result<()> {
        self.0.iter().try_for_each(|claim| claim.reply.check())
    }

    /// Does not wait for a slow request once another has failed, here or among those that `check_others` looks at.
    pub(super) fn wait(self, medium: &Medium, check_others: impl Fn() -> Result<()>) -> Result<Arrived> {
        for claim in self.0.iter().filter(|claim| claim.reply.bytes.get().is_none()) {
            medium.wait_checking(&claim.reply.has_come, || self.check().and_then(|()| check_others()))?;
            claim.reply.check()?;
        }
        Ok(Arrived(self))
    }
}

impl std::fmt::Debug for Requests {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.0.iter().map(|claim| &claim.range)).finish()
    }
}

impl Arrived {
    /// The bytes of a range that was requested, a part for each request. Elements must also pass [`Medium::check`].
    fn parts(&self, range: &Range<u64>) -> impl ExactSizeIterator<Item = &[u8]> {
        let Range { start, end } = *range;
        self.0.0[self.0.numbers_for(range)].iter().map(move |claim| {
            let (bytes, own) = (claim.reply.bytes.get().expect("it has arrived").bytes(), &claim.range);
            &bytes[start.saturating_sub(own.start) as usize..(end.min(own.end) - own.start) as usize]
        })
    }

    /// The bytes of a range that was requested, unless they came in several requests.
    pub(crate) fn whole(&self, range: &Range<u64>) -> Option<&[u8]> {
        let mut parts = self.parts(range);
        (parts.len() <= 1).then(|| parts.next().unwrap_or_default())
    }

    /// Fills `target` with bytes that were requested.
    pub(crate) fn copy(&self, offset: u64, target: &mut [u8]) {
        let rest = self.parts(&(offset..offset + target.len() as u64)).fold(target, |rest, part| {
            let (own, rest) = rest.split_at_mut(part.len());
            own.copy_from_slice(part);
            rest
        });
        assert!(rest.is_empty(), "bytes that were not requested");
    }
}

#[test]
fn requests_cover_what_is_wanted_once_and_keep_their_bounds() {
    let mut seed = 1u64;
    let mut below = |bound: u64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) % bound
    };
    for _ in 0..2000 {
        let mut wanted = Vec::from_iter((0..below(8)).map(|_| (below(100), below(30))).map(|(at, n)| at..at + n));
        wanted.sort_by_key(|range| range.start);
        let held = Vec::from_iter((0..below(5)).map(|place| 25 * place + below(10)..25 * place + 10 + below(16)));
        let merging = Merging { gap: below(20), longest: 1 + below(40), splits: true };
        let (mut all, used) = merging.requests(&wanted, &held).unwrap();
        assert!(all.iter().all(|request| (1..=merging.longest).contains(&(request.end - request.start))));
        all.extend(used.into_iter().map(|number| held[number].clone()));
        let times = |byte: u64| all.iter().filter(|request| request.contains(&byte)).count();
        assert!((0..130).all(|byte| times(byte) <= 1), "{wanted:?} {all:?}");
        assert!(wanted.iter().cloned().flatten().all(|byte| times(byte) == 1), "{wanted:?} {all:?}");
    }
}
