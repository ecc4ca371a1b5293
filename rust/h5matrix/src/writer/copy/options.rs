//! What a job can ask of a copy beyond the usual.

use std::path::PathBuf;

use crate::error::Result;
use crate::filter::Filter;
use crate::object::Dataset;
use crate::pipeline::ReadOptions;

/// Says how a dataset is stored in the copy, or gives `None` to keep its bytes.
type StoragePolicy<'a> = &'a dyn Fn(&Dataset) -> Result<Option<NewStorage>>;

#[derive(Clone, Default)]
pub(crate) struct CopyOptions<'a> {
    /// The threads, and where progress is reported.
    pub reading: ReadOptions,
    /// It is asked about each dataset below the source whose elements lie in the file itself.
    pub storage: Option<StoragePolicy<'a>>,
    /// The absolute path of the file being written, beside which new storage may need a temporary one.
    pub destination: PathBuf,
}

/// The storage of a dataset that has at least one axis.
pub(crate) struct NewStorage {
    /// `None` makes it contiguous.
    pub chunks: Option<Vec<u64>>,
    pub filters: Vec<Filter>,
}

/// How far a copy has got, in bytes of its source.
#[derive(Default)]
pub(super) struct Progress {
    pub options: ReadOptions,
    pub done: u64,
    pub total: u64,
}

impl Progress {
    /// Fails if the caller cancels the copy.
    pub(super) fn advance(&mut self, bytes: u64) -> Result<()> {
        self.done = self.done.saturating_add(bytes).min(self.total);
        self.options.report(self.done, self.total)
    }

    /// The options for a read that takes the copy so many bytes further.
    pub(super) fn next_read(&mut self, bytes: u64) -> ReadOptions {
        let (before, share) = (self.done, bytes.min(self.total - self.done));
        self.done += share;
        self.options.for_step(before, share, self.total).bypassing_cache()
    }
}
