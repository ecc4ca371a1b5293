//! What a writer shares with its row and tile writers, which other threads use and which may outlive it.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError, RwLock, RwLockWriteGuard};

use super::FIRST_DATA_ADDRESS;
use crate::error::{Error, Result, bail, error};
use crate::format::reference::Maker;
use crate::pipeline::Output;

pub(super) struct Shared {
    pub name: String,
    /// Where temporary files go.
    pub folder: PathBuf,
    /// What marks the references that this writer makes.
    pub maker: Maker,
    /// Held while the columns of a data frame are given rows, so that no commit or other rows come between them.
    pub frame_rows: Mutex<()>,
    /// `None` once the writer has ended. Writes share the lock, so a commit waits for them.
    output: RwLock<Option<Output>>,
    /// The first failure that left a dataset incomplete.
    failure: OnceLock<String>,
}

impl Shared {
    pub(super) fn new(name: String, folder: PathBuf, output: Output) -> Self {
        static WRITERS: AtomicU64 = AtomicU64::new(1);
        let maker = Maker(WRITERS.fetch_add(1, Relaxed));
        Self {
            name,
            folder,
            maker,
            frame_rows: Mutex::default(),
            output: Some(output).into(),
            failure: OnceLock::new(),
        }
    }

    pub(super) fn with_output<T>(&self, work: impl FnOnce(&Output) -> Result<T>) -> Result<T> {
        let output = self.output.read().unwrap_or_else(PoisonError::into_inner);
        work(output.as_ref().ok_or_else(|| error!(Closed, "the writer was committed or aborted"))?)
    }

    /// Empties a new file, and leaves room for a user block at its start.
    pub(super) fn empty_output(&self, user_block: u64) -> Result<()> {
        let mut output = self.hold_output();
        if let Some(Output { disk, file, .. }) = output.take() {
            disk.set_length(&file, 0).map_err(|error| Error::from(error).in_file(&self.name))?;
            output.insert(Output::new(disk, file, FIRST_DATA_ADDRESS)).base = user_block;
        }
        Ok(())
    }

    /// Records a failure that leaves the object at `path` incomplete, so that the file can no longer be committed.
    pub(super) fn spoil(&self, path: &str, error: Error) -> Error {
        self.failure.get_or_init(|| format!("{path}: {}", error.reason()));
        error
    }

    /// Keeps rows and tiles from being written. Taking the output ends the writer.
    pub(super) fn hold_output(&self) -> RwLockWriteGuard<'_, Option<Output>> {
        self.output.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Refuses to go on if a dataset is incomplete.
    pub(super) fn check_unspoiled(&self) -> Result<()> {
        match self.failure.get() {
            Some(failure) => bail!(Io, "nothing was committed, because a write had failed: {failure}"),
            None => Ok(()),
        }
    }
}
