//! A disk that lets tests and the fuzzer see each state that a kill can leave. It never waits for a sync.

use std::path::Path;
use std::sync::Mutex;
use std::{fs, io};

use super::mutex::lock;
use super::{Disk, SystemDisk};

/// Calls a function, with the length of the write, in the middle and at the end of each write. After a change of the
/// file's length it gets `usize::MAX`.
pub(crate) struct Observed<F>(pub Mutex<F>);

impl<F: FnMut(usize) + Send> Disk for Observed<F> {
    fn write(&self, file: &fs::File, offset: u64, bytes: &[u8]) -> io::Result<()> {
        // The superblock's end is a single word, which readers see whole.
        let first_half = (offset > 100).then(|| &bytes[..bytes.len() / 2]);
        first_half
            .into_iter()
            .chain([bytes])
            .try_for_each(|part| SystemDisk.write(file, offset, part).map(|()| lock(&self.0)(bytes.len())))
    }

    fn set_length(&self, file: &fs::File, length: u64) -> io::Result<()> {
        SystemDisk.set_length(file, length).map(|()| lock(&self.0)(usize::MAX))
    }

    fn copy(&self, _: &fs::File, _: &fs::File) -> io::Result<()> {
        Err(io::Error::other("these commits are to be made in place"))
    }

    fn sync_data(&self, _: &fs::File) -> io::Result<()> {
        Ok(())
    }

    fn sync_all(&self, _: &fs::File) -> io::Result<()> {
        Ok(())
    }

    fn rename(&self, temporary: &Path, destination: &Path, replaces: bool) -> io::Result<()> {
        SystemDisk.rename(temporary, destination, replaces)
    }

    fn sync_folder(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }
}
