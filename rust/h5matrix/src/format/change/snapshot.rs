//! Keeps an open file in the state in which it was opened, while commits change it.
//!
//! A commit makes the file longer and raises the stated end before it overwrites anything, and leaves the file longer
//! than it found it. So bytes are as they were if the file still has its known end *after* they have been read. If it
//! has not, the undo records lead back from the present end to the known one, and give the old bytes.

use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::past::{Past, overwritten};
use super::unfinished::{Start, Unfinished};
use super::{Journal, NOTICE, UndoRecord, unless_cut};
use crate::error::{Result, bail};
use crate::format::superblock::Superblock;
use crate::storage::memory::reserve;
use crate::storage::mutex::lock;
use crate::storage::{Medium, Overlay};

/// A source that always takes longer than this to show whether it has changed is asked for only a share of the time.
const SLOW_ANSWER: Duration = Duration::from_millis(1);
const SLOW_SHARE: u64 = 100;
/// How often the end is looked for while commits keep moving it.
const MOST_LOOKS: u32 = 1000;
/// A source may be too slow ever to see the end stand still. After this many looks, weaker signs suffice.
const STRICT_LOOKS: u32 = 4;

pub(in crate::format) struct Snapshot {
    file: Stored,
    pub state: Arc<State>,
    /// The times below are in nanoseconds since this.
    opened: Instant,
    /// Until this time, no commit that is not known yet overwrites anything.
    quiet_until: AtomicU64,
    /// The shortest time that it took to see whether the file has changed.
    quickest_answer: AtomicU64,
}

/// One state of a file. It does not keep the file open, and a later snapshot of the same file can take it up.
pub(crate) struct State {
    /// The offset at which the file ended.
    end: u64,
    unfinished: Option<Unfinished>,
    past: Mutex<Past>,
    /// Whether `past` may hold anything. Reads of a file that has not changed take no lock.
    has_past: AtomicBool,
    /// The offset at which the last commit ends that `past` takes account of.
    known_end: AtomicU64,
    /// Whether another program has changed the file, so that a later state is shown.
    is_left: AtomicBool,
}

/// The file as it is at each moment.
struct Stored {
    medium: Medium,
    superblock: Superblock,
}

impl Snapshot {
    /// Makes `medium` and `superblock` show the `earlier` state or else the last commit that is made, now and later.
    /// Gives `None` if they need no help with that, or if it cannot be done.
    pub(in crate::format) fn take(
        medium: &mut Medium,
        superblock: &mut Superblock,
        earlier: Option<Arc<State>>,
    ) -> Result<Option<Arc<Self>>> {
        // No commit is made to a marked file, and a source of unknown length is not read beyond its stated end.
        if superblock.mark().is_some() || !medium.knows_length() {
            return Ok(None);
        }
        let (opened, file) = (Instant::now(), Stored { medium: medium.uncorrected(), superblock: superblock.clone() });
        earlier.iter().try_for_each(|state| state.catch_up(&file))?;
        let state = match earlier.filter(|state| !state.is_left.load(SeqCst)) {
            Some(earlier) => earlier,
            None => State::new(file.start()?, superblock.base).into(),
        };
        let is_fixed = medium.is_fixed();
        if is_fixed && state.past().is_none() {
            return Ok(None);
        }
        superblock.end = state.end;
        let (quiet_until, taken) = (if is_fixed { u64::MAX } else { 0 }.into(), nanoseconds(opened.elapsed()));
        let snapshot = Arc::new(Self { file, state, opened, quiet_until, quickest_answer: taken.into() });
        medium.set_overlay(snapshot.clone());
        Ok(Some(snapshot))
    }

    /// Ensures that the state takes account of every commit that had overwritten anything when this was called.
    fn watch(&self) -> Result<()> {
        let now = nanoseconds(self.opened.elapsed());
        if now < self.quiet_until.load(SeqCst) {
            return Ok(());
        }
        if self.file.medium.measure()? == self.state.known_end.load(SeqCst) {
            self.quiet_until.fetch_max(now + nanoseconds(NOTICE), SeqCst);
        } else {
            // The bytes beyond the end may be a commit that is about to overwrite, so no time is known to be quiet.
            self.state.catch_up(&self.file)?;
        }
        if !self.file.medium.is_local() {
            let taken = nanoseconds(self.opened.elapsed()) - now;
            let quickest = self.quickest_answer.fetch_min(taken, Relaxed).min(taken);
            if quickest > nanoseconds(SLOW_ANSWER) {
                self.quiet_until.fetch_max(now + SLOW_SHARE * quickest, SeqCst);
            }
        }
        Ok(())
    }

    /// The bytes and the filter mask that the chunk which was at `offset` has now.
    pub(in crate::format) fn read_moved_chunk(&self, offset: u64) -> Result<(Vec<u8>, u32)> {
        let place = || lock(&self.state.past).moved_chunk(offset).ok_or_else(overwritten);
        loop {
            let chunk = place()?;
            let bytes = self.file.medium.read_vec(chunk.address, chunk.length)?;
            self.watch()?;
            if place()?.address == chunk.address {
                return Ok((bytes, chunk.skipped));
            }
        }
    }
}

