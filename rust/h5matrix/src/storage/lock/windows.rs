//! Locks on Windows, where nobody else can read the bytes under an exclusive lock, and nobody at all can write those
//! under a shared one.
//!
//! libhdf5 locks every byte that a file could have: shared to read, and exclusively to write. A writer here locks one
//! byte far beyond the end, exclusively. That meets both of libhdf5's locks, and leaves the content to readers that take
//! none. It cannot admit libhdf5's readers, since their lock would fail its next write.

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::time::Duration;

use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    LOCK_FILE_FLAGS, LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFile,
};
use windows_sys::Win32::System::IO::{OVERLAPPED, OVERLAPPED_0, OVERLAPPED_0_0};

use super::ANY_PROGRAM;
use crate::error::{Result, ensure};

/// Byte 2^63 - 2, as on Linux.
const BYTE: OVERLAPPED_0_0 = OVERLAPPED_0_0 { Offset: u32::MAX - 1, OffsetHigh: u32::MAX >> 1 };

/// Says that the readers are out.
pub(super) fn take_for_changing(file: &File, _excludes_readers: bool) -> Result<bool> {
    ensure!(is_granted(file, LOCKFILE_EXCLUSIVE_LOCK), Locked, "{ANY_PROGRAM}");
    Ok(true)
}

pub(super) fn take_for_replacing(file: &File) -> bool {
    is_granted(file, 0)
}

pub(super) fn exclude_readers(_: &File, _: Duration) -> Result<bool> {
    Ok(true)
}

pub(super) fn admit_readers(_: &File) -> bool {
    false
}

/// Closing would release the lock only some time after the last handle is gone.
pub(super) fn release(file: &File) {
    // SAFETY: the handle is open.
    unsafe { UnlockFile(file.as_raw_handle(), BYTE.Offset, BYTE.OffsetHigh, 1, 0) };
}

/// Any other failure means a file system without locks.
fn is_granted(file: &File, kind: LOCK_FILE_FLAGS) -> bool {
    let mut request = OVERLAPPED { Anonymous: OVERLAPPED_0 { Anonymous: BYTE }, ..Default::default() };
    // SAFETY: the handle is open and not overlapped, so the call is over when it returns, and keeps no pointer.
    let is_taken = unsafe { LockFileEx(file.as_raw_handle(), kind | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &mut request) };
    is_taken != 0 || io::Error::last_os_error().raw_os_error() != Some(ERROR_LOCK_VIOLATION as i32)
}
