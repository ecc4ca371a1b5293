//! Tells the caller how far an import has come.

use std::cell::Cell;

use super::ImportOptions;
use crate::error::{Result, error};
use crate::pipeline::ReadOptions;

/// Counts in bytes of the input as it is stored. Where the values go through a temporary file, reading them is the
/// first half of that count, and writing them the second.
pub(super) struct Progress {
    options: ReadOptions,
    /// Zero if it is not known.
    size: u64,
    read: Cell<u64>,
    has_two_passes: Cell<bool>,
    reported: Cell<u64>,
}

impl Progress {
    pub(super) fn new(options: &ImportOptions, size: u64) -> Self {
        Self {
            options: options.reading.clone(),
            size,
            read: 0.into(),
            has_two_passes: false.into(),
            reported: 0.into(),
        }
    }

    pub(super) fn expect_two_passes(&self) {
        self.has_two_passes.set(true);
    }

    pub(super) fn count_read(&self, bytes: usize) {
        self.read.set(self.read.get() + bytes as u64);
    }

    pub(super) fn report_reading(&self) -> Result<()> {
        match self.size {
            0 => self.report(self.read.get()),
            size => self.report(self.read.get().min(size) >> u8::from(self.has_two_passes.get())),
        }
    }

    /// Reports that `done` of `total` parts of the result are written.
    pub(super) fn report_writing(&self, done: u64, total: u64) -> Result<()> {
        let start = if self.has_two_passes.get() { self.size / 2 } else { 0 };
        self.report(start + (u128::from(self.size - start) * u128::from(done) / u128::from(total.max(1))) as u64)
    }

    pub(super) fn finish(&self) -> Result<()> {
        self.report(self.size)
    }

    fn report(&self, done: u64) -> Result<()> {
        self.reported.set(self.reported.get().max(done));
        self.options.report(self.reported.get(), self.size).map_err(|_| error!(Cancelled, "the import was cancelled"))
    }
}
