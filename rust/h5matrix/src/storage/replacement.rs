//! A new file that takes the place of its destination in one step, or not at all.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use tempfile::TempPath;

use super::system::{self, PATIENCE, PAUSE};
use super::{Disk, Lock, SystemDisk};
use crate::error::{Result, bail, ensure};

const MOST_LINKS: usize = 40;

/// The temporary name of a file being written. Dropping it removes the file.
pub struct Replacement {
    temporary: TempPath,
    destination: PathBuf,
    /// Whether a file that has the name by then may lose it.
    pub(crate) replaces: bool,
    /// Keeps writers out of the file that is replaced.
    pub(crate) lock: Option<Lock>,
}

impl Replacement {
    /// Creates an empty file beside `destination`, or beside its target if it is a symbolic link.
    pub fn begin(destination: &Path) -> Result<(Self, fs::File)> {
        let is_regular =
            !system::names_a_device(destination) && fs::metadata(destination).ok().is_none_or(|it| it.is_file());
        ensure!(is_regular, Io, "this is not a regular file, so it is not replaced");
        let destination = follow_links(std::path::absolute(destination)?)?;
        // `tempfile` would create the file readable by its owner alone. Opening it here gives the usual permissions.
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".h5matrix-")
            .suffix(".tmp")
            .make_in(folder_of(&destination), |path| {
                fs::File::options().read(true).write(true).create_new(true).open(path)
            })?
            .into_parts();
        system::copy_permissions(&destination, &file, &temporary)?;
        Ok((Self { temporary, destination, replaces: true, lock: None }, file))
    }

    /// Waits at most `patience` for programs that keep the destination from being replaced, and says whether they have
    /// closed it.
    pub(crate) fn wait_until_free(&self, patience: Duration) -> bool {
        let start = Instant::now();
        while self.replaces && system::is_held_in_place(&self.destination) {
            if start.elapsed() >= patience {
                return false;
            }
            thread::sleep(PAUSE);
        }
        true
    }

    /// Renames the file into place. With `sync`, its content and its name are on the disk when this returns.
    pub fn finish(self, file: &fs::File, sync: bool) -> Result<()> {
        self.finish_on(&SystemDisk, file, sync)
    }

    pub(crate) fn finish_on(mut self, disk: &dyn Disk, file: &fs::File, sync: bool) -> Result<()> {
        if sync {
            disk.sync_all(file)?;
        }
        self.rename(|from, to, replaces| disk.rename(from, to, replaces))?;
        self.temporary.disable_cleanup(true);
        if sync {
            system::sync_renamed(file);
            Self::sync_name(disk, &self.destination);
        }
        Ok(())
    }

    fn rename(&mut self, mut attempt: impl FnMut(&Path, &Path, bool) -> io::Result<()>) -> Result<()> {
        let start = Instant::now();
        loop {
            match attempt(&self.temporary, &self.destination, self.replaces) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists && !self.replaces => {
                    bail!(Locked, "another writer has created the file meanwhile")
                }
                Err(error) if system::is_in_use(&error, &self.destination) => {}
                renamed => return Ok(renamed?),
            }
            // Where no open file can be replaced, our own lock is in the way. While another program is, the lock stays,
            // or a writer could commit to the old file meanwhile.
            let is_held = system::is_held_in_place(&self.temporary) || system::is_held_in_place(&self.destination);
            if is_held || self.lock.take().is_none() {
                ensure!(
                    start.elapsed() < PATIENCE,
                    Locked,
                    "the file cannot be replaced while it is open, here or in another program, and is left as it was; \
                     close it, or write to another name"
                );
                thread::sleep(PAUSE);
            }
        }
    }

    pub(crate) fn destination(&self) -> &Path {
        &self.destination
    }

    /// Some file systems cannot sync a folder. The file is in place by now, so that is no failure.
    pub(crate) fn sync_name(disk: &dyn Disk, path: &Path) {
        let _ = disk.sync_folder(folder_of(path));
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Unlike `canonicalize`, this also follows a link whose target does not exist yet.
fn follow_links(mut path: PathBuf) -> Result<PathBuf> {
    for _ in 0..MOST_LINKS {
        match fs::read_link(&path) {
            Ok(target) => path = folder_of(&path).join(target),
            Err(_) => return Ok(path),
        }
    }
    bail!(Io, "too many levels of symbolic links")
}

#[cfg(windows)]
#[test]
fn writers_stay_out_while_a_rename_waits_for_another_program() {
    use std::os::windows::fs::OpenOptionsExt;

    use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_READ, FILE_SHARE_WRITE};

    for holds_the_new_file in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        fs::write(&path, "old").unwrap();
        let (mut replacement, _file) = Replacement::begin(&path).unwrap();
        replacement.lock = Lock::for_replacing(&path).unwrap();
        let held = if holds_the_new_file { replacement.temporary.to_path_buf() } else { path.clone() };
        let mut scanner = fs::File::options().read(true).share_mode(FILE_SHARE_READ | FILE_SHARE_WRITE).open(held).ok();
        let mut attempts = 0;
        let renamed = replacement.rename(|from, to, replaces| {
            attempts += 1;
            if attempts == 2 {
                assert!(scanner.take().is_some() && Lock::for_changing(to, false).is_err());
            }
            SystemDisk.rename(from, to, replaces)
        });
        renamed.unwrap();
        assert!(attempts >= 2 && fs::read(&path).unwrap().is_empty());
    }
}
