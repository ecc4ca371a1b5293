//! Keeps writers apart, and keeps libhdf5's readers out while a commit overwrites anything.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod own;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::system;
use crate::error::{Result, bail, ensure};

/// How often to try again if another writer replaces the file after it is opened and before it is locked.
const MOST_TRIES: usize = 8;

const ANOTHER_WRITER: &str = "the file is locked: another writer has it open";
const ANY_PROGRAM: &str = "the file is locked: another writer, or a program that uses libhdf5, has it open";

/// An open file, locked until this is dropped. On a file system without locks it is only open.
pub(crate) struct Lock {
    file: Arc<fs::File>,
    path: PathBuf,
    excludes_readers: bool,
}

impl Lock {
    /// Opens a file to change it. Other writers are kept out, and with `excludes_readers` libhdf5's readers too.
    pub(crate) fn for_changing(path: &Path, excludes_readers: bool) -> Result<Self> {
        for _ in 0..MOST_TRIES {
            let is_regular = !system::names_a_device(path) && fs::metadata(path)?.is_file();
            ensure!(is_regular, Io, "this is not a regular file, so nothing can be added to it");
            let lock = Self::of(fs::File::options().read(true).write(true).open(path)?, path, excludes_readers)?;
            if lock.is_current()? {
                return Ok(lock);
            }
        }
        bail!(Locked, "another writer keeps replacing the file")
    }

    /// As [`Lock::for_changing`], for a file that has the name `path` or is about to get it.
    pub(crate) fn of(file: fs::File, path: &Path, excludes_readers: bool) -> Result<Self> {
        let mut lock = Self { file: file.into(), path: std::path::absolute(path)?, excludes_readers: false };
        lock.excludes_readers = own::take_for_changing(lock.file(), excludes_readers)?;
        if !excludes_readers {
            lock.admit_readers();
        }
        Ok(lock)
    }

    /// Locks a file that is going to be replaced, if it exists. This keeps out writers, whose changes would be lost.
    pub(crate) fn for_replacing(path: &Path) -> Result<Option<Self>> {
        let is_regular = !system::names_a_device(path) && path.is_file();
        let Some(Ok(file)) = is_regular.then(|| fs::File::open(path)) else { return Ok(None) };
        let lock = Self { file: file.into(), path: path.into(), excludes_readers: false };
        ensure!(own::take_for_replacing(lock.file()), Locked, "{ANOTHER_WRITER}");
        Ok(Some(lock))
    }

    /// Waits at most `patience` for libhdf5's readers to close the file, and says whether they have. Nothing may write
    /// to the file meanwhile.
    pub(crate) fn exclude_readers(&mut self, patience: Duration) -> Result<bool> {
        self.excludes_readers = self.excludes_readers || own::exclude_readers(self.file(), patience)?;
        Ok(self.excludes_readers)
    }

    /// Lets libhdf5's readers in, where the system lets us write while they are there.
    pub(crate) fn admit_readers(&mut self) {
        self.excludes_readers = self.excludes_readers && !own::admit_readers(self.file());
    }

    pub(crate) fn excludes_readers(&self) -> bool {
        self.excludes_readers
    }

    pub(crate) fn file(&self) -> &Arc<fs::File> {
        &self.file
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the path still names the locked file.
    pub(crate) fn is_current(&self) -> Result<bool> {
        Ok(system::is_named(&self.file, &self.path)?)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        own::release(self.file());
    }
}
