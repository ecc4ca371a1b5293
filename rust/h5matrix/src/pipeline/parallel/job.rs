//! Shares the numbered pieces of one job among threads, which take them from a counter.

use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::crew::with_helpers;
use super::{lock, thread_count};
use crate::error::{Error, Result};

pub(crate) struct Job<'a> {
    pub pieces: Range<u64>,
    /// The caller's limit, or 0.
    pub threads: usize,
    /// The most pieces that a thread takes at once, so that threads touch memory far apart.
    pub longest_claim: u64,
    /// Called on the calling thread before each of its pieces, with the count of those done.
    pub poll: &'a dyn Fn(u64) -> Result<()>,
}

/// The pieces that fall to one thread.
pub(crate) struct Tickets<'a> {
    queue: &'a Queue,
    claimed: Range<u64>,
    holds_one: bool,
    poll: Option<&'a dyn Fn(u64) -> Result<()>>,
}

struct Queue {
    next: AtomicU64,
    end: u64,
    done: AtomicU64,
    threads: u64,
    longest_claim: u64,
    is_stopped: AtomicBool,
    failure: Mutex<Option<Failure>>,
}

enum Failure {
    Error(Error),
    Panic(Box<dyn Any + Send>),
}

impl Queue {
    fn attempt(&self, work: impl FnOnce() -> Result<()>) {
        let failure = match catch_unwind(AssertUnwindSafe(work)) {
            Ok(Ok(())) => return,
            Ok(Err(error)) => Failure::Error(error),
            Err(panic) => Failure::Panic(panic),
        };
        lock(&self.failure).get_or_insert(failure);
        self.is_stopped.store(true, Relaxed);
    }

    fn work(&self, work: &Work<'_>, poll: Option<&dyn Fn(u64) -> Result<()>>) {
        if self.next.load(Relaxed) < self.end && !self.is_stopped.load(Relaxed) {
            self.attempt(|| work(&mut Tickets { queue: self, claimed: 0..0, holds_one: false, poll }));
        }
    }
}

impl Iterator for Tickets<'_> {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        let queue = self.queue;
        let finished = u64::from(std::mem::take(&mut self.holds_one));
        let done = queue.done.fetch_add(finished, Relaxed) + finished;
        if self.claimed.is_empty() {
            // Claims shrink towards the end, so that all threads finish together.
            let left = queue.end.saturating_sub(queue.next.load(Relaxed));
            let length = (left / (4 * queue.threads)).clamp(1, queue.longest_claim);
            let start = queue.next.fetch_add(length, Relaxed);
            self.claimed = start..queue.end.min(start + length);
        }
        let piece = self.claimed.next()?;
        if let Some(poll) = self.poll {
            queue.attempt(|| poll(done));
        }
        self.holds_one = !queue.is_stopped.load(Relaxed);
        self.holds_one.then_some(piece)
    }
}

/// What each thread does: set itself up once, and then go through its tickets.
pub(crate) type Work<'a> = dyn Fn(&mut Tickets<'_>) -> Result<()> + Sync + 'a;

impl Job<'_> {
    pub(crate) fn run(self, work: &Work<'_>) -> Result<()> {
        let count = self.pieces.end - self.pieces.start;
        // A single piece never starts the pool.
        let threads = if count > 1 { count.min(thread_count(self.threads) as u64) } else { 1 };
        let queue = Queue {
            next: self.pieces.start.into(),
            end: self.pieces.end,
            done: self.pieces.start.into(),
            threads,
            longest_claim: self.longest_claim.max(1),
            is_stopped: false.into(),
            failure: None.into(),
        };
        // `Queue::work` catches every panic, as `with_helpers` asks.
        with_helpers(threads as usize - 1, &|| queue.work(work, None), || queue.work(work, Some(self.poll)));
        match lock(&queue.failure).take() {
            None => Ok(()),
            Some(Failure::Error(error)) => Err(error),
            Some(Failure::Panic(panic)) => resume_unwind(panic),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, mpsc};

    use super::*;
    use crate::error::bail;

    fn job(pieces: u64, threads: usize) -> Job<'static> {
        Job { pieces: 0..pieces, threads, longest_claim: 7, poll: &|_| Ok(()) }
    }

    fn pool(threads: usize) -> rayon::ThreadPool {
        rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "own pool".into()).build().unwrap()
    }

    #[test]
    fn every_piece_runs_once_on_the_callers_pool() {
        let (seen, all_three) = (Mutex::new(Vec::new()), Barrier::new(3));
        let work: &Work<'_> = &|tickets| {
            assert_eq!(std::thread::current().name(), Some("own pool"));
            all_three.wait();
            tickets.for_each(|piece| lock(&seen).push(piece));
            Ok(())
        };
        pool(5).install(|| job(1000, 3).run(work)).unwrap();
        lock(&seen).sort_unstable();
        assert_eq!(*lock(&seen), Vec::from_iter(0..1000));
    }

    #[test]
    fn a_busy_pool_holds_no_one_up() {
        let (pool, (release, released)) = (pool(2), mpsc::channel::<()>());
        pool.spawn(move || released.recv().unwrap());
        let count = AtomicU64::new(0);
        let work: &Work<'_> = &|tickets| {
            count.fetch_add(tickets.count() as u64, Relaxed);
            Ok(())
        };
        pool.install(|| job(100, 2).run(work)).unwrap();
        release.send(()).unwrap();
        assert_eq!(count.into_inner(), 100);
    }

    #[test]
    fn errors_and_panics_reach_the_caller() {
        let fail: &Work<'_> =
            &|tickets| if tickets.any(|piece| piece == 50) { bail!(Corrupt, "fifty") } else { Ok(()) };
        assert_eq!(job(100, 2).run(fail).unwrap_err().to_string(), "fifty");
        let panicked = catch_unwind(|| job(100, 2).run(&|_| panic!("on purpose"))).unwrap_err();
        assert_eq!(panicked.downcast_ref(), Some(&"on purpose"));
    }
}
