//! Tells a source that a request is no longer wanted.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;
use std::{fmt, io, mem};

use super::mutex::lock;

/// Tells [`Source::read_cancellable`](crate::Source::read_cancellable) that nobody waits for its bytes any more,
/// because the read has failed or was cancelled. Clones share their state, and the default is never cancelled.
#[derive(Clone, Default)]
pub struct Cancellation(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    cancelled: Condvar,
}

#[derive(Default)]
struct State {
    is_cancelled: bool,
    actions: Vec<Box<dyn FnOnce() + Send>>,
}

impl Cancellation {
    /// Whether the request has been given up.
    pub fn is_cancelled(&self) -> bool {
        lock(&self.0.state).is_cancelled
    }

    /// Pauses, before another attempt for example. It fails as soon as the request is given up.
    pub fn sleep(&self, time: Duration) -> io::Result<()> {
        let waited = self.0.cancelled.wait_timeout_while(lock(&self.0.state), time, |state| !state.is_cancelled);
        match waited.unwrap_or_else(PoisonError::into_inner).0.is_cancelled {
            true => Err(io::Error::other("the request was cancelled")),
            false => Ok(()),
        }
    }

    /// Runs `action` when the request is given up, on the thread that does so, or now if it has been. The action should
    /// be quick, such as closing a connection. It does not start once the request has ended.
    pub fn on_cancel(&self, action: impl FnOnce() + Send + 'static) {
        let mut state = lock(&self.0.state);
        if state.is_cancelled {
            drop(state);
            action();
        } else {
            state.actions.push(Box::new(action));
        }
    }

    pub(super) fn cancel(&self) {
        lock(&self.0.state).is_cancelled = true;
        self.0.cancelled.notify_all();
        self.take_actions().into_iter().for_each(|action| action());
    }

    /// Forgets the actions, since the request has ended.
    pub(super) fn end(&self) {
        drop(self.take_actions());
    }

    fn take_actions(&self) -> Vec<Box<dyn FnOnce() + Send>> {
        mem::take(&mut lock(&self.0.state).actions)
    }
}

impl fmt::Debug for Cancellation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cancellation").field("is_cancelled", &self.is_cancelled()).finish()
    }
}