impl Overlay for Snapshot {
    fn correct(&self, ranges: &mut [(u64, &mut [u8])]) -> Result<()> {
        if let Some(unfinished) = &self.state.unfinished {
            for (offset, bytes) in &mut *ranges {
                let lost = unfinished.correct(&self.file.medium, *offset, bytes)?;
                lost.into_iter().for_each(|addresses| self.state.past_to_change().lose(addresses));
            }
        }
        self.watch()?;
        let Some(past) = self.state.past() else { return Ok(()) };
        ranges.iter_mut().try_for_each(|(offset, bytes)| past.lay_over(*offset, bytes))
    }

    fn check(&self, range: &Range<u64>) -> Result<()> {
        self.state.past().map_or(Ok(()), |past| past.check(range))
    }
}

impl State {
    fn new(Start { end, known_end, past, unfinished }: Start, base: u64) -> Self {
        let (has_past, mut past) = (past.is_some().into(), past.unwrap_or_else(|| Past::new(base, end)));
        past.limit();
        Self { end, unfinished, past: past.into(), has_past, known_end: known_end.into(), is_left: false.into() }
    }

    #[cold]
    fn catch_up(&self, file: &Stored) -> Result<()> {
        if !unless_cut(file.has_commits_after(self.known_end.load(SeqCst)))? {
            return Ok(());
        }
        let mut past = self.past_to_change();
        let (base, known_end) = (file.superblock.base, self.known_end.load(SeqCst));
        let (stated, journal) = file.find_end()?;
        // The records are read a second time to add them, so that they are never all in memory.
        let (mut end, mut ends) = (journal.map_or(stated, |journal| base + journal.end), Vec::new());
        while end > known_end
            && let Some(record) = file.record_before(end)?
        {
            reserve(&mut ends, 1)?;
            ends.push(std::mem::replace(&mut end, base + record.previous_end));
        }
        if end != known_end {
            // Another program has changed the file. Old bytes would not fit into the structures as it has left them.
            past.move_on_to(end);
            self.is_left.store(true, SeqCst);
            self.known_end.store(end, SeqCst);
        }
        for end in ends.into_iter().rev() {
            past.add(file.record_before(end)?.unwrap_or_default());
            self.known_end.store(end, SeqCst);
        }
        Ok(())
    }

    fn past_to_change(&self) -> MutexGuard<'_, Past> {
        self.has_past.store(true, SeqCst);
        lock(&self.past)
    }

    fn past(&self) -> Option<MutexGuard<'_, Past>> {
        self.has_past.load(SeqCst).then(|| lock(&self.past))
    }
}

impl Stored {
    /// The last commit that is made, just after the superblock has been read.
    fn start(&self) -> Result<Start> {
        // While a commit runs, the file is longer than it states. So the length counts both before and after.
        let (medium, &Superblock { base, end, .. }) = (&self.medium, &self.superblock);
        if medium.length() == end && medium.measure()? == end {
            return Ok(Start::settled(end));
        }
        match self.find_end()? {
            (_, Some(journal)) => Start::during(journal, medium, base),
            (end, None) => Ok(Start::settled(end)),
        }
    }

    /// Whether the file has changed since the commit that ends at `end`, which may itself still be running.
    fn has_commits_after(&self, end: u64) -> Result<bool> {
        let stated = self.superblock.present_end(&self.medium)?;
        Ok(stated != end && unless_cut(Journal::peek(&self.medium, stated))? != Some(end - self.superblock.base))
    }

    /// The stated end, and the journal there if a commit is unfinished.
    fn find_end(&self) -> Result<(u64, Option<Journal>)> {
        let (mut end, mut confirmations) = (self.superblock.present_end(&self.medium)?, 0);
        for look in 0..MOST_LOOKS {
            self.medium.measure()?;
            let journal = unless_cut(Journal::read(&self.medium, &Superblock { end, ..self.superblock.clone() }))?;
            if journal.is_some() || look >= STRICT_LOOKS && self.seems_settled(end)? {
                return Ok((end, journal));
            }
            // The end may have been that of a scaffold which is cut off by now, and the next one may end there too.
            let before = std::mem::replace(&mut end, self.superblock.present_end(&self.medium)?);
            confirmations = if end == before { confirmations + 1 } else { 0 };
            if confirmations == 2 {
                return Ok((end, None));
            }
        }
        bail!(Stale, "the file changes faster than its end can be read; refresh it, or open it again")
    }

    /// A scaffold does not end in an undo record, and no commit is made to a marked file.
    fn seems_settled(&self, end: u64) -> Result<bool> {
        Ok(self.record_before(end)?.is_some()
            || self.superblock.read_again(&self.medium).is_ok_and(|now| now.mark().is_some()))
    }

    fn record_before(&self, end: u64) -> Result<Option<UndoRecord>> {
        unless_cut(UndoRecord::read(&self.medium, self.superblock.base, end - self.superblock.base))
    }
}

fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos() as u64
}
