//! File names that arrive as bytes, from inside an HDF5 file or from another language.

use std::path::PathBuf;

/// The path that the bytes spell. On Unix they need not be UTF-8.
#[cfg(unix)]
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

/// The path that the bytes spell in UTF-8.
#[cfg(not(unix))]
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}
