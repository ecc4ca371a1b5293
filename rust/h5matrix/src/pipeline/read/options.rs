//! What a caller can say about how a read runs.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::element::Rounding;
use crate::error::{Result, ensure};

type Progress = dyn Fn(u64, u64) -> ControlFlow<()> + Send + Sync;

/// How reads run. They give the same values whatever is set here.
///
/// ```
/// use std::ops::ControlFlow;
///
/// let options = h5matrix::ReadOptions::default().threads(4).progress(|done, total| {
///     eprintln!("{done} of {total} elements");
///     ControlFlow::Continue(())
/// });
/// ```
#[derive(Clone, Default)]
pub struct ReadOptions {
    pub(crate) threads: usize,
    progress: Option<Arc<Progress>>,
    pub(crate) rounding: Rounding,
    pub(crate) bypasses_cache: bool,
    /// Whether later reads are known to take more of the same chunks.
    pub(crate) comes_back: bool,
    /// Whether cells that were never written may be left out, whatever the fill value. Not for virtual datasets.
    pub(crate) omits_unwritten: bool,
}

impl ReadOptions {
    /// Uses at most this many threads, the calling one included. The default, 0, is as many as the rayon pool
    /// has: the caller's pool if the read is called from one, and otherwise the global one.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Calls `progress` now and then, on the calling thread, with the elements done and their total. If it
    /// breaks, the read ends with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled).
    pub fn progress(self, progress: impl Fn(u64, u64) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(progress)), ..self }
    }

    /// For a caller that keeps decoded values itself, within a bound that the chunk cache must not add to.
    pub(crate) fn bypassing_cache(self) -> Self {
        Self { bypasses_cache: true, ..self }
    }

    pub(super) fn reports_progress(&self) -> bool {
        self.progress.is_some()
    }

    pub(crate) fn report(&self, done: u64, total: u64) -> Result<()> {
        let proceeds = self.progress.as_ref().is_none_or(|progress| progress(done, total).is_continue());
        ensure!(proceeds, Cancelled, "the read was cancelled");
        Ok(())
    }

    /// For a part of a read that one thread of the pool does, which must not report progress.
    pub(crate) fn for_one_thread(&self) -> Self {
        Self { threads: 1, progress: None, ..self.clone() }
    }

    /// For one step of a larger read: its own progress counts as the part `done..done + share` of `total`.
    pub(crate) fn for_step(&self, done: u64, share: u64, total: u64) -> Self {
        let Some(progress) = self.progress.clone() else { return self.clone() };
        self.clone().progress(move |step_done, step_total| {
            progress(done.saturating_add(scaled(share, step_done, step_total)), total)
        })
    }
}

/// `amount * part / whole`, without overflow.
pub(super) fn scaled(amount: u64, part: u64, whole: u64) -> u64 {
    (u128::from(amount) * u128::from(part)).checked_div(whole.into()).map_or(amount, |share| share as u64)
}

impl fmt::Debug for ReadOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReadOptions").field("threads", &self.threads).finish_non_exhaustive()
    }
}
