//! Waits for other threads in a way that the caller can end, and runs chains of small reads side by side.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::error::{Result, ensure};
use crate::storage::Medium;
use crate::storage::mutex::lock;

/// How often a thread that waits asks whether it should go on.
pub(in crate::storage) const POLL_TIME: Duration = Duration::from_millis(20);

type Poll = Rc<dyn Fn() -> Result<()>>;

thread_local! {
    static WATCH: RefCell<Option<Poll>> = const { RefCell::new(None) };
    static LAST_POLL: Cell<Option<Instant>> = const { Cell::new(None) };
    static TEAM: RefCell<Option<Team>> = const { RefCell::new(None) };
}

/// What a thread of [`Medium::side_by_side`] knows of the call that started it.
#[derive(Clone)]
struct Team {
    is_stopped: Arc<AtomicBool>,
    /// The threads that it may start in turn.
    share: usize,
}

/// Something that happens once.
#[derive(Default)]
pub(crate) struct Signal {
    is_set: Mutex<bool>,
    was_set: Condvar,
}

impl Signal {
    pub(crate) fn set(&self) {
        *lock(&self.is_set) = true;
        self.was_set.notify_all();
    }

    fn is_set_within(&self, time: Duration) -> bool {
        let waited = self.was_set.wait_timeout_while(lock(&self.is_set), time, |is_set| !*is_set);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

/// While it lives, every wait of this thread calls a function now and then, and ends if that fails. So a read can be
/// cancelled wherever it waits, in a chunk index as well as in its data.
pub(crate) struct Watch(Option<Poll>);

impl Watch {
    pub(crate) fn new(poll: impl Fn() -> Result<()> + 'static) -> Self {
        // A failed prefetch is no error, so the wait after it must fail too, even if the function would relent.
        let has_failed = Cell::new(false);
        Self::replace(Some(Rc::new(move || {
            ensure!(!has_failed.get(), Cancelled, "the read was cancelled");
            poll().inspect_err(|_| has_failed.set(true))
        })))
    }

    fn replace(poll: Option<Poll>) -> Self {
        Self(WATCH.try_with(|watch| watch.replace(poll)).ok().flatten())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = WATCH.try_with(|watch| watch.replace(self.0.take()));
    }
}

fn team() -> Option<Team> {
    TEAM.try_with(|team| team.borrow().clone()).ok().flatten()
}

impl Medium {
    pub(crate) fn wait_for(&self, signal: &Signal) -> Result<()> {
        self.wait_checking(signal, || Ok(()))
    }

    /// As [`Medium::wait_for`]. A long wait also ends if `check` fails.
    pub(super) fn wait_checking(&self, signal: &Signal, check: impl Fn() -> Result<()>) -> Result<()> {
        loop {
            self.keep_waiting()?;
            if signal.is_set_within(POLL_TIME) {
                return Ok(());
            }
            check()?;
        }
    }

    /// Fails if the caller has given up.
    pub(in crate::storage) fn keep_waiting(&self) -> Result<()> {
        if let Some(team) = team() {
            ensure!(!team.is_stopped.load(SeqCst), Cancelled, "the read was cancelled");
        } else if LAST_POLL.get().is_none_or(|last| last.elapsed() >= POLL_TIME) {
            LAST_POLL.set(Some(Instant::now()));
            self.source().keep_waiting()?;
            // The function may read something itself, and must not be called again from there.
            Watch::replace(None).0.as_ref().map_or(Ok(()), |poll| poll())?;
        }
        Ok(())
    }

    /// Runs `work` on each item, and gives the results in their order. If the source overlaps requests, each item may get
    /// a thread, so that their waits overlap too. The first failure ends the others. It is for work that computes little.
    pub(crate) fn side_by_side<I: Sync, R: Send>(
        &self,
        items: &[I],
        work: impl Fn(&I) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let most = team().map_or(usize::MAX, |team| team.share).min(self.profile.requests_in_flight);
        let threads = most.min(items.len());
        if threads <= 1 {
            return items.iter().map(work).collect();
        }
        let team = Team { is_stopped: Arc::default(), share: most / threads };
        let (next, results, failure) = (AtomicUsize::new(0), Mutex::new(Vec::new()), Mutex::new(None));
        let fail = |cause| {
            lock(&failure).get_or_insert(cause);
            team.is_stopped.store(true, SeqCst);
        };
        let take_items = || {
            let numbered = std::iter::from_fn(|| {
                let number = next.fetch_add(1, SeqCst);
                items.get(number).filter(|_| !team.is_stopped.load(SeqCst)).map(|item| (number, item))
            });
            for (number, item) in numbered {
                match catch_unwind(AssertUnwindSafe(|| work(item))) {
                    Ok(Ok(result)) => lock(&results).push((number, result)),
                    Ok(Err(error)) => fail(Ok(error)),
                    Err(panic) => fail(Err(panic)),
                }
            }
        };
        let ends = Vec::from_iter((0..threads).map(|_| Signal::default()));
        thread::scope(|scope| {
            let start = |end: usize| {
                let (team, take_items, end) = (team.clone(), &take_items, &ends[end]);
                let run = move || {
                    TEAM.set(Some(team));
                    take_items();
                    end.set();
                };
                thread::Builder::new().name("h5matrix-fetch".into()).spawn_scoped(scope, run).is_ok()
            };
            let started = (0..threads).take_while(|&end| next.load(SeqCst) < items.len() && start(end)).count();
            if started == 0 {
                take_items();
            }
            if let Err(error) = ends[..started].iter().try_for_each(|end| self.wait_for(end)) {
                fail(Ok(error));
            }
        });
        if let Some(failure) = lock(&failure).take() {
            return Err(failure.unwrap_or_else(|panic| resume_unwind(panic)));
        }
        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.sort_unstable_by_key(|(number, _)| *number);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}
