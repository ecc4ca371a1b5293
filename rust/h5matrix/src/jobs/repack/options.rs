//! What a caller can say about repacking.

use std::ops::ControlFlow;

use crate::pipeline::ReadOptions;
use crate::writer::WriteOptions;

/// How [`repack`](super::repack) changes the storage of datasets. By default it changes none, and decodes no chunk.
#[derive(Clone, Debug, Default)]
pub struct RepackOptions {
    pub(super) storage: WriteOptions,
    pub(super) removes_filters: bool,
    pub(super) is_contiguous: bool,
    pub(super) paths: Vec<String>,
    pub(super) reading: ReadOptions,
}

impl RepackOptions {
    /// Sets the filters, the shape of chunks and the threads. Options that would change a type, a shape or a fill value
    /// are refused.
    ///
    /// Shuffle, compression and the checksum are set separately, and a dataset keeps those that are not given. The shape
    /// of chunks is for the datasets of its rank.
    pub fn storage(self, storage: WriteOptions) -> Self {
        Self { storage, ..self }
    }

    /// Removes the filters that datasets have, so that they get only those of [`RepackOptions::storage`].
    pub fn no_filters(self) -> Self {
        Self { removes_filters: true, ..self }
    }

    /// Removes all filters, and the chunks of the datasets that cannot grow.
    pub fn contiguous(self) -> Self {
        Self { removes_filters: true, is_contiguous: true, ..self }
    }

    /// Changes only the dataset at `path`, or all below that group. Each call adds a path. The rest is copied as it is.
    pub fn only(mut self, path: &str) -> Self {
        self.paths.push(path.into());
        self
    }

    /// Calls `progress` now and then, on the calling thread, with the bytes of the input that are done and their total.
    /// If it breaks, repacking ends with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled).
    pub fn progress(self, progress: impl Fn(u64, u64) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self { reading: self.reading.progress(progress), ..self }
    }
}
