//! Runs a read on another thread while the caller does something else.

use std::ops::ControlFlow;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};

use crate::error::Result;
use crate::pipeline::{ReadOptions, Watched, parallel};
use crate::storage::Medium;
use crate::storage::slow::Signal;

/// A read whose result is wanted later. Dropping it cancels the read, and waits until it has ended.
pub(super) struct Ahead<T: 'static> {
    task: Option<Task<T>>,
    is_cancelled: Arc<AtomicBool>,
}

enum Task<T: 'static> {
    Pooled(parallel::Window<'static, Result<T>>),
    /// A read that waits for its source has a thread of its own, since those of the pool never wait.
    Waiting(JoinHandle<Result<T>>, Arc<Signal>),
}

/// Sets the signal however the thread ends.
struct Ending(Arc<Signal>);

impl Drop for Ending {
    fn drop(&mut self) {
        self.0.set();
    }
}

impl<T: Send> Ahead<T> {
    /// Whether another thread may read from this medium.
    pub(super) fn suits(medium: &Medium) -> bool {
        !medium.profile.is_slow() || medium.profile.overlaps_requests()
    }

    /// `read` gets these options without their progress callback, which is only for the calling thread. Gives `None`
    /// if no thread can be had.
    pub(super) fn start(
        medium: &Medium,
        options: ReadOptions,
        read: impl FnOnce(ReadOptions) -> Result<T> + Send + 'static,
    ) -> Option<Self> {
        let is_cancelled = Arc::<AtomicBool>::default();
        let seen = Arc::clone(&is_cancelled);
        let options = options.progress(move |_, _| match seen.load(Relaxed) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        });
        let task = if medium.profile.is_slow() {
            let has_ended = Arc::<Signal>::default();
            let ending = Ending(Arc::clone(&has_ended));
            let thread = thread::Builder::new().name("h5matrix-ahead".into()).spawn(move || {
                let _ending = ending;
                read(options)
            });
            Task::Waiting(thread.ok()?, has_ended)
        } else {
            let mut window = parallel::Window::new(2, 0);
            window.push(0, move || read(options));
            Task::Pooled(window)
        };
        Some(Self { task: Some(task), is_cancelled })
    }

    /// Waits for the result. If the pool is too busy to have started the read, this thread runs it. `options` can cancel
    /// a wait for a slow source.
    pub(super) fn finish(mut self, medium: &Medium, options: &ReadOptions) -> Result<T> {
        if let Some(Task::Waiting(_, has_ended)) = &self.task {
            let _watched = Watched::new(options, 1);
            medium.wait_for(has_ended)?;
        }
        match self.task.take().expect("the read was started") {
            Task::Pooled(mut window) => window.pop().expect("the read was pushed"),
            Task::Waiting(thread, _) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
        }
    }
}

impl<T> Drop for Ahead<T> {
    fn drop(&mut self) {
        self.is_cancelled.store(true, Relaxed);
        if let Some(Task::Waiting(thread, _)) = self.task.take() {
            drop(thread.join());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn dropping_stops_a_running_read_and_frees_what_it_holds() {
        let (started, has_started) = mpsc::channel();
        let endless = Ahead::<()>::start(&Medium::memory(Default::default()), ReadOptions::default(), move |options| {
            started.send(()).unwrap();
            loop {
                options.report(0, 1)?;
                std::thread::yield_now();
            }
        });
        has_started.recv().unwrap();
        drop(endless);
        assert_eq!(has_started.try_recv(), Err(mpsc::TryRecvError::Disconnected));
    }
}
