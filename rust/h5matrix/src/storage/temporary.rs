//! Files without a name, for data that passes through the disk on its way into another order.

use std::fs::File;
use std::io;
use std::path::Path;

/// The file lies in `folder`, since the system's temporary folder is often small, or in memory.
pub(crate) fn temporary_file(folder: &Path) -> io::Result<File> {
    // A file can be changed in a folder that takes no new ones.
    tempfile::tempfile_in(folder).or_else(|_| tempfile::tempfile())
}
