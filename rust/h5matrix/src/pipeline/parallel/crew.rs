//! Lends borrowed work to the thread pool, without waiting for threads that are busy elsewhere.

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use super::{lock, pool_size};

/// It must not panic, or the wait for it never ends.
pub(super) type Task<'a> = Box<dyn FnOnce() + Send + 'a>;

/// A queue of tasks, which a limited number of the pool's threads run from the oldest on. A helper never waits: it
/// goes back to the pool when the queue is empty.
///
/// Dropping the crew discards the tasks that have not started, and waits for the others.
pub(super) struct Crew<'a> {
    shared: Arc<Shared>,
    most_helpers: usize,
    /// Invariant, so that a task cannot borrow for less than `'a`.
    borrowed: PhantomData<fn(&'a ()) -> &'a ()>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    task_ended: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Task<'static>>,
    running: usize,
    /// Includes those that the pool has not started yet.
    helpers: usize,
}

impl Shared {
    /// Runs the oldest waiting task, and says whether there was one.
    fn run_next<'s>(&'s self, mut state: MutexGuard<'s, State>) -> (MutexGuard<'s, State>, bool) {
        let Some(task) = state.waiting.pop_front() else { return (state, false) };
        state.running += 1;
        drop(state);
        task();
        let mut state = lock(&self.state);
        state.running -= 1;
        self.task_ended.notify_one();
        (state, true)
    }

    fn help(&self) {
        let (mut state, mut has_run) = (lock(&self.state), true);
        while has_run {
            (state, has_run) = self.run_next(state);
        }
        state.helpers -= 1;
    }
}

impl<'a> Crew<'a> {
    /// # Safety
    ///
    /// The crew must be dropped before `'a` ends, and so must not be leaked unless `'a` is `'static`.
    pub(super) unsafe fn new(most_helpers: usize) -> Self {
        let most_helpers = if most_helpers == 0 { 0 } else { most_helpers.min(pool_size()) };
        Self { shared: Arc::default(), most_helpers, borrowed: PhantomData }
    }

    pub(super) fn push(&mut self, task: Task<'a>) {
        // SAFETY: by the contract of `new`, `drop` runs within `'a`. After that, every task has ended or is discarded.
        let task = unsafe { std::mem::transmute::<Task<'a>, Task<'static>>(task) };
        let mut state = lock(&self.shared.state);
        state.waiting.push_back(task);
        if state.helpers < self.most_helpers {
            state.helpers += 1;
            drop(state);
            let shared = Arc::clone(&self.shared);
            rayon::spawn(move || shared.help());
        }
    }

    /// Runs waiting tasks on this thread until `is_done`, which one of the tasks must bring about.
    pub(super) fn work_until(&mut self, is_done: impl Fn() -> bool) {
        let mut state = lock(&self.shared.state);
        while !is_done() {
            state = match self.shared.run_next(state) {
                (state, true) => state,
                (state, false) => self.shared.task_ended.wait(state).unwrap_or_else(|poison| poison.into_inner()),
            };
        }
    }
}

impl Drop for Crew<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.shared.state);
        let discarded = std::mem::take(&mut state.waiting);
        drop(self.shared.task_ended.wait_while(state, |state| state.running > 0));
        drop(discarded);
    }
}

/// Runs `own` on this thread, while up to `count` threads of the pool run `help`. It then waits only for the helpers
/// that have started. `help` must not panic.
pub(super) fn with_helpers(count: usize, help: &(dyn Fn() + Sync), own: impl FnOnce()) {
    if count == 0 {
        return own();
    }
    // SAFETY: the crew is dropped before this function returns, also when it unwinds.
    let mut crew = unsafe { Crew::new(count) };
    (0..crew.most_helpers).for_each(|_| crew.push(Box::new(help)));
    own();
}
