//! Scheduling: runs numbered pieces of work on the calling thread, and on a limited number of rayon's threads.
//!
//! Rayon has no limit per call, and its scopes wait for every task to start. So helpers are spawned without a
//! scope and take pieces from a counter, and the caller waits only for those that joined in. A small read is
//! therefore never held up by a thread pool that is busy with a large one.
//!
//! A [`Job`] is for pieces that need no order. A [`Window`] hands their results back in order.

mod crew;
mod job;
mod window;

use std::sync::{LazyLock, Mutex};

pub(crate) use self::job::{Job, Tickets};
pub(crate) use self::window::{Window, in_order};
use crate::error::Result;
pub(crate) use crate::storage::mutex::lock;

/// The threads to use where `threads` is the caller's limit, or 0.
pub(crate) fn thread_count(threads: usize) -> usize {
    if threads == 0 { pool_size().max(1) } else { threads }
}

/// Zero if rayon's threads cannot be started, for want of memory say. Left to itself, it would panic at every use.
fn pool_size() -> usize {
    // A pool that runs already is an error too, but one without a source.
    static HAS_POOL: LazyLock<bool> = LazyLock::new(|| {
        rayon::ThreadPoolBuilder::new()
            .build_global()
            .err()
            .is_none_or(|error| std::error::Error::source(&error).is_none())
    });
    if rayon::current_thread_index().is_some() || *HAS_POOL { rayon::current_num_threads() } else { 0 }
}

/// Buffers or codecs that tasks hand on to each other, so that there are only as many as are in use at once.
#[derive(Default)]
pub(crate) struct Spares<T>(Mutex<Vec<T>>);

impl<T: Default> Spares<T> {
    pub(crate) fn take(&self) -> T {
        lock(&self.0).pop().unwrap_or_default()
    }

    pub(crate) fn put_back(&self, spare: T) {
        lock(&self.0).push(spare);
    }

    pub(crate) fn with<R>(&self, work: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let mut spare = self.take();
        work(&mut spare).inspect(|_| self.put_back(spare))
    }
}

/// Runs `work` on the thread pool, and does not wait for it. It must not matter whether it ever runs, or panics.
pub(crate) fn in_background(work: impl FnOnce() + Send + 'static) {
    if pool_size() > 0 {
        // Rayon would abort the process after a panic.
        rayon::spawn(|| drop(std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))));
    }
}

/// Runs `work` on up to `threads` threads, each with the numbers below `count` that fall to it.
pub fn share_out(
    count: u64,
    threads: usize,
    work: &(impl Fn(&mut dyn Iterator<Item = u64>) -> Result<()> + Sync),
) -> Result<()> {
    Job { pieces: 0..count, threads, longest_claim: 1, poll: &|_| Ok(()) }.run(&|tickets| work(tickets))
}

/// Runs `work` on each item, and gives the results in the order of the items.
pub(crate) fn each<I: Send, R: Send>(
    items: Vec<I>,
    threads: usize,
    work: impl Fn(I) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let slots: Vec<_> = items.into_iter().map(|item| Mutex::new((Some(item), None))).collect();
    Job { pieces: 0..slots.len() as u64, threads, longest_claim: 1, poll: &|_| Ok(()) }.run(&|tickets| {
        tickets.try_for_each(|number| {
            let mut slot = lock(&slots[number as usize]);
            slot.0.take().map(&work).transpose().map(|result| slot.1 = result)
        })
    })?;
    Ok(slots.iter().filter_map(|slot| lock(slot).1.take()).collect())
}
