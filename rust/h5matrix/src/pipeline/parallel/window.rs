//! An ordered window of work in flight: tasks run on any thread, and their results come back in the order of the tasks.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};

use super::crew::Crew;
use super::{lock, thread_count};
use crate::error::Result;

/// Enough that the other threads keep working while one task takes several times as long as the rest.
const MOST_TASKS_PER_THREAD: usize = 8;

/// Tasks that were pushed and whose results have not been popped.
///
/// The pool works on them in the background, and the owner joins in while it waits for a result. So a busy pool
/// slows the window down but cannot stop it. Dropping the window discards the tasks that have not started, and waits
/// for the others. For tasks that borrow, use [`in_order`].
pub(crate) struct Window<'a, T> {
    crew: Crew<'a>,
    in_flight: VecDeque<(u64, Outcome<T>)>,
    bytes: u64,
    threads: usize,
    room: u64,
}

/// Where a task leaves its result, or its panic.
type Outcome<T> = Arc<Mutex<Option<std::thread::Result<T>>>>;

impl<T: Send + 'static> Window<'static, T> {
    /// A window for `threads` threads, counting its owner, or for the whole pool if that is 0. It has room for one
    /// task for each thread, and for `room` bytes beyond those.
    pub(crate) fn new(threads: usize, room: u64) -> Self {
        // SAFETY: the tasks borrow nothing.
        unsafe { Self::for_borrowed(threads, room) }
    }
}

impl<'a, T: Send + 'a> Window<'a, T> {
    /// # Safety
    ///
    /// The window must be dropped before `'a` ends.
    unsafe fn for_borrowed(threads: usize, room: u64) -> Self {
        let threads = thread_count(threads);
        // SAFETY: the crew is dropped with the window.
        Self { crew: unsafe { Crew::new(threads - 1) }, in_flight: VecDeque::new(), bytes: 0, threads, room }
    }

    /// Whether a task of this size may be pushed before another result is popped.
    pub(crate) fn has_room(&self, bytes: u64) -> bool {
        let count = self.in_flight.len();
        let most_bytes = self.room.saturating_add(bytes.saturating_mul(self.threads as u64 - 1));
        count < self.threads || (count / MOST_TASKS_PER_THREAD < self.threads && self.bytes <= most_bytes)
    }

    /// Adds a task, which holds about `bytes` of memory until its result is popped.
    pub(crate) fn push(&mut self, bytes: u64, task: impl FnOnce() -> T + Send + 'a) {
        let outcome = Outcome::default();
        self.in_flight.push_back((bytes, Arc::clone(&outcome)));
        self.bytes = self.bytes.saturating_add(bytes);
        self.crew.push(Box::new(move || {
            let result = catch_unwind(AssertUnwindSafe(task));
            *lock(&outcome) = Some(result);
        }));
    }

    /// The result of the oldest task, or `None` if the window is empty. If that task panicked, so does this.
    pub(crate) fn pop(&mut self) -> Option<T> {
        let (bytes, outcome) = self.in_flight.pop_front()?;
        self.bytes = self.bytes.saturating_sub(bytes);
        self.crew.work_until(|| lock(&outcome).is_some());
        let result = lock(&outcome).take();
        result.map(|result| result.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}

/// Runs `tasks`, each given with its size in bytes, through a [`Window`], and passes their results to `consume` in order.
///
/// `tasks` and `consume` run on the calling thread. So `tasks` may fetch from a source that allows no other, and
/// `consume` is the place to report progress. The first failure in the order of the tasks ends the work.
pub(crate) fn in_order<T: Send, F: FnOnce() -> Result<T> + Send>(
    threads: usize,
    room: u64,
    tasks: impl IntoIterator<Item = (u64, F)>,
    mut consume: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let mut tasks = tasks.into_iter().peekable();
    let Some((bytes, first)) = tasks.next() else { return Ok(()) };
    // A single task never starts the pool.
    if tasks.peek().is_none() {
        return consume(first()?);
    }
    // SAFETY: the window is dropped before this function returns, also when it unwinds.
    let mut window = unsafe { Window::for_borrowed(threads, room) };
    window.push(bytes, first);
    loop {
        while let Some((bytes, task)) = tasks.next_if(|(bytes, _)| window.has_room(*bytes)) {
            window.push(bytes, task);
        }
        let Some(result) = window.pop() else { return Ok(()) };
        consume(result?)?;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
    use std::sync::{Barrier, mpsc};

    use super::*;
    use crate::error::bail;

    fn pool(threads: usize) -> rayon::ThreadPool {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
    }

    #[test]
    fn results_come_in_order_and_work_runs_only_so_far_ahead() {
        for (threads, bytes, most_ahead) in [(1, 10, 4), (3, 10, 6), (3, 1000, 3), (3, 0, 24)] {
            let (started, mut seen) = (&AtomicU64::new(0), Vec::new());
            let task = |number| {
                move || {
                    started.fetch_add(1, SeqCst);
                    Ok(number)
                }
            };
            let consume = |number: u64| {
                assert!(started.load(SeqCst) <= number + most_ahead);
                seen.push(number);
                Ok(())
            };
            pool(4).install(|| in_order(threads, 30, (0..500).map(|number| (bytes, task(number))), consume)).unwrap();
            assert_eq!(seen, Vec::from_iter(0..500));
        }
    }

    #[test]
    fn a_slow_task_does_not_hold_up_those_behind_it() {
        let (first_and_tenth, mut seen) = (&Barrier::new(2), Vec::new());
        let task = |number| {
            move || {
                if number % 9 == 0 {
                    first_and_tenth.wait();
                }
                Ok(number)
            }
        };
        let consume = |number: u64| {
            seen.push(number);
            Ok(())
        };
        pool(2).install(|| in_order(2, 100, (0..12).map(|number| (1, task(number))), consume)).unwrap();
        assert_eq!(seen, Vec::from_iter(0..12));
    }

    #[test]
    fn the_owner_does_the_work_of_a_busy_pool() {
        let (pool, (release, released)) = (pool(2), mpsc::channel::<()>());
        pool.spawn(move || released.recv().unwrap());
        let sum = pool.install(|| {
            let mut window = Window::new(2, 0);
            (1..=10).for_each(|number| window.push(1, move || number));
            std::iter::from_fn(|| window.pop()).sum::<u64>()
        });
        release.send(()).unwrap();
        assert_eq!(sum, 55);
    }

    #[test]
    fn the_pool_works_while_the_owner_is_away() {
        let (send, receive) = mpsc::channel();
        let mut window = Window::new(2, 0);
        window.push(1, move || send.send("done").is_ok());
        assert_eq!(receive.recv(), Ok("done"));
        assert_eq!([window.pop(), window.pop()], [Some(true), None]);
    }

    #[test]
    fn the_first_failure_in_order_reaches_the_caller_and_ends_the_work() {
        let run = |task: fn(u64) -> Result<u64>, consume: fn(u64) -> Result<()>| {
            in_order(3, 5, (0..).map(|number| (1, move || task(number))), consume).unwrap_err().to_string()
        };
        assert_eq!(run(|number| if number >= 50 { bail!(Corrupt, "{number}") } else { Ok(number) }, |_| Ok(())), "50");
        assert_eq!(run(Ok, |number| if number >= 7 { bail!(Io, "{number}") } else { Ok(()) }), "7");
        let panicked = catch_unwind(|| run(|number| if number == 9 { panic!("nine") } else { Ok(0) }, |_| Ok(())));
        assert_eq!(panicked.unwrap_err().downcast_ref(), Some(&"nine"));
    }
}
