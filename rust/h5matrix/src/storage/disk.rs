//! The few operations that change a file. A writer uses no others, so a test can fail each of them.

use std::path::Path;
use std::{fs, io};

use super::system;

/// A change is certain to survive a loss of power only after a sync. Until then, changes may reach the disk in any
/// order, and a write that spans several pages may reach it in part.
pub(crate) trait Disk: Send + Sync {
    fn write(&self, file: &fs::File, offset: u64, bytes: &[u8]) -> io::Result<()>;

    fn set_length(&self, file: &fs::File, length: u64) -> io::Result<()>;

    /// Copies all of `from` into the empty file `to`.
    fn copy(&self, from: &fs::File, to: &fs::File) -> io::Result<()>;

    /// Waits until the file's content and length are on the disk.
    fn sync_data(&self, file: &fs::File) -> io::Result<()>;

    /// Waits for the file's permissions too.
    fn sync_all(&self, file: &fs::File) -> io::Result<()>;

    /// Gives a file the name of another in one step. Unless `replaces` is set, it fails if the name exists.
    fn rename(&self, temporary: &Path, destination: &Path, replaces: bool) -> io::Result<()>;

    /// Waits until the names in a folder are on the disk.
    fn sync_folder(&self, folder: &Path) -> io::Result<()>;
}

/// The operating system's own calls.
pub(crate) struct SystemDisk;

impl Disk for SystemDisk {
    fn write(&self, file: &fs::File, offset: u64, bytes: &[u8]) -> io::Result<()> {
        system::write_all_at(file, offset, bytes)
    }

    fn set_length(&self, file: &fs::File, length: u64) -> io::Result<()> {
        system::set_length(file, length)
    }

    fn copy(&self, from: &fs::File, mut to: &fs::File) -> io::Result<()> {
        system::copy_all(from, &mut to)
    }

    fn sync_data(&self, file: &fs::File) -> io::Result<()> {
        file.sync_data()
    }

    fn sync_all(&self, file: &fs::File) -> io::Result<()> {
        file.sync_all()
    }

    fn rename(&self, temporary: &Path, destination: &Path, replaces: bool) -> io::Result<()> {
        // Unlike `tempfile`'s rename, this one can replace a file that is open on Windows.
        if replaces { fs::rename(temporary, destination) } else { system::rename_to_new(temporary, destination) }
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        system::sync_folder(folder)
    }
}
