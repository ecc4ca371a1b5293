//! Reads from a slow source. The calling thread keeps requests in flight, and hands out pieces whose bytes have arrived.
//! So the threads of the pool neither call the source nor wait for it.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{ReadOptions, Reading};
use crate::error::Result;
use crate::pipeline::parallel::{in_order, thread_count};
use crate::storage::slow::{BATCH_BYTES, Feed, Watch};

/// The stored bytes that a thread takes on at once.
const TASK_BYTES: u64 = 2 << 20;
/// Even a small read has this many tasks for each thread, if it has the pieces.
const TASKS_PER_THREAD: u64 = 8;

/// Reports the progress of a read, and repeats the last report while the thread waits, so that it can be cancelled then.
pub(crate) struct Watched {
    options: ReadOptions,
    done: Rc<Cell<u64>>,
    total: u64,
    _watch: Option<Watch>,
}

impl Watched {
    pub(crate) fn new(options: &ReadOptions, total: u64) -> Self {
        let done = Rc::new(Cell::new(0));
        let (repeating, last) = (options.clone(), Rc::clone(&done));
        // A part of a read that reports nothing leaves the watch of the whole in place.
        let watch = options.reports_progress().then(|| Watch::new(move || repeating.report(last.get(), total)));
        Self { options: options.clone(), done, total, _watch: watch }
    }

    pub(super) fn report(&self, done: u64) -> Result<()> {
        self.done.set(done);
        self.options.report(done, self.total)
    }
}

impl Reading<'_> {
    /// Runs all pieces, at most `longest_claim` in one task. `poll` gets the count of those done.
    pub(super) fn run_fed(&self, threads: usize, longest_claim: u64, poll: &dyn Fn(u64) -> Result<()>) -> Result<()> {
        let medium = self.stored.medium;
        let shared = self.plan.piece_count() / TASKS_PER_THREAD / thread_count(threads) as u64;
        let (is_stopped, mut failure) = (&AtomicBool::new(false), None);
        poll(0)?;
        let arrivals = Feed::new(medium, self.tasks(shared.min(longest_claim).max(1))).map_while(|arrival| {
            is_stopped.fetch_or(arrival.is_err(), Relaxed);
            arrival.map_err(|error| failure = Some(error)).ok()
        });
        let tasks = arrivals.map(|((pieces, bytes), arrived)| {
            (bytes, move || {
                let mut wanted = pieces.clone().take_while(|_| !is_stopped.load(Relaxed));
                self.work(&mut wanted, Some(&arrived)).map(|()| pieces.end)
            })
        });
        // While this thread is in a call to the source, the others need a whole batch to work on.
        let room = if medium.profile.overlaps_requests() { 2 * TASK_BYTES } else { BATCH_BYTES };
        let report = |done| match is_stopped.load(Relaxed) {
            true => Ok(()),
            false => poll(done).inspect_err(|_| is_stopped.store(true, Relaxed)),
        };
        let outcome = in_order(threads, room, tasks, report);
        failure.map_or(outcome, Err)
    }

    /// Neighbouring pieces with their stored bytes, and the ranges that they need.
    fn tasks(&self, most_pieces: u64) -> impl Iterator<Item = ((Range<u64>, u64), Vec<Range<u64>>)> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let (start, mut ranges, mut bytes) = (next, Vec::new(), 0);
            while next < self.plan.piece_count().min(start + most_pieces) && bytes < TASK_BYTES {
                let known = ranges.len();
                ranges.extend(self.ranges(&self.wants(&self.plan.piece(next))));
                (next, bytes) = (next + 1, self.stored.medium.cost_of(&ranges[known..]).saturating_add(bytes));
            }
            (next > start).then_some(((start..next, bytes), ranges))
        })
    }
}
