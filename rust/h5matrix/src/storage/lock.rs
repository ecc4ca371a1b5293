//! Keeps writers apart, and keeps libhdf5's readers out while a commit overwrites anything.
//!
//! libhdf5 knows only `flock`: its readers share that lock, and its writers take it alone. A writer here shares it with
//! the readers, and takes it alone only during a commit. That would let two of ours in together, so each also holds the
//! *writers' lock*, which is a lock on one byte far beyond the end of the file. Where a system has no such lock apart
//! from `flock`, a writer proves that it is the only one by starting with `flock` to itself.

use std::fs::{self, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Stamp;
use crate::error::{Result, bail, ensure};

/// How often to try again if another writer replaces the file after it is opened and before it is locked.
const MOST_TRIES: usize = 8;
/// Short, so that a gap between two readers is not missed.
const PAUSE: Duration = Duration::from_micros(250);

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
            ensure!(fs::metadata(path)?.is_file(), Io, "this is not a regular file, so nothing can be added to it");
            let lock = Self::of(fs::File::options().read(true).write(true).open(path)?, path, excludes_readers)?;
            if lock.is_current()? {
                return Ok(lock);
            }
        }
        bail!(Locked, "another writer keeps replacing the file")
    }

    /// As [`Lock::for_changing`], for a file that has the name `path` or is about to get it.
    pub(crate) fn of(file: fs::File, path: &Path, excludes_readers: bool) -> Result<Self> {
        let mut lock = Self { file: file.into(), path: std::path::absolute(path)?, excludes_readers };
        ensure!(!cfg!(unix) || is_granted(lock.file().try_lock_shared()), Locked, "{ANOTHER_WRITER}");
        let is_only_writer = writers_lock::take(lock.file(), true);
        ensure!(is_only_writer != Some(false), Locked, "{ANOTHER_WRITER}");
        if excludes_readers || is_only_writer.is_none() {
            ensure!(
                is_granted(lock.file().try_lock()),
                Locked,
                "the file is locked: another writer, or a program that uses libhdf5, has it open"
            );
            lock.excludes_readers = true;
        }
        if !excludes_readers {
            lock.admit_readers();
        }
        Ok(lock)
    }

    /// Locks a file that is going to be replaced, if it exists. This keeps out writers, whose changes would be lost.
    pub(crate) fn for_replacing(path: &Path) -> Result<Option<Self>> {
        let Some(Ok(file)) = path.is_file().then(|| fs::File::open(path)) else { return Ok(None) };
        let is_free = is_granted(file.try_lock_shared()) && writers_lock::take(&file, false) != Some(false);
        ensure!(is_free, Locked, "{ANOTHER_WRITER}");
        Ok(Some(Self { file: file.into(), path: path.into(), excludes_readers: false }))
    }

    /// Waits at most `patience` for libhdf5's readers to close the file, and says whether they have. Nothing may write
    /// to the file meanwhile.
    pub(crate) fn exclude_readers(&mut self, patience: Duration) -> Result<bool> {
        if self.excludes_readers {
            return Ok(true);
        }
        let (start, stamp) = (Instant::now(), Stamp::of(self.file())?);
        loop {
            self.excludes_readers = is_granted(self.file().try_lock());
            // An attempt that fails gives up the shared lock, so a writer may slip in before it is taken again.
            let is_held = self.excludes_readers || is_granted(self.file().try_lock_shared());
            if self.excludes_readers || start.elapsed() >= patience {
                ensure!(is_held && Stamp::of(self.file())? == stamp, Locked, "another program has written to the file");
                return Ok(self.excludes_readers);
            }
            std::thread::sleep(PAUSE);
        }
    }

    /// Windows would not let us write under a shared lock, so there the readers stay out.
    pub(crate) fn admit_readers(&mut self) {
        if cfg!(unix) && self.excludes_readers {
            self.excludes_readers = !is_granted(self.file().try_lock_shared());
        }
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

    /// Whether the path still names the locked file. Every commit asks, so the path is not opened for it.
    #[cfg(unix)]
    pub(crate) fn is_current(&self) -> Result<bool> {
        use std::os::unix::fs::MetadataExt;
        let (named, locked) = (fs::metadata(&self.path)?, self.file.metadata()?);
        Ok((named.dev(), named.ino()) == (locked.dev(), locked.ino()))
    }

    #[cfg(not(unix))]
    pub(crate) fn is_current(&self) -> Result<bool> {
        use same_file::Handle;
        Ok(Handle::from_path(&self.path)? == Handle::from_file(self.file.try_clone()?)?)
    }
}

const ANOTHER_WRITER: &str = "the file is locked: another writer has it open";

fn is_granted(attempt: Result<(), TryLockError>) -> bool {
    !matches!(attempt, Err(TryLockError::WouldBlock))
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child process that was just forked shares the descriptor.
        writers_lock::release(self.file());
        let _ = self.file().unlock();
    }
}

/// Like `flock`, Linux's "open file description" locks belong to one open of a file, and not to the process.
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod writers_lock {
    use std::fs::File;
    use std::os::fd::AsRawFd;

    const BYTE: libc::off_t = libc::off_t::MAX - 1;

    fn request(file: &File, command: libc::c_int, kind: libc::c_int) -> Option<libc::flock> {
        let (l_type, l_whence) = (kind as libc::c_short, libc::SEEK_SET as libc::c_short);
        let mut lock = libc::flock { l_type, l_whence, l_start: BYTE, l_len: 1, l_pid: 0 };
        // SAFETY: the descriptor is open, and the commands for locks take a pointer to one `flock`, which they do not keep.
        (unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } == 0).then_some(lock)
    }

    /// Whether it was taken, or `None` if this file system has no such lock. NFS turns `flock` into a lock on all
    /// bytes, which is told from a writer's by its range.
    pub(super) fn take(file: &File, is_exclusive: bool) -> Option<bool> {
        let kind = if is_exclusive { libc::F_WRLCK } else { libc::F_RDLCK };
        if request(file, libc::F_OFD_SETLK, kind).is_some() {
            return Some(true);
        }
        let holder = request(file, libc::F_OFD_GETLK, kind)?;
        (holder.l_start == BYTE && libc::c_int::from(holder.l_type) != libc::F_UNLCK).then_some(false)
    }

    pub(super) fn release(file: &File) {
        request(file, libc::F_OFD_SETLK, libc::F_UNLCK);
    }
}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
mod writers_lock {
    pub(super) fn take(_: &std::fs::File, _: bool) -> Option<bool> {
        None
    }

    pub(super) fn release(_: &std::fs::File) {}
}
