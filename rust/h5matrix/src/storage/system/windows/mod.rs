//! Files and paths on Windows. docs/windows.md says what this rests on.

mod identity;
mod paths;
mod positional;
mod replacing;

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{
    ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION, ERROR_USER_MAPPED_FILE, WIN32_ERROR,
};
use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_DISK, GetDiskFreeSpaceExW, GetFileType};
use windows_sys::core::BOOL;

pub use self::identity::is_same_file;
pub(crate) use self::identity::{file_id, is_named};
pub use self::paths::path_from_bytes;
pub(crate) use self::paths::{names_a_device, resolve_stored_name};
pub(crate) use self::positional::{
    copy_all, length, open_for_reading, preallocate, read_exact_at, set_length, write_all_at,
};
pub(crate) use self::replacing::{
    copy_permissions, is_held_in_place, is_in_use, rename_to_new, sync_folder, sync_renamed,
};

/// The outcome of the call that has just returned `succeeded`.
fn outcome(succeeded: BOOL) -> io::Result<()> {
    if succeeded != 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn has_code(error: &io::Error, code: WIN32_ERROR) -> bool {
    error.raw_os_error() == Some(code as i32)
}

/// The cause of an error that is due to another program's use of the file.
pub(crate) fn violation(error: &io::Error) -> Option<&'static str> {
    if has_code(error, ERROR_LOCK_VIOLATION) {
        return Some("the file is locked by another program, as it is while libhdf5 has it open for writing");
    }
    if has_code(error, ERROR_USER_MAPPED_FILE) {
        return Some("another program has the file mapped into memory, so it cannot be made shorter");
    }
    has_code(error, ERROR_SHARING_VIOLATION).then_some("another program has the file open, and does not share it")
}

/// The metadata alone would call a pipe a file.
pub(crate) fn is_regular(file: &File) -> io::Result<bool> {
    // SAFETY: the handle is open.
    Ok(unsafe { GetFileType(file.as_raw_handle()) } == FILE_TYPE_DISK && file.metadata()?.is_file())
}

pub(crate) fn free_bytes(folder: &Path) -> Option<u64> {
    // The name of a share must end in a separator.
    let (folder, mut total, mut free) = (paths::wide(&folder.join("")).ok()?, 0, 0);
    // SAFETY: the name ends in a zero, and each of the results is either not wanted or has a place.
    outcome(unsafe { GetDiskFreeSpaceExW(folder.as_ptr(), null_mut(), &mut total, &mut free) }).ok()?;
    (total > 0).then_some(free)
}
