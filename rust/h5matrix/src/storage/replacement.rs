//! A new file that takes the place of its destination in one step, or not at all.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempPath;

use super::{Disk, SystemDisk};
use crate::error::{Result, bail, ensure};

const MOST_LINKS: usize = 40;

/// The temporary name of a file being written. Dropping it removes the file.
pub struct Replacement {
    temporary: TempPath,
    destination: PathBuf,
    /// Whether a file that has the name by then may lose it.
    pub(crate) replaces: bool,
}

impl Replacement {
    /// Creates an empty file beside `destination`, or beside its target if it is a symbolic link.
    pub fn begin(destination: &Path) -> Result<(Self, fs::File)> {
        let destination = follow_links(std::path::absolute(destination)?)?;
        let existing = fs::metadata(&destination).ok();
        ensure!(
            existing.as_ref().is_none_or(fs::Metadata::is_file),
            Io,
            "this is not a regular file, so it is not replaced"
        );
        // `tempfile` would create the file readable by its owner alone. Opening it here gives the usual permissions.
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".h5matrix-")
            .suffix(".tmp")
            .make_in(folder_of(&destination), |path| {
                fs::File::options().read(true).write(true).create_new(true).open(path)
            })?
            .into_parts();
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        Ok((Self { temporary, destination, replaces: true }, file))
    }

    /// Renames the file into place. With `sync`, its content and its name are on the disk when this returns.
    pub fn finish(self, file: &fs::File, sync: bool) -> Result<()> {
        self.finish_on(&SystemDisk, file, sync)
    }

    pub(crate) fn finish_on(self, disk: &dyn Disk, file: &fs::File, sync: bool) -> Result<()> {
        if sync {
            disk.sync_all(file)?;
        }
        match disk.rename(self.temporary, &self.destination, self.replaces) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && !self.replaces => {
                bail!(Locked, "another writer has created the file meanwhile")
            }
            renamed => renamed?,
        }
        if sync {
            Self::sync_name(disk, &self.destination);
        }
        Ok(())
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
