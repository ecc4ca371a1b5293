//! What it takes to give a new file the place of an old one.

use std::fs::{self, File};
use std::io;
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, GetFileSecurityW, SetFileSecurityW};
use windows_sys::Win32::Storage::FileSystem::{
    DELETE, FILE_ATTRIBUTE_ARCHIVE, FILE_ATTRIBUTE_HIDDEN, FILE_ATTRIBUTE_NOT_CONTENT_INDEXED, FILE_ATTRIBUTE_PINNED,
    FILE_ATTRIBUTE_SYSTEM, FILE_FLAG_BACKUP_SEMANTICS, MoveFileExW, SetFileAttributesW,
};

use super::paths::wide;
use super::{has_code, outcome};

/// An access control list has at most 64 KiB, and a short header comes before it.
const LONGEST_DESCRIPTOR: usize = 65 << 10;
/// The others describe the old content, such as that it is offline or has been backed up.
const KEPT_ATTRIBUTES: u32 =
    FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM | FILE_ATTRIBUTE_NOT_CONTENT_INDEXED | FILE_ATTRIBUTE_PINNED;

/// Gives the file at `path` the attributes and the access control list of the file that it is going to replace.
pub(crate) fn copy_permissions(replaced: &Path, _: &File, path: &Path) -> io::Result<()> {
    let Ok(metadata) = fs::metadata(replaced) else { return Ok(()) };
    let refusal = |cause| Err(io::Error::new(io::ErrorKind::PermissionDenied, cause));
    if metadata.permissions().readonly() {
        return refusal("the file is read-only, so it is not replaced");
    }
    // With that file's list, the new one could be neither renamed nor removed.
    if ask_to_delete(replaced).is_err_and(|error| has_code(&error, ERROR_ACCESS_DENIED)) {
        return refusal("there is no permission to delete the file, so it is not replaced");
    }
    // Some file systems have no attributes or no such lists, and some shares let nobody set them.
    let (path, attributes) = (wide(path)?, metadata.file_attributes() & KEPT_ATTRIBUTES);
    // SAFETY: the name ends in a zero.
    unsafe { SetFileAttributesW(path.as_ptr(), attributes | FILE_ATTRIBUTE_ARCHIVE) };
    let _ = copy_access_list(&wide(replaced)?, &path);
    Ok(())
}

fn copy_access_list(from: &[u16], to: &[u16]) -> io::Result<()> {
    let (mut buffer, mut needed) = (vec![0u32; LONGEST_DESCRIPTOR / 4], 0);
    let (descriptor, size) = (buffer.as_mut_ptr().cast(), LONGEST_DESCRIPTOR as u32);
    // SAFETY: the name ends in a zero, and the buffer has this size and a descriptor's alignment.
    outcome(unsafe { GetFileSecurityW(from.as_ptr(), DACL_SECURITY_INFORMATION, descriptor, size, &mut needed) })?;
    // SAFETY: the name ends in a zero, and the buffer now holds a whole descriptor.
    outcome(unsafe { SetFileSecurityW(to.as_ptr(), DACL_SECURITY_INFORMATION, descriptor) })
}

/// Renames a file, unless the name is taken.
pub(crate) fn rename_to_new(from: &Path, to: &Path) -> io::Result<()> {
    let (from, to) = (wide(from)?, wide(to)?);
    // SAFETY: both names end in a zero.
    outcome(unsafe { MoveFileExW(from.as_ptr(), to.as_ptr(), 0) })
}

/// Replacing a file takes the same right as deleting it, and this deletes nothing.
fn ask_to_delete(path: &Path) -> io::Result<()> {
    File::options().access_mode(DELETE).open(path).map(drop)
}

/// Whether a program has the file open in a way that lets nobody replace it, as C's `open`, and so libhdf5, does.
pub(crate) fn is_held_in_place(path: &Path) -> bool {
    ask_to_delete(path).is_err_and(|error| has_code(&error, ERROR_SHARING_VIOLATION))
}

/// Whether a rename to `destination` has failed because one of the two files is open. If that is the destination, the
/// error is the same as for a lack of permission.
pub(crate) fn is_in_use(error: &io::Error, destination: &Path) -> bool {
    let is_permitted =
        || ask_to_delete(destination).err().is_none_or(|error| has_code(&error, ERROR_SHARING_VIOLATION));
    has_code(error, ERROR_SHARING_VIOLATION) || has_code(error, ERROR_ACCESS_DENIED) && is_permitted()
}

/// A name is part of the file's metadata, which reaches the disk when the file is flushed.
pub(crate) fn sync_renamed(file: &File) {
    let _ = file.sync_all();
}

/// A folder opens only with this flag, and flushing needs the right to write.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    File::options().write(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(folder)?.sync_all()
}
