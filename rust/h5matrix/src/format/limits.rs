//! The limits that a caller can set through `OpenOptions`, which documents them.
//!
//! Those on a single type, shape or structure are checked here. A [`Meter`](super::Meter) applies those on what an
//! operation adds up to.

use std::fmt::Display;

use crate::error::{Result, ensure};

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

    /// Code that handles nested types is recursive, and this depth still fits a stack of 256 KiB.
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
}

impl Default for Limits {
    fn default() -> Self {
        Self::DEFAULT
    }
}
