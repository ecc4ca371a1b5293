//! Reading a file that another program is writing.
//!
//! A SWMR (single writer, multiple readers) writer stores every structure before the one that points to it, and
//! never reuses space. A reader therefore sees a whole dataset if it reads each structure no earlier than the
//! one that led to it, and reads again what it caught half written. So a changing file is read without the page
//! cache, and opening a chunked dataset drops the structures that were cached before its header was read.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use super::Container;
use super::superblock::Mark;
use crate::error::{Error, ErrorKind, Result};
use crate::storage::Stamp;
use crate::storage::mutex::lock;

/// As in libhdf5's SWMR reader.
pub(super) const MOST_ATTEMPTS: u32 = 100;
/// The pauses double up to this, so that all attempts together take about a second.
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

/// Gives the writer time to finish a write, after an attempt that failed.
pub(super) fn pause(attempt: u32) {
    std::thread::sleep(Duration::from_micros(1 << attempt.min(20)).min(LONGEST_PAUSE));
}

/// What is known of changes to an open file.
pub(super) struct Changes {
    mark: Mutex<Option<Mark>>,
    /// The file's stamp before anything that is cached was read.
    cached_since: Mutex<Stamp>,
    /// How often metadata was read from the medium, and that count when the stamp was last compared.
    loads: AtomicU64,
    loads_at_comparison: AtomicU64,
    /// Whether all retries of a read have failed, and the file has not changed since.
    is_stalled: AtomicBool,
}

impl Changes {
    pub(super) fn new(mark: Option<Mark>, stamp: Stamp) -> Self {
        Self {
            mark: mark.into(),
            cached_since: stamp.into(),
            loads: 0.into(),
            // The bytes of a single load cannot differ in age, so a small file needs no comparison.
            loads_at_comparison: 1.into(),
            is_stalled: false.into(),
        }
    }

    pub(super) fn count_load(&self) {
        self.loads.fetch_add(1, SeqCst);
    }
}

impl Container {
    /// The mark that the superblock had when the file was opened, or was found to have later.
    pub(crate) fn mark(&self) -> Option<Mark> {
        *lock(&self.changes.mark)
    }

    /// Ensures that nothing in the caches is older than what has been read so far. A chunk index that is older
    /// than its dataset's header lacks the last rows, which would read as the fill value.
    pub(crate) fn catch_up(&self) -> Result<()> {
        let loads = self.changes.loads.load(SeqCst);
        let may_be_mixed = self.medium.is_changing() || loads > self.changes.loads_at_comparison.load(SeqCst);
        if may_be_mixed && !self.medium.is_fixed() {
            self.drop_caches_if_changed()?;
            self.changes.loads_at_comparison.fetch_max(loads, SeqCst);
        }
        Ok(())
    }

    /// A writer may have begun since the file was opened, or have come and gone.
    fn drop_caches_if_changed(&self) -> Result<()> {
        let stamp = self.medium.stamp()?;
        let is_same = stamp == *lock(&self.changes.cached_since);
        // A source that does not know its length shows a change only in its superblock.
        let lacks_length = !self.medium.knows_length();
        if self.superblock.can_be_marked() && !self.medium.is_changing() && (!is_same || lacks_length) {
            match self.superblock.read_again(&self.medium) {
                Ok(now) if now.mark().is_some() || (lacks_length && now.end != self.superblock.end) => {
                    *lock(&self.changes.mark) = now.mark();
                    self.medium.expect_changes();
                }
                Err(error) if !error.is_in_content() => return Err(error),
                _ => {}
            }
        }
        if !is_same || self.medium.is_changing() {
            self.drop_caches();
        }
        if !is_same {
            self.changes.is_stalled.store(false, SeqCst);
            *lock(&self.changes.cached_since) = stamp;
        }
        Ok(())
    }

    /// Reads something that a writer may be replacing: metadata at `address`, or else chunks. After a fault it is
    /// read once more, and in a changing file until it is whole or the attempts are used up.
    pub(crate) fn retrying<T>(&self, address: Option<u64>, mut read: impl FnMut() -> Result<T>) -> Result<T> {
        let mut attempt = 1;
        loop {
            match read() {
                Err(error) if self.prepare_retry(address, &error, attempt)? => attempt += 1,
                outcome => return outcome,
            }
        }
    }

    #[cold]
    fn prepare_retry(&self, address: Option<u64>, error: &Error, attempt: u32) -> Result<bool> {
        // A torn version 1 header has no checksum, and can fail in any way. A torn chunk fails to decode.
        let may_be_torn = error.is_damage() || (address.is_some() && error.kind() != ErrorKind::Io);
        if !may_be_torn || self.medium.is_fixed() || self.is_rehearsing() {
            return Ok(false);
        }
        if attempt > 1 {
            let may_heal = self.medium.is_changing() && error.is_damage();
            // A writer that died leaves its mark, and each of the faults in its file would cost the whole wait.
            if !may_heal || self.changes.is_stalled.load(SeqCst) {
                return Ok(false);
            }
            if attempt == MOST_ATTEMPTS {
                self.changes.is_stalled.store(true, SeqCst);
                return Ok(false);
            }
            pause(attempt);
        }
        if let Some(address) = address {
            self.drop_pages_at(address);
        }
        self.drop_caches_if_changed().map(|()| true)
    }
}
