//! Locks a mutex, whether or not a thread has panicked while it held it.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic elsewhere is reported in its own right, so a poisoned lock carries no news.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
