//! The threads that wait for sources. The process shares them, and each ends when it has been idle for a while.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use crate::storage::mutex::lock;

const IDLE_TIME: Duration = Duration::from_secs(5);
const MOST_THREADS: usize = 1024;

pub(super) type Task = Box<dyn FnOnce() + Send>;

/// The tasks of one file, of which only so many run at once.
pub(super) struct Queue {
    most_threads: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Task>,
    threads: usize,
}

struct Pool {
    /// Each entry is a call for one idle thread.
    calls: VecDeque<Arc<Queue>>,
    idle: usize,
    threads: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { calls: VecDeque::new(), idle: 0, threads: 0 });
static CALLED: Condvar = Condvar::new();

impl Queue {
    pub(super) fn new(most_threads: usize) -> Arc<Self> {
        Arc::new(Self { most_threads, state: Mutex::default() })
    }

    /// Urgent tasks go before those that are waiting. If no thread can be had, the caller runs the tasks itself.
    pub(super) fn push(self: &Arc<Self>, tasks: Vec<Task>, is_urgent: bool) {
        let mut state = lock(&self.state);
        let more = tasks.len().min(self.most_threads - state.threads);
        state.threads += more;
        if is_urgent {
            tasks.into_iter().rev().for_each(|task| state.waiting.push_front(task));
        } else {
            state.waiting.extend(tasks);
        }
        drop(state);
        for _ in (0..more).filter(|_| !self.call_thread()) {
            let mut state = lock(&self.state);
            if state.threads == 1 {
                drop(state);
                self.work();
            } else {
                state.threads -= 1;
            }
        }
    }

    /// Tells whether a thread will come.
    fn call_thread(self: &Arc<Self>) -> bool {
        let (mut pool, queue) = (lock(&POOL), Arc::clone(self));
        if pool.idle > pool.calls.len() {
            pool.calls.push_back(queue);
            CALLED.notify_one();
            return true;
        }
        let builder = thread::Builder::new().name("h5matrix-fetch".into());
        let has_started = pool.threads < MOST_THREADS && builder.spawn(|| serve(queue)).is_ok();
        pool.threads += usize::from(has_started);
        has_started
    }

    fn work(&self) {
        loop {
            let mut state = lock(&self.state);
            let Some(task) = state.waiting.pop_front() else {
                state.threads -= 1;
                return;
            };
            drop(state);
            // A task may be the last to hold a caller's source, which can panic when it is dropped.
            drop(catch_unwind(AssertUnwindSafe(task)));
        }
    }
}

fn serve(mut queue: Arc<Queue>) {
    loop {
        queue.work();
        let mut pool = lock(&POOL);
        pool.idle += 1;
        let waited = CALLED.wait_timeout_while(pool, IDLE_TIME, |pool| pool.calls.is_empty());
        let mut pool = waited.unwrap_or_else(PoisonError::into_inner).0;
        pool.idle -= 1;
        let Some(next) = pool.calls.pop_front() else {
            pool.threads -= 1;
            return;
        };
        queue = next;
    }
}
