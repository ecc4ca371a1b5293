//! Locks on Unix.
//!
//! libhdf5 knows only `flock`: its readers share that lock, and its writers take it alone. A writer here shares it with
//! the readers, and takes it alone only during a commit. That would let two of ours in together, so each also holds the
//! *writers' lock*, which is a lock on one byte far beyond the end of the file. Where a system has no such lock apart
//! from `flock`, a writer proves that it is the only one by starting with `flock` to itself.

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

use super::{ANOTHER_WRITER, ANY_PROGRAM};
use crate::error::{Result, ensure};
use crate::storage::Stamp;

/// Short, so that a gap between two readers is not missed.
const PAUSE: Duration = Duration::from_micros(250);

/// Says whether the readers are out, which they are at least if that is asked for.
pub(super) fn take_for_changing(file: &File, excludes_readers: bool) -> Result<bool> {
    ensure!(is_granted(file.try_lock_shared()), Locked, "{ANOTHER_WRITER}");
    let is_only_writer = writers_lock::take(file, true);
    ensure!(is_only_writer != Some(false), Locked, "{ANOTHER_WRITER}");
    let needs_it_alone = excludes_readers || is_only_writer.is_none();
    ensure!(!needs_it_alone || is_granted(file.try_lock()), Locked, "{ANY_PROGRAM}");
    Ok(needs_it_alone)
}

pub(super) fn take_for_replacing(file: &File) -> bool {
    is_granted(file.try_lock_shared()) && writers_lock::take(file, false) != Some(false)
}

pub(super) fn exclude_readers(file: &File, patience: Duration) -> Result<bool> {
    let (start, stamp) = (Instant::now(), Stamp::of(file)?);
    loop {
        let are_out = is_granted(file.try_lock());
        // An attempt that fails gives up the shared lock, so a writer may slip in before it is taken again.
        let is_held = are_out || is_granted(file.try_lock_shared());
        if are_out || start.elapsed() >= patience {
            ensure!(is_held && Stamp::of(file)? == stamp, Locked, "another program has written to the file");
            return Ok(are_out);
        }
        std::thread::sleep(PAUSE);
    }
}

pub(super) fn admit_readers(file: &File) -> bool {
    is_granted(file.try_lock_shared())
}

/// Closing is not enough while a child process that was just forked shares the descriptor.
pub(super) fn release(file: &File) {
    writers_lock::release(file);
    let _ = file.unlock();
}

fn is_granted(attempt: Result<(), TryLockError>) -> bool {
    !matches!(attempt, Err(TryLockError::WouldBlock))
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
