//! What a file may ask of its reader. `OpenOptions` sets these, and documents them.

use std::fmt::Display;

use crate::error::{Result, ensure};
use crate::storage::{Budget, capacity};

/// A read that decodes no more than this is never refused for its expansion.
const HARMLESS_BYTES: u64 = 256 << 20;
/// The same for a pass over cells that were never stored, which takes minutes at this size.
const LONGEST_PASS_BYTES: u64 = 1 << 40;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub type_depth: u64,
    pub rank: u64,
    pub chunk_bytes: u64,
    pub expansion: u64,
    pub metadata_bytes: u64,
}

impl Limits {
    pub(crate) const DEFAULT: Self = Self {
        type_depth: 32,
        rank: super::MAX_RANK as u64,
        chunk_bytes: 4 << 30,
        expansion: 100_000,
        metadata_bytes: super::MAX_METADATA,
    };

    /// Everything that follows a type recurses, and this depth still fits a stack of 256 KiB.
    pub(crate) const DEEPEST_TYPE: u64 = 64;

    pub(crate) fn check_type_depth(&self, depth: usize) -> Result<()> {
        let most = self.type_depth;
        ensure!(depth as u64 <= most, TooLarge, "types nest more than {most} deep (the max type depth)");
        Ok(())
    }

    pub(crate) fn check_rank(&self, rank: usize) -> Result<()> {
        ensure!(rank as u64 <= self.rank, TooLarge, "{rank} axes are more than {} (the max rank)", self.rank);
        Ok(())
    }

    pub(crate) fn check_metadata(&self, what: impl Display, bytes: u64) -> Result<()> {
        let most = self.metadata_bytes;
        ensure!(bytes <= most, TooLarge, "{what} takes {bytes} bytes, more than {most} (the max metadata bytes)");
        Ok(())
    }

    /// For something that is built from metadata. A byte can honestly become a whole [`Value`](crate::Value).
    pub(crate) fn budget(&self, what: &'static str, file_length: u64) -> Budget {
        Budget::new(what, self.metadata_bytes.max(file_length.saturating_mul(128)))
    }

    /// For a read that is about to decode `count` chunks of `bytes` each.
    pub(crate) fn check_decoding(&self, count: u64, bytes: u64, file_length: u64) -> Result<()> {
        let (most, total) = (self.chunk_bytes, count.saturating_mul(bytes));
        ensure!(bytes <= most, TooLarge, "a chunk takes {bytes} bytes, more than {most} (the max chunk bytes)");
        self.check_expansion(total, HARMLESS_BYTES, file_length)
    }

    /// An element is held whole, even if it was never stored or little of it is wanted.
    pub(crate) fn check_element(&self, bytes: usize, file_length: u64) -> Result<()> {
        self.check_expansion(bytes as u64, HARMLESS_BYTES, file_length)
    }

    /// For a read that is about to go through `bytes`, stored or not. What fits in memory is soon done.
    pub(crate) fn check_visit(&self, bytes: u64, file_length: u64) -> Result<()> {
        let harmless = if bytes > HARMLESS_BYTES { capacity::memory().min(LONGEST_PASS_BYTES) } else { bytes };
        self.check_expansion(bytes, harmless, file_length)
    }

    /// For a pass in blocks over `bytes`, which memory does not bound.
    pub(crate) fn check_pass(&self, bytes: u64, file_length: u64) -> Result<()> {
        self.check_expansion(bytes, LONGEST_PASS_BYTES, file_length)
    }

    fn check_expansion(&self, bytes: u64, harmless: u64, file_length: u64) -> Result<()> {
        ensure!(
            bytes <= harmless.max(file_length.saturating_mul(self.expansion)),
            TooLarge,
            "a file of {file_length} bytes would inflate to {bytes}, more than {} times its size (the max expansion)",
            self.expansion
        );
        Ok(())
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::DEFAULT
    }
}
