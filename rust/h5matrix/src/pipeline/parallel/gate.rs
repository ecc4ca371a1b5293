//! Lends borrowed work to the thread pool, without waiting for threads that are busy elsewhere.

use std::sync::{Arc, Condvar, Mutex};

use super::{lock, pool_size};

type Help<'a> = &'a (dyn Fn() + Sync);

/// Gives helpers access to the caller's borrowed work, until the caller closes it.
struct Gate {
    /// The work, while the gate is open, and the number of helpers inside.
    state: Mutex<(Option<Help<'static>>, usize)>,
    emptied: Condvar,
}

impl Gate {
    fn help(&self) {
        let mut state = lock(&self.state);
        let Some(work) = state.0 else { return };
        state.1 += 1;
        drop(state);
        work();
        lock(&self.state).1 -= 1;
        self.emptied.notify_one();
    }
}

struct CloseOnDrop(Arc<Gate>);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        state.0 = None;
        drop(self.0.emptied.wait_while(state, |state| state.1 > 0));
    }
}

/// Runs `own` on this thread, while up to `count` threads of the pool run `help`. It then waits only for the helpers
/// that have started. `help` must not panic, or that wait never ends.
pub(super) fn with_helpers(count: usize, help: Help<'_>, own: impl FnOnce()) {
    if count == 0 {
        return own();
    }
    // SAFETY: helpers reach the reference only through the gate. `CloseOnDrop` takes it away and waits for those
    // inside before this function returns, also when it unwinds.
    let help = unsafe { std::mem::transmute::<Help<'_>, Help<'static>>(help) };
    let gate = CloseOnDrop(Arc::new(Gate { state: (Some(help), 0).into(), emptied: Condvar::new() }));
    for _ in 0..count.min(pool_size()) {
        let gate = Arc::clone(&gate.0);
        rayon::spawn(move || gate.help());
    }
    own();
}
