//! Keeps writers apart with `flock`, the only lock that libhdf5 sees.

use std::fs::{self, TryLockError};
use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::error::{Result, bail, ensure};

/// How often to try again if another writer replaces the file after it is opened and before it is locked.
const MOST_TRIES: usize = 8;

/// An open file, locked until this is dropped. On a file system without locks it is only open.
pub(crate) struct Lock {
    handle: Handle,
    path: PathBuf,
}

impl Lock {
    /// Opens a file to change it. Other writers, and libhdf5's readers, are kept out.
    pub(crate) fn exclusive(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path)?;
        for _ in 0..MOST_TRIES {
            ensure!(fs::metadata(&path)?.is_file(), Io, "this is not a regular file, so nothing can be added to it");
            let file = fs::File::options().read(true).write(true).open(&path)?;
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                bail!(Locked, "the file is locked: another writer, or a program that uses libhdf5, has it open");
            }
            let lock = Self { handle: Handle::from_file(file)?, path: path.clone() };
            if lock.is_current()? {
                return Ok(lock);
            }
        }
        bail!(Locked, "another writer keeps replacing the file")
    }

    /// Locks a file that is going to be replaced, if it exists. This keeps out writers, whose changes would be lost.
    pub(crate) fn shared(path: &Path) -> Result<Option<Self>> {
        let Some(Ok(file)) = path.is_file().then(|| fs::File::open(path)) else { return Ok(None) };
        if let Err(TryLockError::WouldBlock) = file.try_lock_shared() {
            bail!(Locked, "the file is locked: another writer has it open");
        }
        Ok(Some(Self { handle: Handle::from_file(file)?, path: path.into() }))
    }

    pub(crate) fn file(&self) -> &fs::File {
        self.handle.as_file()
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the path still names the locked file.
    pub(crate) fn is_current(&self) -> Result<bool> {
        Ok(Handle::from_path(&self.path)? == self.handle)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child process that was just forked shares the descriptor.
        let _ = self.file().unlock();
    }
}
