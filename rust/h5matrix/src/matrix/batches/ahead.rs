//! Runs a read on the thread pool while the caller does something else.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::Result;
use crate::pipeline::{ReadOptions, parallel};

/// A read whose result is wanted later. Dropping it cancels the read, and waits until it has ended.
pub(super) struct Ahead<T: 'static> {
    task: parallel::Window<'static, Result<T>>,
    is_cancelled: Arc<AtomicBool>,
}

impl<T: Send> Ahead<T> {
    /// `read` gets these options without their progress callback, which is only for the calling thread.
    pub(super) fn start(options: ReadOptions, read: impl FnOnce(ReadOptions) -> Result<T> + Send + 'static) -> Self {
        let mut ahead = Self { task: parallel::Window::new(2, 0), is_cancelled: Arc::default() };
        let is_cancelled = Arc::clone(&ahead.is_cancelled);
        let options = options.progress(move |_, _| match is_cancelled.load(Relaxed) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        });
        ahead.task.push(0, move || read(options));
        ahead
    }

    /// Waits for the result. If the pool is too busy to have started the read, this thread runs it.
    pub(super) fn finish(mut self) -> Result<T> {
        self.task.pop().expect("the read was pushed")
    }
}

impl<T> Drop for Ahead<T> {
    fn drop(&mut self) {
        self.is_cancelled.store(true, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn dropping_stops_a_running_read_and_frees_what_it_holds() {
        let (started, has_started) = mpsc::channel();
        let endless = Ahead::<()>::start(ReadOptions::default(), move |options| {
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
