//! Paths, from a caller or from a file.

use std::os::windows::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf, Prefix, absolute};
use std::{fs, io};

use crate::storage::system::windows_names;

/// The path that the bytes spell in UTF-8.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// The path that a name from a file in `folder` stands for, or why it must not even be looked up.
pub(crate) fn resolve_stored_name(folder: &Path, name: &[u8], allowed: &[PathBuf]) -> Result<PathBuf, &'static str> {
    let allowed = Vec::from_iter(allowed.iter().map(|folder| folder.to_string_lossy()));
    let read_link = |path: &str| Some(fs::read_link(path).ok()?.to_string_lossy().into_owned());
    let (folder, name) = (folder.to_string_lossy(), String::from_utf8_lossy(name));
    windows_names::resolve(&folder, &name, &allowed, read_link).map(PathBuf::from)
}

/// Whether this is a device, a pipe or an alternate stream. Their metadata does not say so, and a stream has the
/// identity of its file.
pub(crate) fn names_a_device(path: &Path) -> bool {
    // This also turns a reserved name such as NUL into its device's.
    absolute(path).is_ok_and(|path| !windows_names::is_ordinary(&path.to_string_lossy()))
}

/// The path for a call of our own, in the form that may have more than 260 characters.
pub(super) fn wide(path: &Path) -> io::Result<Vec<u16>> {
    let path = absolute(path)?;
    let (prefix, replaced) = match path.components().next() {
        Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::Disk(_)) => (r"\\?\", 0),
        Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::UNC(..)) => (r"\\?\UNC", 1),
        _ => ("", 0),
    };
    Ok(prefix.encode_utf16().chain(path.as_os_str().encode_wide().skip(replaced)).chain([0]).collect())
}
