//! Counts the memory that open objects hold, for all files of the process together.
//!
//! Any number of links can lead to one large header, or lie below one long path, and each open object has its own copy
//! of both. No single operation opens them all, so no meter sees their sum.

use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::capacity::{self, STEP};
use crate::error::{Error, Result, ensure};

static TOTAL: AtomicU64 = AtomicU64::new(0);

/// A value whose memory counts until it is dropped.
#[derive(Debug)]
pub(crate) struct Held<T> {
    value: T,
    bytes: u64,
}

impl<T> Held<T> {
    /// Fails before memory runs out, since a small allocation would then abort the process.
    pub(crate) fn new(value: T, bytes: usize) -> Result<Self> {
        let held = Self { value, bytes: bytes as u64 };
        let before = TOTAL.fetch_add(held.bytes, Relaxed);
        if capacity::passes_step(before, held.bytes) {
            check(before + held.bytes).map_err(Error::for_lack_of_memory)?;
        }
        Ok(held)
    }

    /// For what exists once in a file.
    pub(crate) fn uncounted(value: T) -> Self {
        Self { value, bytes: 0 }
    }
}

#[cold]
fn check(total: u64) -> Result<()> {
    let most = capacity::most_in_small_allocations();
    ensure!(total <= most, TooLarge, "the open objects would take more than {most} bytes of memory");
    // The weights are estimates, hence the second step.
    capacity::check_room(2 * STEP).map_err(|error| error.within("the open objects"))
}

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Drop for Held<T> {
    fn drop(&mut self) {
        TOTAL.fetch_sub(self.bytes, Relaxed);
    }
}

#[test]
fn no_more_than_half_of_the_memory_is_held() {
    assert!(check(capacity::memory() / 2 + 1).is_err_and(|error| error.reason().starts_with("the open objects")));
    check(STEP).unwrap();
}
